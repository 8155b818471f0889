package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stsql/stsql/options"
)

// Condition is a test of option values, or a chain of them joined by [Condition.And] and [Condition.Or].
//
// The chain is flat and AND binds tighter, however the calls nest: a.Or(b).And(c) and
// a.Or(b.And(c)) both mean a || (b && c). For (a || b) && c, give a rule two conditions.
type Condition struct {
	// The chain holds if all the tests of some group hold.
	groups [][]test
	err    error
}

// test is one link of a chain.
type test struct {
	operator operator
	option   options.Declaration
	other    options.Declaration // the second option of a cross-field test
	expected options.Value
	// check is called only when the options have values. It returns errFalse, or an extension's reason.
	check func(options.Config) error
	bound *bound
}

var errFalse = errors.New("the condition is false")

func verdict(holds bool) error {
	if holds {
		return nil
	}
	return errFalse
}

func single(t test, err error) Condition { return Condition{groups: [][]test{{t}}, err: err} }

var errEmptyCondition = errors.New("a condition is empty; make one with a function such as rules.NotBlank")

func (c Condition) problem() error {
	if len(c.groups) == 0 && c.err == nil {
		return errEmptyCondition
	}
	return c.err
}

// And returns the chain c && next.
func (c Condition) And(next Condition) Condition {
	if err := errors.Join(c.problem(), next.problem()); err != nil {
		return Condition{err: err}
	}
	last := len(c.groups) - 1
	joined := slices.Concat(c.groups[last], next.groups[0])
	return Condition{groups: slices.Concat(c.groups[:last], [][]test{joined}, next.groups[1:])}
}

// Or returns the chain c || next.
func (c Condition) Or(next Condition) Condition {
	if err := errors.Join(c.problem(), next.problem()); err != nil {
		return Condition{err: err}
	}
	return Condition{groups: slices.Concat(c.groups, next.groups)}
}

// Key returns the key of the chain's first option, under which a violation is reported.
func (c Condition) Key() string {
	if len(c.groups) == 0 {
		return ""
	}
	return c.first().Key()
}

func (c Condition) first() options.Declaration { return c.groups[0][0].option }

// String returns the chain as error messages print it, such as 'port' >= 1 && 'port' <= 65535.
func (c Condition) String() string { return c.join(" && ", " || ", test.String) }

func (c Condition) join(and, or string, show func(test) string) string {
	groups := make([]string, len(c.groups))
	for i, group := range c.groups {
		groups[i] = strings.Join(mapped(group, show), and)
		if len(group) > 1 && len(c.groups) > 1 {
			groups[i] = "(" + groups[i] + ")"
		}
	}
	return strings.Join(groups, or)
}

func (c Condition) options() []options.Declaration {
	var all []options.Declaration
	for _, t := range slices.Concat(c.groups...) {
		all = append(all, t.options()...)
	}
	return all
}

func (t test) options() []options.Declaration {
	if t.other == nil {
		return []options.Declaration{t.option}
	}
	return []options.Declaration{t.option, t.other}
}

func (t test) String() string {
	if t.operator == opExtension {
		return quote(t.option.Key()) + " " + t.expected.Text()
	}
	return strings.TrimSpace(quote(t.option.Key()) + " " + t.operator.symbol + " " + t.operand(unquoted))
}

func (t test) operand(show func(options.Value) string) string {
	switch {
	case t.other != nil:
		return quote(t.other.Key())
	case t.expected.IsNull():
		return ""
	}
	return show(t.expected)
}

// unquoted prints a value the way SeaTunnel's messages do.
func unquoted(value options.Value) string {
	switch {
	case value.Kind() == options.KindList:
		return "[" + strings.Join(mapped(value.Items(), unquoted), ", ") + "]"
	case value.Text() == "":
		return value.SQL()
	}
	return value.Text()
}

// Trigger says when a conditional part of a rule applies. Make one with [When].
type Trigger struct{ condition Condition }

// When returns a trigger that fires if the option, or else its default, equals one of the values.
func When[T comparable](option options.Option[T], values ...T) Trigger {
	if len(values) == 0 {
		return Trigger{Condition{err: fmt.Errorf("the trigger %s has no values to match", quote(option.Key()))}}
	}
	condition := Equal(option, values[0])
	for _, value := range values[1:] {
		condition = condition.Or(Equal(option, value))
	}
	return Trigger{condition}
}

// String returns the trigger as error messages print it, such as 'mode' == upsert.
func (t Trigger) String() string { return t.condition.String() }

func quote(key string) string { return "'" + key + "'" }

func quoteAll(keys []string) string { return strings.Join(mapped(keys, quote), ", ") }

func keysOf(declarations []options.Declaration) []string {
	return mapped(declarations, options.Declaration.Key)
}

func hasKey(declarations []options.Declaration, key string) bool {
	return slices.ContainsFunc(declarations, func(d options.Declaration) bool { return d.Key() == key })
}

// mapped never returns nil, so that an empty result is [] in JSON.
func mapped[A, B any](items []A, convert func(A) B) []B {
	converted := make([]B, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
