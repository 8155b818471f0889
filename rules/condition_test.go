package rules_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/rules"
)

func TestOperators(t *testing.T) {
	wait, size, rows := options.Duration("wait"), options.Size("size"), options.ListOf[map[string]int]("rows")
	const before, equal, after = `'start_ts': 1, 'end_ts': 2`, `'start_ts': 2, 'end_ts': 2`, `'start_ts': 3, 'end_ts': 2`
	for _, c := range []struct {
		condition           rules.Condition
		text, passes, fails string
	}{
		{rules.Equal(mode, "upsert"), "'mode' == UPSERT", `'mode': 'Upsert'`, `'mode': 'append'`},
		{rules.NotEqual(host, ""), "'host' != ''", `'host': 'h'`, `'host': ''`},
		{rules.GreaterThan(port, 1), "'port' > 1", `'port': 2`, `'port': 1`},
		{rules.GreaterThan(startTS, 1<<53), "'start_ts' > 9007199254740992", `'start_ts': 9007199254740993`, `'start_ts': 9007199254740992`},
		{rules.GreaterOrEqual(wait, time.Second), "'wait' >= 1s", `'wait': '1000ms'`, `'wait': '999ms'`},
		{rules.LessThan(ratio, 0.5), "'ratio' < 0.5", `'ratio': 0.49`, `'ratio': 0.5`},
		{rules.LessThan(options.Choice("n", 1, 9), 5), "'n' < 5", `'n': 1`, `'n': 9`},
		{rules.LessOrEqual(size, 1<<20), "'size' <= 1MiB", `'size': '1024KiB'`, `'size': 1048577`},
		{rules.NotBlank(host), "'host' is not blank", `'host': ' h'`, `'host': ' \t'`},
		{rules.StartsWith(host, "db"), "'host' starts with db", `'host': 'db1'`, `'host': 'adb'`},
		{rules.Contains(host, "."), "'host' contains .", `'host': 'a.b'`, `'host': 'ab'`},
		{rules.Matches(host, "a|ab"), "'host' matches a|ab", `'host': 'ab'`, `'host': 'abc'`},
		{rules.UpperCase(host), "'host' is uppercase", `'host': 'É1'`, `'host': 'Aé'`},
		{rules.LowerCase(host), "'host' is lowercase", `'host': ''`, `'host': 'aB'`},
		{rules.NotEmpty(tables), "'tables' is not empty", `'tables': 'a'`, `'tables': ''`},
		{rules.Unique(rows), "'rows' has unique elements", `'rows': [{'a': 1}, {'a': 2}]`, `'rows': [{'a': 1, 'b': 2}, {'b': '2', 'a': 1}]`},
		{rules.MapNotEmpty(props), "'props' is not empty", `'props': {'a': ''}`, `'props': {'a': null}`},
		{rules.MapContainsKey(props, "a"), "'props' contains key a", `'props': {'a': ''}`, `'props': {'A': ''}`},
		{rules.MapContainsKeys(props, "a", "b"), "'props' contains keys [a, b]", `'props': {'b': 1, 'a': 1}`, `'props': {'a': 1}`},
		{rules.LessThanField(startTS, endTS), "'start_ts' < 'end_ts'", before, equal},
		{rules.LessOrEqualField(startTS, endTS), "'start_ts' <= 'end_ts'", equal, after},
		{rules.GreaterThanField(startTS, endTS), "'start_ts' > 'end_ts'", after, equal},
		{rules.GreaterOrEqualField(startTS, endTS), "'start_ts' >= 'end_ts'", equal, before},
		{rules.LessThanField(host, endpoint), "'host' < 'endpoint'", `'host': 'a', 'endpoint': 'b'`, `'host': 'b', 'endpoint': 'a'`},
	} {
		t.Run(c.text, func(t *testing.T) {
			expect(t, rules.New().Optional(c.condition), outcomes{``: "", c.passes: "", c.fails: "value " + c.condition.Key() + ": " + c.text})
		})
	}
}

func TestWhenAChainRuns(t *testing.T) {
	zeroPort, lateEnd := port.Default(0), endTS.Default(10)
	expect(t, rules.New().Optional(zeroPort, rules.GreaterThan(zeroPort, 0)), outcomes{``: ""})
	expect(t, rules.New().Required(zeroPort, rules.GreaterThan(zeroPort, 0)), outcomes{``: "value port: 'port' > 0"})
	expect(t, rules.New().Required(startTS, rules.GreaterThan(startTS, 0).And(rules.LessThanField(startTS, endTS))), outcomes{
		`'start_ts': 1`: "",
		`'start_ts': 0`: "value start_ts: 'start_ts' > 0 && 'start_ts' < 'end_ts'",
	})
	expect(t, rules.New().Required(startTS, rules.LessThanField(startTS, lateEnd)), outcomes{
		`'start_ts': 10`: "value start_ts: 'start_ts' < 'end_ts'",
	})
	expect(t, rules.New().Required(host, port, rules.NotBlank(host).And(rules.GreaterThan(port, 0))), outcomes{
		`'host': 'h'`: "required port: required option is not configured",
		`'host': ''`:  "required port: required option is not configured\nvalue host: 'host' is not blank && 'port' > 0",
	})
}

// link is one test of a random chain, in a form that a plain evaluator can read.
type link struct {
	or       bool // how it joins the link before
	option   int
	operator int
	limit    int
}

func (l link) condition(all []options.Option[int]) rules.Condition {
	return []func(options.Option[int], int) rules.Condition{
		rules.Equal[int], rules.NotEqual[int], rules.GreaterThan[int], rules.GreaterOrEqual[int], rules.LessThan[int], rules.LessOrEqual[int],
	}[l.operator](all[l.option], l.limit)
}

func (l link) holds(values map[int]int) bool {
	v, set := values[l.option]
	if !set {
		return l.operator == 1
	}
	return []bool{v == l.limit, v != l.limit, v > l.limit, v >= l.limit, v < l.limit, v <= l.limit}[l.operator]
}

// plainly evaluates a chain from left to right, with AND binding tighter.
func plainly(links []link, holds func(link) bool) bool {
	earlier, current := false, true
	for i, l := range links {
		if i > 0 && l.or {
			earlier, current = earlier || current, true
		}
		current = current && holds(l)
	}
	return earlier || current
}

// chain joins the links with calls nested at random, which must not change the meaning.
func chain(random *rand.Rand, links []link, all []options.Option[int]) rules.Condition {
	if len(links) == 1 {
		return links[0].condition(all)
	}
	cut := 1 + random.IntN(len(links)-1)
	left, right := chain(random, links[:cut], all), chain(random, links[cut:], all)
	if links[cut].or {
		return left.Or(right)
	}
	return left.And(right)
}

func TestChainsAgreeWithAPlainEvaluator(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 14))
	var all []options.Option[int]
	for i := range 6 {
		all = append(all, options.Int(fmt.Sprint("o", i)))
	}
	verdicts := map[bool]int{}
	for range 3000 {
		var links []link
		for _, option := range random.Perm(len(all))[:1+random.IntN(len(all))] {
			links = append(links, link{random.IntN(2) == 0, option, random.IntN(6), random.IntN(3)})
		}
		values, cfg := map[int]int{}, options.Config{}
		firstIsRequired := random.IntN(2) == 0
		for i, l := range links {
			if random.IntN(5) > 0 || i == 0 && firstIsRequired {
				values[l.option] = random.IntN(3)
				cfg = cfg.With(options.Entry{Key: all[l.option].Key(), Value: options.NumberValue(strconv.Itoa(values[l.option]))})
			}
		}
		condition := chain(random, links, all)
		builder := rules.New().Optional(condition)
		if firstIsRequired {
			builder.Required(all[links[0].option])
		}

		runs := firstIsRequired || plainly(links, func(l link) bool { _, set := values[l.option]; return set })
		want := !runs || plainly(links, func(l link) bool { return l.holds(values) })
		require.Equal(t, want, builder.MustBuild().Validate(cfg) == nil, "%s with %s", condition, show(cfg))
		verdicts[want]++
	}
	require.Greater(t, min(verdicts[true], verdicts[false]), 500)
}

func TestChainingLeavesItsPartsAlone(t *testing.T) {
	base := rules.NotBlank(host).And(rules.NotBlank(endpoint)).And(rules.NotBlank(database))
	first, second := base.And(rules.UpperCase(host)), base.And(base)
	require.Equal(t, base.String()+" && 'host' is uppercase", first.String())
	require.Equal(t, base.String()+" && "+base.String(), second.String())
}
