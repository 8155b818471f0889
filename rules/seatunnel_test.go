package rules_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/rules"
)

// These are the example rules of SeaTunnel's page on its configuration and option system.

func TestFourErrorExample(t *testing.T) {
	rule := rules.New().
		Required(host).
		Required(port, rules.GreaterOrEqual(port, 1)).
		Bundled(username, password).
		Required(startTS, endTS, rules.LessThanField(startTS, endTS)).
		MustBuild()
	require.EqualError(t, rule.Validate(config(t, `'port': 0, 'username': 'u', 'start_ts': 2, 'end_ts': 1`)),
		`ErrorCode:[API-02], ErrorDescription:[Option item validate failed] -
Option validation failed (4 errors):
  [1] option: 'host'
      type: required
      constraint: required option is not configured
  [2] options: 'username', 'password'
      type: bundled
      constraint: bundled options must be present or absent together (present: ['username'], absent: ['password'])
  [3] option: port
      type: value
      constraint: 'port' >= 1
  [4] option: start_ts
      type: value
      constraint: 'start_ts' < 'end_ts'`)
}

func TestOpeningExample(t *testing.T) {
	const halfBundle = "bundled username,password: bundled options must be present or absent together "
	expect(t, rules.New().
		Required(host, port.Default(3306)).
		Exclusive(username, token).
		Bundled(username, password).
		Conditional(rules.When(mode, upsert), upsertKey).
		Optional(batchSize, options.Int("retry_count")),
		outcomes{
			`'host': 'h', 'bearer_token': 't', 'retry_count': 1`:                    "",
			`'host': 'h', 'username': 'u', 'password': 'p', 'mode': 'append'`:       "",
			`'host': 'h', 'bearer_token': 't', 'mode': 'upsert', 'upsert_key': 'k'`: "",
			`'host': 'h', 'bearer_token': 't', 'mode': 'upsert'`:                    "conditional upsert_key: required because ['mode' == UPSERT] is true",
			`'host': 'h', 'bearer_token': 't', 'password': 'p'`:                     halfBundle + "(present: ['password'], absent: ['username'])",
			`'host': 'h'`: "exclusive username,bearer_token: exactly one option must be set, but none are configured",
		})
}

func TestPresenceExamples(t *testing.T) {
	expect(t, rules.New().Required(host, port, database), outcomes{
		`'host': '', 'port': 1, 'database': 'd'`: "",
		`'host': null, 'port': 1`:                "required host,database: required option is not configured",
	})
	expect(t, rules.New().Exclusive(options.String("topic"), options.String("topic_pattern")), outcomes{
		`'topic': 't'`:                       "",
		`'topic': 't', 'topic_pattern': 'p'`: "exclusive topic,topic_pattern: mutually exclusive, but multiple are set: ['topic', 'topic_pattern']",
	})
	expect(t, rules.New().Bundled(username, password), outcomes{
		``:                                 "",
		`'username': 'u', 'password': 'p'`: "",
		`'username': 'u'`:                  "bundled username,password: bundled options must be present or absent together (present: ['username'], absent: ['password'])",
	})
}

func TestConditionalExamples(t *testing.T) {
	startMode := options.Enum("start_mode", "EARLIEST", "TIMESTAMP", "SPECIFIC_OFFSETS")
	atTimestamp := rules.When(startMode, "TIMESTAMP")
	const missing = "conditional start_ts: required because ['start_mode' == TIMESTAMP] is true"
	const notPositive = "value start_ts: 'start_ts' > 0 when ['start_mode' == TIMESTAMP]"

	expect(t, rules.New().
		Conditional(atTimestamp, startTS).
		Conditional(rules.When(startMode, "SPECIFIC_OFFSETS"), options.Struct[map[string]int64]("offsets")),
		outcomes{
			``: "",
			`'start_mode': 'EARLIEST', 'start_ts': 1`:               "",
			`'start_mode': 'SPECIFIC_OFFSETS', 'offsets': {'t': 1}`: "",
			`'start_mode': 'SPECIFIC_OFFSETS'`:                      "conditional offsets: required because ['start_mode' == SPECIFIC_OFFSETS] is true",
			`'start_mode': 'TIMESTAMP'`:                             missing,
		})

	exactlyOnce := options.Bool("exactly_once")
	expect(t, rules.New().
		Conditional(rules.When(exactlyOnce, true), options.String("xa_class"), options.Int("timeout")).
		Conditional(rules.When(exactlyOnce, false), options.Int("max_retries")),
		outcomes{
			``: "",
			`'exactly_once': true, 'xa_class': 'c', 'timeout': 1`: "",
			`'exactly_once': 'TRUE'`:                              "conditional xa_class,timeout: required because ['exactly_once' == true] is true",
			`'exactly_once': false`:                               "conditional max_retries: required because ['exactly_once' == false] is true",
		})

	expect(t, rules.New().Conditional(atTimestamp, rules.GreaterThan(startTS, 0)), outcomes{
		`'start_mode': 'TIMESTAMP'`:                "",
		`'start_mode': 'EARLIEST', 'start_ts': 0`:  "",
		`'start_mode': 'TIMESTAMP', 'start_ts': 0`: notPositive,
	})
	expect(t, rules.New().Conditional(atTimestamp, startTS).Conditional(atTimestamp, rules.GreaterThan(startTS, 0)), outcomes{
		`'start_mode': 'TIMESTAMP', 'start_ts': 1`: "",
		`'start_mode': 'TIMESTAMP'`:                missing,
		`'start_mode': 'TIMESTAMP', 'start_ts': 0`: notPositive,
	})
}

func TestValueExamples(t *testing.T) {
	expect(t, rules.New().Required(port, rules.GreaterOrEqual(port, 1).And(rules.LessOrEqual(port, 65535))), outcomes{
		`'port': 65535`: "",
		`'port': 65536`: "value port: 'port' >= 1 && 'port' <= 65535",
		``:              "required port: required option is not configured",
	})
	expect(t, rules.New().
		Required(host, rules.NotBlank(host)).
		Required(database, rules.UpperCase(database)).
		Required(endpoint, rules.Matches(endpoint, `^[^:]+:\d+$`)),
		outcomes{
			`'host': 'h', 'database': 'D1', 'endpoint': 'h:1'`: "",
			`'host': ' ', 'database': 'd', 'endpoint': 'h'`: "value host: 'host' is not blank\n" +
				"value database: 'database' is uppercase\n" + `value endpoint: 'endpoint' matches ^[^:]+:\d+$`,
		})
	expect(t, rules.New().Required(startTS, endTS, rules.LessThanField(startTS, endTS)), outcomes{
		`'start_ts': 1, 'end_ts': 2`: "",
		`'start_ts': 2, 'end_ts': 2`: "value start_ts: 'start_ts' < 'end_ts'",
		`'start_ts': 2`:              "required end_ts: required option is not configured",
	})
	expect(t, rules.New().Required(tables, rules.NotEmpty(tables).And(rules.Unique(tables))), outcomes{
		`'tables': ['a', 'b']`: "",
		`'tables': []`:         "value tables: 'tables' is not empty && 'tables' has unique elements",
		`'tables': 'a, a'`:     "value tables: 'tables' is not empty && 'tables' has unique elements",
	})
	expect(t, rules.New().Required(ratio, rules.GreaterThan(ratio, 0.0).And(rules.LessOrEqual(ratio, 1.0))), outcomes{
		`'ratio': 1`: "",
		`'ratio': 0`: "value ratio: 'ratio' > 0 && 'ratio' <= 1",
	})
}

func TestMapExamples(t *testing.T) {
	expect(t, rules.New().Required(props, rules.MapNotEmpty(props)), outcomes{
		`'props': {'a': 1}`: "",
		`'props': {}`:       "value props: 'props' is not empty",
	})
	expect(t, rules.New().Required(props, rules.MapContainsKey(props, "bootstrap.servers")), outcomes{
		`'props': {'bootstrap.servers': 'h'}`: "",
		`'props': {'a': 1}`:                   "value props: 'props' contains key bootstrap.servers",
	})
	expect(t, rules.New().Required(props, rules.MapContainsKeys(props, "url", "driver", "user")), outcomes{
		`'props': {'url': 1, 'driver': 2, 'user': 3}`: "",
		`'props': {'url': 1, 'user': 3}`:              "value props: 'props' contains keys [url, driver, user]",
	})
}

func TestOptionalExamples(t *testing.T) {
	expect(t, rules.New().Optional(host, rules.NotBlank(host).Or(rules.NotBlank(endpoint))).Optional(endpoint), outcomes{
		``:                            "",
		`'host': '', 'endpoint': 'e'`: "",
		`'endpoint': ''`:              "value host: 'host' is not blank || 'endpoint' is not blank",
	})
	expect(t, rules.New().
		Optional(host, rules.NotBlank(host).Or(rules.GreaterOrEqual(port, 1).And(rules.LessOrEqual(port, 65535)))).
		Optional(port),
		outcomes{
			`'host': 'h', 'port': 0`: "",
			`'host': '', 'port': 1`:  "",
			`'host': '', 'port': 0`:  "value host: 'host' is not blank || ('port' >= 1 && 'port' <= 65535)",
		})
	expect(t, rules.New().Optional(batchSize, rules.GreaterOrEqual(batchSize, 1).And(rules.LessOrEqual(batchSize, 10000))), outcomes{
		``:                "",
		`'batch_size': 1`: "",
		`'batch_size': 0`: "value batch_size: 'batch_size' >= 1 && 'batch_size' <= 10000",
	})
	expect(t, rules.New().Optional(startTS, endTS, rules.LessThanField(startTS, endTS)), outcomes{
		`'start_ts': 2`:              "",
		`'end_ts': -1`:               "",
		`'start_ts': 2, 'end_ts': 1`: "value start_ts: 'start_ts' < 'end_ts'",
	})
}

func TestExtensionExamples(t *testing.T) {
	apiKey := options.String("api_key_encoded").Secret()
	const encoded = "must be Base64-encoded 'id:api_key'"
	expect(t, rules.New().Optional(apiKey, rules.Extension(apiKey, encoded, func(_ options.Config, v string) error {
		if decoded, err := base64.StdEncoding.DecodeString(v); err != nil || !strings.Contains(string(decoded), ":") {
			return errors.New(encoded)
		}
		return nil
	})), outcomes{
		``:                          "",
		`'api_key_encoded': 'YTpi'`: "",
		`'api_key_encoded': 'YWJj'`: "value api_key_encoded: 'api_key_encoded' " + encoded,
	})

	tableConfigs := options.ListOf[map[string]options.Value]("table_configs")
	named := rules.Extension(tableConfigs, "needs unique table names", func(_ options.Config, entries []map[string]options.Value) error {
		seen := map[string]bool{"": true}
		for i, entry := range entries {
			name := entry["table_name"].Text()
			if seen[name] {
				return fmt.Errorf("see entry %d", i+1)
			}
			seen[name] = true
		}
		return nil
	})
	expect(t, rules.New().Exclusive(tableConfigs, options.Map("schema")).Optional(tableConfigs, named), outcomes{
		`'schema': {}`: "",
		`'table_configs': [{'table_name': 'a'}, {'table_name': 'b', 'n': 1}]`: "",
		`'table_configs': [{'table_name': 'a'}, {'table_name': 'a'}]`:         "value table_configs: 'table_configs' needs unique table names: see entry 2",
	})
}
