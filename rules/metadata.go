package rules

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/stsql/stsql/options"
)

// Metadata returns the rule as JSON in the shape of SeaTunnel's option-rules response.
// It never evaluates an extension, and leaves out the default of a secret.
//
// SeaTunnel has no at-most-one rule. Its members are listed as optional, and the group under the
// added field atMostOneOptions. An option's typeName, example, secret and fileKey are additions too.
func (r *Rule) Metadata(pluginType, pluginName string) (json.RawMessage, error) {
	return json.Marshal(responseJSON{"stsql", pluginType, pluginName, r.describe()})
}

type responseJSON struct {
	EngineType string   `json:"engineType"`
	PluginType string   `json:"pluginType"`
	PluginName string   `json:"pluginName"`
	OptionRule ruleJSON `json:"optionRule"`
}

type ruleJSON struct {
	OptionalOptions  []optionJSON     `json:"optionalOptions"`
	RequiredOptions  []groupJSON      `json:"requiredOptions"`
	ConditionRules   []nestedJSON     `json:"conditionRules"`
	ValueConstraints []constraintJSON `json:"valueConstraints"`
	AtMostOneOptions []groupJSON      `json:"atMostOneOptions,omitempty"`
}

type optionJSON struct {
	Key          string          `json:"key"`
	Type         string          `json:"type"`
	DefaultValue options.Value   `json:"defaultValue"`
	Description  string          `json:"description"`
	FallbackKeys []string        `json:"fallbackKeys"`
	OptionValues []options.Value `json:"optionValues"`
	TypeName     string          `json:"typeName"`
	Example      options.Value   `json:"example,omitzero"`
	Secret       bool            `json:"secret,omitempty"`
	FileKey      string          `json:"fileKey,omitempty"`
}

type groupJSON struct {
	RuleType       string          `json:"ruleType"`
	Options        []optionJSON    `json:"options"`
	Expression     string          `json:"expression,omitempty"`
	ExpressionTree *expressionJSON `json:"expressionTree,omitempty"`
}

type nestedJSON struct {
	Expression     string          `json:"expression"`
	ExpressionTree *expressionJSON `json:"expressionTree"`
	OptionRule     ruleJSON        `json:"optionRule"`
}

type constraintJSON struct {
	Expression    string         `json:"expression"`
	ConditionTree *conditionJSON `json:"conditionTree"`
}

type expressionJSON struct {
	Condition *conditionJSON  `json:"condition"`
	Operator  *string         `json:"operator"`
	Next      *expressionJSON `json:"next"`
}

type conditionJSON struct {
	Option                    optionJSON     `json:"option"`
	ExpectValue               options.Value  `json:"expectValue"`
	CompareOperator           *string        `json:"compareOperator"`
	CompareOption             *optionJSON    `json:"compareOption"`
	ConditionOperator         string         `json:"conditionOperator"`
	ConditionOperatorCategory string         `json:"conditionOperatorCategory"`
	Operator                  *string        `json:"operator"`
	Next                      *conditionJSON `json:"next"`
}

var ruleTypes = map[groupKind]string{
	required: "ABSOLUTELY_REQUIRED", exclusive: "EXCLUSIVE", atMostOne: "AT_MOST_ONE", bundled: "BUNDLED", conditional: "CONDITIONAL",
}

func (r *Rule) describe() ruleJSON {
	isAtMostOne := func(g group) bool { return g.kind == atMostOne }
	return ruleJSON{
		OptionalOptions:  mapped(keep(r.declared, r.listsAsOptional), describeOption),
		RequiredOptions:  mapped(keep(r.groups, not(isAtMostOne)), group.describe),
		AtMostOneOptions: mapped(keep(r.groups, isAtMostOne), group.describe),
		ConditionRules: mapped(r.nested, func(n nestedRule) nestedJSON {
			return nestedJSON{n.trigger.String(), n.trigger.describe(), n.rule.describe()}
		}),
		ValueConstraints: mapped(r.constraints, func(c Condition) constraintJSON {
			return constraintJSON{c.String(), c.describe()}
		}),
	}
}

// listsAsOptional also takes in the options that a form would find nowhere else.
func (r *Rule) listsAsOptional(d options.Declaration) bool {
	inGroup := func(g group) bool { return g.kind != atMostOne && hasKey(g.members, d.Key()) }
	inNested := func(n nestedRule) bool { return hasKey(n.rule.declared, d.Key()) }
	return hasKey(r.optional, d.Key()) || !slices.ContainsFunc(r.groups, inGroup) && !slices.ContainsFunc(r.nested, inNested)
}

func describeOption(d options.Declaration) optionJSON {
	example, _ := d.ExampleValue()
	return optionJSON{
		Key:          d.Key(),
		Type:         javaType(d.TypeName()),
		DefaultValue: shownDefault(d),
		Description:  d.Description(),
		FallbackKeys: append([]string{}, d.FallbackKeys()...),
		OptionValues: d.Choices(),
		TypeName:     d.TypeName(),
		Example:      example,
		Secret:       d.IsSecret(),
		FileKey:      d.FileKey(),
	}
}

var javaTypes = map[string]string{
	"int": "java.lang.Integer", "long": "java.lang.Long", "float": "java.lang.Float", "double": "java.lang.Double",
	"boolean": "java.lang.Boolean", "duration": "java.time.Duration", "object": "java.lang.Object",
}

func javaType(name string) string {
	inside := strings.TrimSuffix(name, ">")
	if element, ok := strings.CutPrefix(inside, "list<"); ok {
		return "java.util.List<" + javaType(element) + ">"
	}
	if element, ok := strings.CutPrefix(inside, "map<string, "); ok {
		return "java.util.Map<java.lang.String, " + javaType(element) + ">"
	}
	return cmp.Or(javaTypes[name], "java.lang.String")
}

func (g group) describe() groupJSON {
	return groupJSON{ruleTypes[g.kind], mapped(g.members, describeOption), g.trigger.String(), g.trigger.describe()}
}

func (t Trigger) describe() *expressionJSON {
	var next *expressionJSON
	for _, tests := range slices.Backward(t.condition.groups) {
		node := &expressionJSON{Condition: tests[0].describe(), Next: next}
		if next != nil {
			node.Operator = new("OR")
		}
		next = node
	}
	return next
}

func (c Condition) describe() *conditionJSON {
	var next *conditionJSON
	for _, tests := range slices.Backward(c.groups) {
		link := "OR"
		for _, t := range slices.Backward(tests) {
			node := t.describe()
			if next != nil {
				node.Operator, node.Next = new(link), next
			}
			next, link = node, "AND"
		}
	}
	return next
}

func (t test) describe() *conditionJSON {
	node := &conditionJSON{
		Option:                    describeOption(t.option),
		ExpectValue:               t.expected,
		ConditionOperator:         t.operator.name,
		ConditionOperatorCategory: t.operator.category,
	}
	if t.operator != opEqual {
		node.CompareOperator = new(t.operator.symbol)
	}
	if t.other != nil {
		node.CompareOption = new(describeOption(t.other))
	}
	return node
}
