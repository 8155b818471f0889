package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/rules"
)

func TestRulesThatMakeNoSense(t *testing.T) {
	onUpsert, inner := rules.When(mode, upsert), rules.New().Required(host).MustBuild()
	for _, c := range []struct {
		builder *rules.Builder
		want    string
	}{
		{rules.New().Exclusive(host), "Exclusive needs at least two options"},
		{rules.New().AtMostOne(), "AtMostOne needs at least two options"},
		{rules.New().Bundled(host, nil), "none may be nil"},
		{rules.New().Required(nil), "neither an option nor a condition"},
		{rules.New().Exclusive(host, host), "Exclusive names 'host' twice"},
		{rules.New().Optional(host).Optional(host), "'host' is optional twice"},
		{rules.New().Optional(host).Required(host), "'host' is both required and optional"},
		{rules.New().Required(host).Required(host), "'host' cannot be in both Required and Required"},
		{rules.New().Required(host).Exclusive(host, port), "'host' cannot be in both Required and Exclusive"},
		{rules.New().Conditional(onUpsert, host).Required(host), "'host' cannot be in both Conditional and Required"},
		{rules.New().Conditional(onUpsert, host).Conditional(onUpsert, host), "both Conditional and Conditional"},
		{rules.New().Bundled(host, port).AtMostOne(port, host, mode), "'host', 'port' cannot be in both Bundled and AtMostOne"},
		{rules.New().Exclusive(host, port).AtMostOne(port, host), "both Exclusive and AtMostOne"},
		{rules.New().Required(host, rules.NotBlank(host.Default("h"))), "'host' is declared in two different ways"},
		{rules.New().Optional(options.Int("host")).ConditionalRule(onUpsert, inner), "'host' is declared in two different ways"},
		{rules.New().Optional(host.Fallback("port"), port), "the key 'port' belongs to both 'host' and 'port'"},
		{rules.New().Optional(options.String("password_file"), password), "the key 'password_file' belongs to both"},
		{rules.New().Optional(mode.Default("other")), "option 'mode': its default must be one of"},
		{rules.New().Conditional(rules.When(mode), host), "the trigger 'mode' has no values"},
		{rules.New().Conditional(rules.When(mode, "other"), host), "the value that 'mode' is compared with must be one of"},
		{rules.New().Conditional(rules.Trigger{}, host), "a condition is empty"},
		{rules.New().Conditional(onUpsert), "nothing depends on the trigger 'mode' == UPSERT"},
		{rules.New().Conditional(onUpsert, mode), "'mode' is required by its own value"},
		{rules.New().ConditionalRule(onUpsert, nil), "has no options"},
		{rules.New().ConditionalRule(onUpsert, rules.New().MustBuild()), "has no options"},
		{rules.New().ConditionalRule(onUpsert, inner).ConditionalRule(onUpsert, inner), "has two rules"},
		{rules.New().Optional(rules.NotBlank(host).Or(rules.Condition{})), "a condition is empty"},
		{rules.New().Optional(rules.Matches(host, "(").And(rules.NotBlank(host))), "the pattern for 'host' is invalid"},
		{rules.New().Optional(rules.StartsWith(host, "")), "needs a text"},
		{rules.New().Optional(rules.MapContainsKeys(props)), "at least one key"},
		{rules.New().Optional(rules.LessThanField(port, port)), "compared with itself"},
		{rules.New().Optional(rules.Extension(host, "is fine", nil)), "needs a description and a function"},
		{rules.New().Optional(rules.GreaterThan(port, 9).And(rules.LessThan(port, 1))), "no value can satisfy both 'port' > 9 and 'port' < 1"},
		{rules.New().Optional(rules.LessOrEqual(port, 1), rules.GreaterThan(port, 1)), "no value can satisfy"},
		{rules.New().Conditional(onUpsert, rules.Equal(port, 1).And(rules.Equal(port, 2))), "no value can satisfy"},
		{rules.New().Optional(rules.Equal(port, 1), rules.NotEqual(port, 1)), "no value can satisfy"},
	} {
		rule, err := c.builder.Build()
		require.ErrorContains(t, err, c.want)
		assert.Nil(t, rule)
		assert.Panics(t, func() { c.builder.MustBuild() })
	}
}

func TestOverlapsThatMakeSense(t *testing.T) {
	for i, builder := range []*rules.Builder{
		rules.New().Optional(host).Conditional(rules.When(mode, upsert), host).Conditional(rules.When(port, 1), host),
		rules.New().AtMostOne(host, endpoint).AtMostOne(host, tables),
		rules.New().Optional(rules.GreaterOrEqual(port, 1).And(rules.LessOrEqual(port, 1))),
		rules.New().Optional(rules.LessThan(port, 1).Or(rules.GreaterThan(port, 9))),
		rules.New().Optional(rules.NotEqual(port, 1), rules.NotEqual(port, 2)),
	} {
		_, err := builder.Build()
		assert.NoError(t, err, "rule %d", i)
	}
}

func TestBuiltRuleIgnoresLaterCalls(t *testing.T) {
	builder := rules.New().Optional(host)
	rule := builder.MustBuild()
	builder.Required(port)
	expectRule(t, rule, outcomes{``: ""})
}

func TestMerge(t *testing.T) {
	own := rules.New().Required(host, database).Optional(mode).Bundled(username, password).MustBuild()
	common := rules.New().
		Required(database).
		Optional(host, mode, rules.GreaterThan(batchSize, 0)).
		Bundled(username, password).
		Conditional(rules.When(mode, upsert), upsertKey).
		MustBuild()
	merged, err := rules.Merge(own, common)
	require.NoError(t, err)
	expectRule(t, merged, outcomes{
		`'host': 'h', 'database': 'd', 'batch_size': 1`: "",
		`'mode': 'upsert', 'batch_size': 0`: "required host,database: required option is not configured\n" +
			"conditional upsert_key: required because ['mode' == UPSERT] is true\nvalue batch_size: 'batch_size' > 0",
	})
	assert.Len(t, merged.Options(), 7)
	assert.Len(t, own.Options(), 5)

	alone, err := rules.Merge(nil, own)
	require.NoError(t, err)
	assert.Len(t, alone.Options(), 5)

	_, err = rules.Merge(own, rules.New().Optional(options.Int("host")).MustBuild())
	assert.ErrorContains(t, err, "'host' is declared in two different ways")
}
