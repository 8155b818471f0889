package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/rules"
)

func TestAtMostOne(t *testing.T) {
	expect(t, rules.New().AtMostOne(host, endpoint, tables), outcomes{
		``:                           "",
		`'tables': 'a'`:              "",
		`'host': 'h', 'tables': 'a'`: "exclusive host,endpoint,tables: mutually exclusive, but multiple are set: ['host', 'tables']",
	})
}

func TestDefaultsInPresenceRules(t *testing.T) {
	local := host.Default("localhost")
	expect(t, rules.New().Exclusive(local, endpoint), outcomes{
		`'endpoint': 'e'`: "",
		``:                "exclusive host,endpoint: exactly one option must be set, but none are configured",
	})
	expect(t, rules.New().Bundled(local, port), outcomes{``: ""})
	expect(t, rules.New().Conditional(rules.When(mode.Default(merge), upsert, merge), upsertKey, local), outcomes{
		`'mode': 'append'`: "",
		``:                 "conditional upsert_key: required because ['mode' == UPSERT || 'mode' == MERGE] is true",
		`'mode': 'x'`:      "value mode: 'mode' must be one of ['APPEND', 'UPSERT', 'MERGE'], but is 'x'",
	})
}

func TestNestedRules(t *testing.T) {
	tls := options.Bool("tls")
	inner := rules.New().Exclusive(host, endpoint).MustBuild()
	outer := rules.New().Required(port, rules.GreaterThan(port, 0)).ConditionalRule(rules.When(tls, true), inner).MustBuild()
	expect(t, rules.New().ConditionalRule(rules.When(mode, upsert), outer), outcomes{
		`'tls': true, 'port': 0`:                                "",
		`'mode': 'upsert', 'port': 1, 'tls': true, 'host': 'h'`: "",
		`'mode': 'upsert'`:                                      "required port: required option is not configured when ['mode' == UPSERT]",
		`'mode': 'upsert', 'port': 0, 'tls': true`: "exclusive host,endpoint: exactly one option must be set, but none are configured" +
			" when ['mode' == UPSERT] and ['tls' == true]\nvalue port: 'port' > 0 when ['mode' == UPSERT]",
	})
}

func TestKeysAndTypes(t *testing.T) {
	expect(t, rules.New().Optional(port, rules.GreaterThan(port, 0), mode, props, options.Bool("ssl.verify"), host.Fallback("server")), outcomes{
		`'ssl': {'verify': true}, 'props': {'any': 1}`: "",
		`'prot': 1, 'prot': 2`:                         "unknown prot: unknown option; did you mean 'port'?",
		`'sever': 'h'`:                                 "unknown sever: unknown option; did you mean 'host'?",
		`'ssl': {'verfy': true}`:                       "unknown ssl.verfy: unknown option; did you mean 'ssl.verify'?",
		`'colour': null`:                               "unknown colour: unknown option; the options are 'host', 'mode', 'port', 'props', 'ssl.verify'",
		`'port': 1, 'port': 1, 'port': 2`:              "duplicate port: option is set more than once",
		`'ssl': {'verify': true}, 'ssl.verify': false`: "duplicate ssl.verify: option is set more than once",
		`'port': 1.5`:                                  "value port: 'port' must be a whole number, but is 1.5",
		`'port': [1]`:                                  "value port: 'port' must be a whole number",
		`'mode': 'upsret'`:                             "value mode: 'mode' must be one of ['APPEND', 'UPSERT', 'MERGE'], but is 'upsret'; did you mean 'UPSERT'?",
		`'port': '` + strings.Repeat("x", 99) + `'`:    "value port: 'port' must be a whole number, but is '" + strings.Repeat("x", 60) + "...'",
		`'props': '` + strings.Repeat("[", 99) + `'`:   "value props: 'props' lists and maps must not nest more than 64 deep",
	})
}

func TestStrayKeysGiveABoundedReport(t *testing.T) {
	entries := make([]options.Entry, 50_000)
	for i := range entries {
		entries[i].Key = fmt.Sprint("key", i)
	}
	assert.ErrorContains(t, rules.New().MustBuild().Validate(options.NewConfig(entries...)), "(100 errors)")
}

func TestFallbackKeys(t *testing.T) {
	renamed := port.Fallback("old", "older")
	rule := rules.New().Required(renamed, rules.GreaterThan(renamed, 0)).MustBuild()
	expectRule(t, rule, outcomes{`'older': 1`: "", `'port': 1, 'old': 0`: "", `'old': 0`: "value old: 'port' > 0"})

	assert.Empty(t, rule.Notices(config(t, `'port': 1`)))
	assert.Equal(t, []string{
		"Please use the new key 'port' instead of the deprecated key 'old'.",
		"Please use the new key 'port' instead of the deprecated key 'older'. It is ignored because 'old' is set.",
	}, rule.Notices(config(t, `'older': 1, 'old': 2`)))
}

func TestLocatedErrorKeepsThreeLinesAnEntry(t *testing.T) {
	var invalid *rules.ValidationError
	require.ErrorAs(t, rules.New().Optional(port).MustBuild().Validate(config(t, `'port': 'a\nb'`)), &invalid)
	require.EqualError(t, invalid.Locate(func(v rules.Violation) string { return "job.sql:" + fmt.Sprint(len(v.Keys[0])) }),
		`ErrorCode:[API-02], ErrorDescription:[Option item validate failed] -
Option validation failed (1 error):
  [1] option: port (job.sql:4)
      type: value
      constraint: 'port' must be a whole number, but is 'a\nb'`)
	assert.NotContains(t, invalid.Error(), "job.sql")
}
