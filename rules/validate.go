package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stsql/stsql/internal/secret"
	"github.com/stsql/stsql/options"
)

// Validate returns nil, or a [*ValidationError] with every violation. It reads no file and opens no connection.
func (r *Rule) Validate(cfg options.Config) error {
	if violations := r.violations(cfg); len(violations) > 0 {
		return &ValidationError{violations}
	}
	return nil
}

func (r *Rule) violations(cfg options.Config) []Violation {
	v := newValidation(r, cfg)
	scopes := v.activeScopes(scope{rule: r})
	for _, s := range scopes {
		for _, g := range s.rule.groups {
			v.checkGroup(g, s)
		}
	}
	v.checkKeys()
	v.checkValues(scopes)
	return v.violations
}

// Notices returns a line for each fallback key that the config uses.
func (r *Rule) Notices(cfg options.Config) []string {
	var notices []string
	for _, d := range r.declared {
		used, _ := d.Find(cfg)
		for _, old := range d.FallbackKeys() {
			if _, ok := cfg.Lookup(old); !ok {
				continue
			}
			notice := fmt.Sprintf("Please use the new key '%s' instead of the deprecated key '%s'.", d.Key(), old)
			if old != used.Key {
				notice += fmt.Sprintf(" It is ignored because '%s' is set.", used.Key)
			}
			notices = append(notices, notice)
		}
	}
	return notices
}

// validation is the state of one check of a config.
type validation struct {
	rule       *Rule
	cfg        options.Config
	settings   map[string]setting
	missing    map[string]bool // options already reported as not configured
	redactor   *secret.Redactor
	violations []Violation
}

// setting is what the user gave for one option.
type setting struct {
	options.Entry // under the key as written; zero if the option is not set
	inFile        bool
	err           error // why the value does not convert
}

func newValidation(r *Rule, cfg options.Config) *validation {
	v := &validation{rule: r, cfg: cfg, settings: map[string]setting{}, missing: map[string]bool{}}
	for _, d := range r.declared {
		if entry, ok := d.Find(cfg); ok {
			v.settings[d.Key()] = setting{Entry: entry, err: d.Check(entry.Value)}
		} else if entry, ok := findFile(d, cfg); ok {
			v.settings[d.Key()] = setting{Entry: entry, inFile: true, err: checkFileName(entry.Value)}
		}
	}
	return v
}

func (v *validation) isSet(d options.Declaration) bool { return v.settings[d.Key()].Key != "" }

func (v *validation) hasValue(d options.Declaration) bool {
	_, hasDefault := d.DefaultValue()
	return hasDefault || v.isSet(d)
}

func (v *validation) writtenKey(d options.Declaration) string {
	if v.isSet(d) {
		return v.settings[d.Key()].Key
	}
	return d.Key()
}

func (v *validation) report(kind ViolationType, constraint string, keys ...string) {
	v.violations = append(v.violations, Violation{Keys: keys, Type: kind, Constraint: constraint})
}

// redact removes secrets from text that came from the user or from an extension.
func (v *validation) redact(text string) string {
	if v.redactor == nil {
		v.redactor = &secret.Redactor{}
		v.redactor.Add(v.rule.Secrets(v.cfg)...)
	}
	return v.redactor.Text(text)
}

// scope is a rule together with the triggers under which it applies.
type scope struct {
	rule     *Rule
	triggers []Trigger
}

func (s scope) enter(n nestedRule) scope {
	return scope{n.rule, append(slices.Clone(s.triggers), n.trigger)}
}

func (s scope) suffix() string {
	if len(s.triggers) == 0 {
		return ""
	}
	return " when [" + strings.Join(mapped(s.triggers, Trigger.String), "] and [") + "]"
}

func (v *validation) activeScopes(s scope) []scope {
	scopes := []scope{s}
	for _, n := range s.rule.nested {
		if v.fires(n.trigger) {
			scopes = append(scopes, v.activeScopes(s.enter(n))...)
		}
	}
	return scopes
}

func (v *validation) checkGroup(g group, s scope) {
	present := keep(g.members, v.isSet)
	all, set := mapped(g.members, v.writtenKey), mapped(present, v.writtenKey)
	switch {
	case g.kind == required:
		v.demand(g.members, TypeRequired, "required option is not configured"+s.suffix())
	case g.kind == conditional:
		if v.fires(g.trigger) {
			v.demand(g.members, TypeConditional, fmt.Sprintf("required because [%s] is true%s", g.trigger, s.suffix()))
		}
	case g.kind == bundled:
		if absent := keep(g.members, not(v.isSet)); len(present) > 0 && len(absent) > 0 {
			v.report(TypeBundled, fmt.Sprintf("bundled options must be present or absent together (present: [%s], absent: [%s])%s",
				quoteAll(set), quoteAll(keysOf(absent)), s.suffix()), all...)
		}
	case len(present) > 1:
		v.report(TypeExclusive, multipleSet(set)+s.suffix(), all...)
	case len(present) == 0 && g.kind == exclusive:
		v.report(TypeExclusive, "exactly one option must be set, but none are configured"+s.suffix(), all...)
	}
}

func multipleSet(keys []string) string {
	return "mutually exclusive, but multiple are set: [" + quoteAll(keys) + "]"
}

func (v *validation) demand(members []options.Declaration, kind ViolationType, constraint string) {
	absent := keysOf(keep(members, func(d options.Declaration) bool { return !v.hasValue(d) && !v.missing[d.Key()] }))
	for _, key := range absent {
		v.missing[key] = true
	}
	if len(absent) > 0 {
		v.report(kind, constraint, absent...)
	}
}

func keep[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), not(wanted))
}

func not[T any](holds func(T) bool) func(T) bool { return func(item T) bool { return !holds(item) } }
