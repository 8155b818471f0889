package rules

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/stsql/stsql/options"
)

// distinct keeps the first mention of each option, and checks that every key has one meaning.
func distinct(mentions []options.Declaration) (declared []options.Declaration, errs []error) {
	owners := map[string]options.Declaration{}
	for _, d := range mentions {
		if owner, ok := owners[d.Key()]; ok && owner.Key() == d.Key() {
			if !sameDeclaration(owner, d) {
				errs = append(errs, fmt.Errorf("%s is declared in two different ways", quote(d.Key())))
			}
			continue
		}
		if err := d.Err(); err != nil {
			errs = append(errs, err)
		}
		for _, key := range acceptedKeys(d) {
			if owner, ok := owners[key]; ok {
				errs = append(errs, fmt.Errorf("the key %s belongs to both %s and %s", quote(key), quote(owner.Key()), quote(d.Key())))
			}
			owners[key] = d
		}
		declared = append(declared, d)
	}
	return declared, errs
}

// acceptedKeys lists every key that sets the option.
func acceptedKeys(d options.Declaration) []string {
	keys := append([]string{d.Key()}, d.FallbackKeys()...)
	if d.IsSecret() {
		keys = append(keys, d.FileKey())
	}
	return keys
}

func sameDeclaration(a, b options.Declaration) bool {
	defaultA, _ := a.DefaultValue()
	defaultB, _ := b.DefaultValue()
	return reflect.TypeOf(a) == reflect.TypeOf(b) && a.TypeName() == b.TypeName() && defaultA.SQL() == defaultB.SQL() &&
		slices.Equal(acceptedKeys(a), acceptedKeys(b)) && reflect.DeepEqual(a.Choices(), b.Choices())
}

// nonsense finds the parts of a rule that repeat or contradict each other.
func (r *Rule) nonsense() []error {
	var errs []error
	for i, d := range r.optional {
		if hasKey(r.optional[:i], d.Key()) {
			errs = append(errs, fmt.Errorf("%s is optional twice", quote(d.Key())))
		}
		if r.requires(d.Key()) {
			errs = append(errs, fmt.Errorf("%s is both required and optional", quote(d.Key())))
		}
	}
	for i, g := range r.groups {
		errs = append(errs, g.nonsense())
		for _, earlier := range r.groups[:i] {
			errs = append(errs, clash(earlier, g))
		}
	}
	for i, n := range r.nested {
		repeats := func(m nestedRule) bool { return !m.shared && m.trigger.String() == n.trigger.String() }
		if !n.shared && slices.ContainsFunc(r.nested[:i], repeats) {
			errs = append(errs, fmt.Errorf("the trigger %s has two rules", n.trigger))
		}
		errs = append(errs, unsatisfiable(n.rule.constraints))
	}
	return append(errs, unsatisfiable(r.constraints))
}

func (g group) nonsense() error {
	for i, d := range g.members {
		if hasKey(g.members[:i], d.Key()) {
			return fmt.Errorf("%s names %s twice", groupMethods[g.kind], quote(d.Key()))
		}
		if g.kind == conditional && g.trigger.condition.Key() == d.Key() {
			return fmt.Errorf("%s is required by its own value", quote(d.Key()))
		}
	}
	return nil
}

// clash explains why two groups cannot both stand. One option may be in an exclusive and a
// bundled group, as a user name is: it excludes a token and needs a password.
func clash(a, b group) error {
	shared := slices.DeleteFunc(keysOf(a.members), func(key string) bool { return !hasKey(b.members, key) })
	var clashes bool
	switch {
	case len(shared) == 0:
	case a.kind == required || b.kind == required:
		clashes = true
	case a.kind == conditional || b.kind == conditional:
		clashes = a.trigger.String() == b.trigger.String()
	case (a.kind == bundled) != (b.kind == bundled):
		clashes = len(shared) > 1
	default:
		clashes = len(shared) == len(a.members) && len(shared) == len(b.members)
	}
	if !clashes {
		return nil
	}
	return fmt.Errorf("%s cannot be in both %s and %s", quoteAll(shared), groupMethods[a.kind], groupMethods[b.kind])
}

// unsatisfiable finds two tests that must hold together and cannot.
func unsatisfiable(conditions []Condition) error {
	together := [][]test{nil} // The first holds the chains that have no OR.
	for _, c := range conditions {
		if len(c.groups) == 1 {
			together[0] = append(together[0], c.groups[0]...)
		} else {
			together = append(together, c.groups...)
		}
	}
	for _, tests := range together {
		for i, t := range tests {
			if at := slices.IndexFunc(tests[:i], t.contradicts); at >= 0 {
				return fmt.Errorf("no value can satisfy both %s and %s", tests[at], t)
			}
		}
	}
	return nil
}

func (t test) contradicts(other test) bool {
	if t.option.Key() != other.option.Key() || t.option.IsSecret() {
		return false
	}
	sameOperand := t.expected.SQL() == other.expected.SQL()
	switch {
	case t.operator == opEqual && other.operator == opEqual:
		return !sameOperand
	case t.operator.category == opEqual.category && other.operator.category == opEqual.category:
		return sameOperand && t.operator != other.operator
	case t.bound == nil || other.bound == nil || t.bound.lower == other.bound.lower:
		return false
	case sameOperand:
		return t.bound.strict || other.bound.strict
	case t.bound.lower:
		return t.bound.limit > other.bound.limit
	}
	return other.bound.limit > t.bound.limit
}
