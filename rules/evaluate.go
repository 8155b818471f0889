package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stsql/stsql/internal/secret"
	"github.com/stsql/stsql/internal/suggest"
	"github.com/stsql/stsql/options"
)

// checkValues reports wrong types and bad choices, then the conditions that do not hold.
func (v *validation) checkValues(scopes []scope) {
	for _, d := range v.rule.declared {
		if s := v.settings[d.Key()]; s.err != nil {
			v.report(TypeValue, quote(s.Key)+" "+v.explain(d, s), s.Key)
		}
	}
	isRequired := func(key string) bool {
		return slices.ContainsFunc(scopes, func(s scope) bool { return s.rule.requires(key) })
	}
	for _, s := range scopes {
		for _, c := range s.rule.constraints {
			if !v.missing[c.Key()] && (isRequired(c.Key()) || slices.ContainsFunc(c.groups, v.allSet)) {
				v.checkCondition(c, s)
			}
		}
	}
}

// explain says why a value does not convert, and shows the value unless it may hold a secret.
func (v *validation) explain(d options.Declaration, s setting) string {
	const longestShown = 60
	reason := v.redact(s.err.Error())
	if d.IsSecret() || errors.Is(s.err, options.ErrTooDeep) || mayHideSecret(d, s.Value) {
		return reason
	}
	shown := s.Value
	if text := v.redact(shown.Text()); len(text) > longestShown {
		shown = options.StringValue(strings.ToValidUTF8(text[:longestShown], "") + "...")
	} else if text != shown.Text() {
		shown = options.StringValue(text)
	}
	reason += ", but is " + shown.SQL()
	if nearest, ok := suggest.Nearest(shown.Text(), mapped(d.Choices(), options.Value.Text)); ok {
		reason += fmt.Sprintf("; did you mean '%s'?", nearest)
	}
	return reason
}

// mayHideSecret reports whether a value is a list or map, or a failed attempt at one, from which masking cannot pick a secret.
func mayHideSecret(d options.Declaration, value options.Value) bool {
	wantsComposite := d.TypeName() == "object" || strings.Contains(d.TypeName(), "<")
	return value.Kind() == options.KindList || value.Kind() == options.KindMap ||
		wantsComposite && strings.ContainsAny(value.Text(), "{:")
}

func (v *validation) allSet(tests []test) bool {
	return !slices.ContainsFunc(tests, func(t test) bool { return slices.ContainsFunc(t.options(), not(v.isSet)) })
}

func (v *validation) checkCondition(c Condition, s scope) {
	var reasons []string
	failed := false
	for _, tests := range c.groups {
		if tests = slices.DeleteFunc(slices.Clone(tests), v.lacksOperand); len(tests) == 0 {
			continue
		}
		t, err := v.firstFailure(tests)
		if err == nil {
			return
		}
		failed = true
		if reason := v.reason(t, err); reason != "" {
			reasons = append(reasons, ": "+reason)
		}
	}
	if failed {
		v.report(TypeValue, c.String()+s.suffix()+strings.Join(reasons, ""), v.writtenKey(c.first()))
	}
}

var quotedFragment = regexp.MustCompile(`"[^"]+"|'[^']+'`)

// reason returns what an extension's error adds to its description. An error about a value
// is likely to quote it, whole or in part, so the value's own secrets get no benefit of the doubt.
func (v *validation) reason(t test, err error) string {
	if errors.Is(err, errFalse) || err.Error() == t.expected.Text() {
		return ""
	}
	reason := v.redact(err.Error())
	for _, own := range v.rule.Secrets(options.NewConfig(v.settings[t.option.Key()].Entry)) {
		reason = quotedFragment.ReplaceAllStringFunc(reason, func(quoted string) string {
			if strings.Contains(":"+own, quoted[1:len(quoted)-1]) {
				return secret.Mask
			}
			return quoted
		})
		if strings.Contains(reason, own) {
			return ""
		}
	}
	return reason
}

// lacksOperand reports whether a cross-field test has nothing to compare.
func (v *validation) lacksOperand(t test) bool {
	return t.other != nil && slices.ContainsFunc(t.options(), not(v.hasValue))
}

func (v *validation) firstFailure(tests []test) (test, error) {
	for _, t := range tests {
		switch {
		case slices.ContainsFunc(t.options(), v.unreadable): // One mistake gets one entry.
		case !v.hasValue(t.option):
			if t.operator != opNotEqual {
				return t, errFalse
			}
		default:
			if err := t.check(v.cfg); err != nil {
				return t, err
			}
		}
	}
	return test{}, nil
}

// unreadable reports whether an option's value is unknown: it is already reported, or still in its file.
func (v *validation) unreadable(d options.Declaration) bool {
	s := v.settings[d.Key()]
	return s.err != nil || s.inFile || v.missing[d.Key()]
}

func (v *validation) fires(trigger Trigger) bool {
	option := trigger.condition.first()
	return v.hasValue(option) && !v.unreadable(option) &&
		slices.ContainsFunc(trigger.condition.groups, func(tests []test) bool { return tests[0].check(v.cfg) == nil })
}
