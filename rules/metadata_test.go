package rules_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/rules"
)

func describedRule(t *testing.T) *rules.Rule {
	never := func(options.Config, string) error {
		t.Error("the extension was evaluated")
		return nil
	}
	return rules.New().
		Required(options.String("url").Describe("Where to connect.").Example("x://h").Fallback("uri")).
		Exclusive(username, token).
		Bundled(username, password.Default("marker")).
		AtMostOne(tables, props).
		Conditional(rules.When(mode, upsert, merge), upsertKey).
		Optional(rules.GreaterThan(startTS, 0).And(rules.LessThanField(startTS, endTS)).Or(rules.Extension(host, "is local", never))).
		ConditionalRule(rules.When(mode, appendMode), rules.New().Optional(port.Default(1), rules.Equal(port.Default(1), 2)).MustBuild()).
		MustBuild()
}

func TestMetadata(t *testing.T) {
	want, err := os.ReadFile("testdata/metadata.json")
	require.NoError(t, err)
	got, err := describedRule(t).Metadata("source", "example")
	require.NoError(t, err)
	assert.JSONEq(t, string(want), string(got))
	assert.NotContains(t, string(got), "marker")
}

func TestMetadataOfAnEmptyRule(t *testing.T) {
	got, err := rules.New().MustBuild().Metadata("sink", "console")
	require.NoError(t, err)
	assert.JSONEq(t, `{"engineType": "stsql", "pluginType": "sink", "pluginName": "console", "optionRule":
		{"optionalOptions": [], "requiredOptions": [], "conditionRules": [], "valueConstraints": []}}`, string(got))
}

func TestSummaries(t *testing.T) {
	var lines []string
	for _, s := range describedRule(t).Summaries() {
		lines = append(lines, fmt.Sprintf("%s | %s | %s | %s", s.Option.Key(), s.Presence, s.Default, s.Constraints))
	}
	const chain = "[('start_ts' is greater than 0 and 'start_ts' is less than 'end_ts') or 'host' is local]"
	assert.Equal(t, `url | required |  | []
username | exactly one of 'username', 'bearer_token'; all or none of 'username', 'password' |  | []
bearer_token | exactly one of 'username', 'bearer_token' |  | []
password | all or none of 'username', 'password' |  | []
tables | at most one of 'tables', 'props' |  | []
props | at most one of 'tables', 'props' |  | []
mode | optional |  | []
upsert_key | required when 'mode' is 'UPSERT' or 'MERGE' |  | []
start_ts | optional |  | `+chain+`
end_ts | optional |  | `+chain+`
host | optional |  | `+chain+`
port | optional, used when 'mode' is 'APPEND' | 1 | ['port' is 2 when 'mode' is 'APPEND']`, strings.Join(lines, "\n"))
}
