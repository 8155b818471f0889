package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stsql/stsql/options"
)

// Summary describes one option in plain English, for help and docs.
type Summary struct {
	Option options.Declaration
	// Presence is "required", "optional", or clauses such as "required when 'mode' is 'upsert'" joined by "; ".
	Presence string
	// Default is the default as a WITH literal with secrets masked, or "" if there is none.
	Default string
	// Constraints are sentences such as "'port' is at least 1 and 'port' is at most 65535".
	Constraints []string
}

// Summaries describes every option, in the order of [Rule.Options]. It never evaluates an extension.
func (r *Rule) Summaries() []Summary {
	scopes := allScopes(scope{rule: r})
	return mapped(r.declared, func(d options.Declaration) Summary {
		summary := Summary{Option: d, Presence: presence(d, scopes), Constraints: constraints(d, scopes)}
		if preset := shownDefault(d); !preset.IsNull() {
			summary.Default = preset.SQL()
		}
		return summary
	})
}

// shownDefault is null for a secret.
func shownDefault(d options.Declaration) options.Value {
	if d.IsSecret() {
		return options.Value{}
	}
	preset, _ := d.DefaultValue()
	return new(masker).value(preset, 0)
}

func allScopes(s scope) []scope {
	scopes := []scope{s}
	for _, n := range s.rule.nested {
		scopes = append(scopes, allScopes(s.enter(n))...)
	}
	return scopes
}

func presence(d options.Declaration, scopes []scope) string {
	_, hasDefault := d.DefaultValue()
	var clauses, uses []string
	for _, s := range scopes {
		if hasKey(s.rule.optional, d.Key()) {
			uses = append(uses, "optional"+when(s.triggers))
		}
		for _, g := range s.rule.groups {
			triggers := s.triggers
			if g.kind == conditional {
				triggers = append(slices.Clone(triggers), g.trigger)
			}
			switch {
			case !hasKey(g.members, d.Key()):
			case hasDefault && (g.kind == required || g.kind == conditional):
				uses = append(uses, "optional"+when(triggers))
			default:
				clauses = append(clauses, g.words()+when(triggers))
			}
		}
	}
	switch {
	case len(clauses) > 0:
		return strings.Join(clauses, "; ")
	case len(uses) == 0 || slices.Contains(uses, "optional"):
		return "optional"
	}
	return strings.ReplaceAll(strings.Join(uses, "; "), "optional when", "optional, used when")
}

func (g group) words() string {
	keys := quoteAll(keysOf(g.members))
	switch g.kind {
	case exclusive:
		return "exactly one of " + keys
	case atMostOne:
		return "at most one of " + keys
	case bundled:
		return "all or none of " + keys
	}
	return "required"
}

func when(triggers []Trigger) string {
	if len(triggers) == 0 {
		return ""
	}
	return " when " + strings.Join(mapped(triggers, Trigger.words), " and ")
}

func (t Trigger) words() string {
	values := mapped(t.condition.groups, func(tests []test) string { return tests[0].expected.SQL() })
	return quote(t.condition.Key()) + " is " + strings.Join(values, " or ")
}

func constraints(d options.Declaration, scopes []scope) []string {
	var sentences []string
	for _, s := range scopes {
		for _, c := range s.rule.constraints {
			if hasKey(c.options(), d.Key()) {
				sentences = append(sentences, c.join(" and ", " or ", test.words)+when(s.triggers))
			}
		}
	}
	return sentences
}

func (t test) words() string {
	if t.operator == opExtension {
		return t.String()
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", quote(t.option.Key()), t.operator.words, t.operand(options.Value.SQL)))
}
