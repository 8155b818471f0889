// Package rules says which options a connector takes, how they combine and which values they allow.
//
// One [Rule] validates a config, masks its secrets, and describes itself for help, docs and forms.
package rules

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stsql/stsql/options"
)

// Rule is a checked, immutable set of options and constraints, safe for concurrent use.
type Rule struct {
	declared    []options.Declaration // every option once, nested rules included, in order of first mention
	optional    []options.Declaration
	groups      []group
	nested      []nestedRule
	constraints []Condition
}

type groupKind uint8

const (
	required groupKind = iota
	exclusive
	atMostOne
	bundled
	conditional
)

var groupMethods = map[groupKind]string{
	required: "Required", exclusive: "Exclusive", atMostOne: "AtMostOne", bundled: "Bundled", conditional: "Conditional",
}

// group says which of its members must be set.
type group struct {
	kind    groupKind
	members []options.Declaration
	trigger Trigger // of a conditional group
}

type nestedRule struct {
	trigger Trigger
	rule    *Rule
	// shared marks a rule whose trigger may be used again: one made by Conditional or joined by Merge.
	shared bool
}

// Options returns every option of the rule once, in the order in which they were first named.
func (r *Rule) Options() []options.Declaration { return slices.Clone(r.declared) }

func (r *Rule) declare(declarations ...options.Declaration) {
	r.declared = append(r.declared, declarations...)
}

func (r *Rule) requires(key string) bool {
	return slices.ContainsFunc(r.groups, func(g group) bool { return g.kind == required && hasKey(g.members, key) })
}

// Item is an option or a [Condition].
type Item interface{ Key() string }

// Builder collects the parts of a [Rule]. Mistakes are reported together by [Builder.Build].
// An option that only a condition or trigger names is optional.
type Builder struct {
	rule Rule
	errs []error
}

// New starts a rule.
func New() *Builder { return &Builder{} }

// Required adds options that must be set, unless they have a default, and conditions.
func (b *Builder) Required(items ...Item) *Builder {
	members, conditions := b.split(items)
	if len(members) > 0 {
		b.rule.groups = append(b.rule.groups, group{kind: required, members: members})
	}
	b.rule.constraints = append(b.rule.constraints, conditions...)
	return b
}

// Optional adds options that may be left out, and conditions, which are skipped when they are.
func (b *Builder) Optional(items ...Item) *Builder {
	members, conditions := b.split(items)
	b.rule.optional = append(b.rule.optional, members...)
	b.rule.constraints = append(b.rule.constraints, conditions...)
	return b
}

// Exclusive adds options of which exactly one must be set.
func (b *Builder) Exclusive(members ...options.Declaration) *Builder {
	return b.group(exclusive, members)
}

// AtMostOne adds options of which one or none may be set.
func (b *Builder) AtMostOne(members ...options.Declaration) *Builder {
	return b.group(atMostOne, members)
}

// Bundled adds options that must be set together or not at all.
func (b *Builder) Bundled(members ...options.Declaration) *Builder { return b.group(bundled, members) }

// Conditional adds options that are required, and conditions that are checked, while the trigger fires.
// A condition alone does not make its option required.
func (b *Builder) Conditional(trigger Trigger, items ...Item) *Builder {
	if !b.accept(trigger.condition) {
		return b
	}
	if len(items) == 0 {
		return b.fail(fmt.Errorf("nothing depends on the trigger %s", trigger))
	}
	members, conditions := b.split(items)
	if len(members) > 0 {
		b.rule.groups = append(b.rule.groups, group{conditional, members, trigger})
	}
	if len(conditions) > 0 {
		b.rule.nested = append(b.rule.nested, nestedRule{trigger, &Rule{constraints: conditions}, true})
	}
	return b
}

// ConditionalRule adds a whole rule that applies while the trigger fires.
func (b *Builder) ConditionalRule(trigger Trigger, rule *Rule) *Builder {
	if !b.accept(trigger.condition) {
		return b
	}
	if rule == nil || len(rule.declared) == 0 {
		return b.fail(fmt.Errorf("the rule for the trigger %s has no options", trigger))
	}
	b.rule.declare(rule.declared...)
	b.rule.nested = append(b.rule.nested, nestedRule{trigger: trigger, rule: rule})
	return b
}

func (b *Builder) group(kind groupKind, members []options.Declaration) *Builder {
	if len(members) < 2 || slices.Contains(mapped(members, isNil), true) {
		return b.fail(fmt.Errorf("%s needs at least two options, and none may be nil", groupMethods[kind]))
	}
	b.rule.declare(members...)
	b.rule.groups = append(b.rule.groups, group{kind: kind, members: slices.Clone(members)})
	return b
}

func isNil(d options.Declaration) bool { return d == nil }

func (b *Builder) split(items []Item) (members []options.Declaration, conditions []Condition) {
	for _, item := range items {
		switch item := item.(type) {
		case options.Declaration:
			b.rule.declare(item)
			members = append(members, item)
		case Condition:
			if b.accept(item) {
				conditions = append(conditions, item)
			}
		default:
			b.fail(fmt.Errorf("%T is neither an option nor a condition", item))
		}
	}
	return members, conditions
}

func (b *Builder) accept(c Condition) bool {
	if err := c.problem(); err != nil {
		b.fail(err)
		return false
	}
	b.rule.declare(c.options()...)
	return true
}

func (b *Builder) fail(err error) *Builder {
	b.errs = append(b.errs, err)
	return b
}

// Build returns the rule, or every way in which it makes no sense.
func (b *Builder) Build() (*Rule, error) {
	declared, errs := distinct(b.rule.declared)
	rule := &Rule{
		declared:    declared,
		optional:    slices.Clone(b.rule.optional),
		groups:      slices.Clone(b.rule.groups),
		nested:      slices.Clone(b.rule.nested),
		constraints: slices.Clone(b.rule.constraints),
	}
	if err := errors.Join(slices.Concat(b.errs, errs, rule.nonsense())...); err != nil {
		return nil, fmt.Errorf("invalid option rule: %w", err)
	}
	return rule, nil
}

// MustBuild is [Builder.Build] for a rule fixed in code. It panics if the rule makes no sense.
func (b *Builder) MustBuild() *Rule {
	rule, err := b.Build()
	if err != nil {
		panic(err)
	}
	return rule
}

// Merge returns a rule with everything in first and then second, either of which may be nil.
// Both may name one option if they declare it alike; if one of them requires it, it is required.
func Merge(first, second *Rule) (*Rule, error) {
	var merged Rule
	for _, r := range []*Rule{first, second} {
		if r == nil {
			continue
		}
		merged.declare(r.declared...)
		merged.optional = appendNew(merged.optional, r.optional, options.Declaration.Key)
		merged.groups = append(merged.groups, merged.newGroups(r.groups)...)
		merged.nested = append(merged.nested, mapped(r.nested, nestedRule.merged)...)
		merged.constraints = append(merged.constraints, r.constraints...)
	}
	merged.optional = slices.DeleteFunc(merged.optional, func(d options.Declaration) bool { return merged.requires(d.Key()) })
	return (&Builder{rule: merged}).Build()
}

// merged lets both sides of a merge use the same trigger.
func (n nestedRule) merged() nestedRule {
	n.shared = true
	return n
}

// newGroups leaves out what r already demands.
func (r *Rule) newGroups(groups []group) []group {
	var fresh []group
	for _, g := range groups {
		if g.kind == required {
			g.members = slices.DeleteFunc(slices.Clone(g.members), func(d options.Declaration) bool { return r.requires(d.Key()) })
		}
		if len(g.members) > 0 && !slices.ContainsFunc(r.groups, g.same) {
			fresh = append(fresh, g)
		}
	}
	return fresh
}

func (g group) same(other group) bool {
	return g.kind == other.kind && g.trigger.String() == other.trigger.String() &&
		slices.Equal(keysOf(g.members), keysOf(other.members))
}

func appendNew[T any](list, more []T, identity func(T) string) []T {
	for _, item := range more {
		if !slices.ContainsFunc(list, func(old T) bool { return identity(old) == identity(item) }) {
			list = append(list, item)
		}
	}
	return list
}
