package rules_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/rules"
)

type writeMode string

const (
	appendMode writeMode = "APPEND"
	upsert     writeMode = "UPSERT"
	merge      writeMode = "MERGE"
)

var (
	host      = options.String("host")
	port      = options.Int("port")
	endpoint  = options.String("endpoint")
	database  = options.String("database")
	username  = options.String("username")
	password  = options.String("password").Secret()
	token     = options.String("bearer_token").Secret()
	mode      = options.Enum("mode", appendMode, upsert, merge)
	upsertKey = options.String("upsert_key")
	batchSize = options.Int("batch_size")
	startTS   = options.Long("start_ts")
	endTS     = options.Long("end_ts")
	ratio     = options.Double("ratio")
	tables    = options.List("tables")
	props     = options.Map("props")
)

// config reads the inside of a JSON object, with single quotes standing for double ones.
func config(t testing.TB, text string) options.Config {
	t.Helper()
	var v options.Value
	require.NoError(t, v.UnmarshalJSON([]byte("{"+strings.ReplaceAll(text, "'", `"`)+"}")), text)
	return options.NewConfig(v.Entries()...)
}

func show(cfg options.Config) string { return options.MapValue(cfg.Entries()...).SQL() }

// outcomes maps configs to their violations, one "type keys: constraint" a line. A valid config has "".
type outcomes map[string]string

func expect(t *testing.T, builder *rules.Builder, want outcomes) {
	t.Helper()
	rule, err := builder.Build()
	require.NoError(t, err)
	expectRule(t, rule, want)
}

func expectRule(t *testing.T, rule *rules.Rule, want outcomes) {
	t.Helper()
	for text, violations := range want {
		assert.Equal(t, violations, describe(t, rule.Validate(config(t, text))), "config {%s}", text)
	}
}

func describe(t *testing.T, err error) string {
	t.Helper()
	if err == nil {
		return ""
	}
	var invalid *rules.ValidationError
	require.ErrorAs(t, err, &invalid)
	var lines []string
	for _, v := range invalid.Violations {
		lines = append(lines, string(v.Type)+" "+strings.Join(v.Keys, ",")+": "+v.Constraint)
	}
	return strings.Join(lines, "\n")
}
