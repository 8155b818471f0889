package rules_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/rules"
)

func TestMask(t *testing.T) {
	rule := rules.New().Optional(
		host, tables, props, password.Fallback("phrase"), options.String("license").Secret(),
		options.String("token_column"), options.String("auth.pin").Secret(), options.String("auth.user"), options.String("props.pin").Secret(),
	).MustBuild()
	for text, want := range map[string]string{
		`'password': 'marker', 'password': 1, 'phrase': 'marker'`:  `'password': '***', 'password': '***', 'phrase': '***'`,
		`'pasword': 'marker', 'lisence': 'marker', 'hots': 'h'`:    `'pasword': '***', 'lisence': '***', 'hots': 'h'`,
		`'password_file': '/run/pw', 'token_column': 'c'`:          `'password_file': '/run/pw', 'token_column': 'c'`,
		`'host': 'postgres://u:marker@h/db'`:                       `'host': 'postgres://u:***@h/db'`,
		`'tables': ['x://h?password=marker', 1]`:                   `'tables': ['x://h?password=***', 1]`,
		`'props': {'Authorization': 'Bearer marker', 'Accept': 1}`: `'props': {'Authorization': '***', 'Accept': 1}`,
		`'props': {'a': [{'sasl.jaas.config': 'marker'}]}`:         `'props': {'a': [{'sasl.jaas.config': '***'}]}`,
		`'props': {'pin': 'marker'}`:                               `'props': {'pin': '***'}`,
		`'props': '{\'token\': \'marker\', \'a\': 1}'`:             `'props': '{"token":"***","a":1}'`,
		`'license': '{\'id\': \'marker\'}'`:                        `'license': '***'`,
		`'auth': {'pin': 'marker', 'user': 'u'}`:                   `'auth': {'pin': '***', 'user': 'u'}`,
	} {
		cfg := config(t, text)
		assert.Equal(t, "{"+want+"}", show(rule.Mask(cfg)))
		if strings.Contains(text, "marker") {
			assert.Contains(t, rule.Secrets(cfg), "marker", text)
		} else {
			assert.Empty(t, rule.Secrets(cfg), text)
		}
	}
	assert.Equal(t, `{'props': '***'}`, show(rule.Mask(config(t, `'props': '{token: marker'`))))
}

func TestViolationsHoldNoSecret(t *testing.T) {
	pin, link := options.Int("pin").Secret(), options.String("url")
	echo := func(cfg options.Config, _ string) error { return fmt.Errorf("saw %q", password.Get(cfg)) }
	parse := func(_ options.Config, v string) error { _, err := url.Parse(v); return err }
	cause := func(cfg options.Config, v string) error { return errors.Unwrap(parse(cfg, v)) }
	expect(t, rules.New().Optional(pin, port, props, rules.NotEqual(token, "changeme"),
		rules.Extension(password, "is strong", func(_ options.Config, v string) error { return errors.New(v + " is weak") }),
		rules.Extension(host, "is known", echo),
		rules.Extension(link, "is a URL", parse),
		rules.Extension(endpoint, "is a URL", cause),
	), outcomes{
		`'pin': 'k@t/7 %zz'`:                   "value pin: 'pin' must be a whole number",
		`'pasword': 'k@t/7 %zz'`:               "unknown pasword: unknown option; did you mean 'password'?",
		`'port': 'x://u:k@t/7 %zz@h'`:          "value port: 'port' must be a whole number, but is 'x://u:***@h'",
		`'props': 'Authorization: k@t/7 %zz'`:  "value props: 'props' must be a map such as {'key': 'value'}, or a string holding a JSON object",
		`'bearer_token': 'changeme'`:           "value bearer_token: 'bearer_token' != ***",
		`'password': 'abc'`:                    "value password: 'password' is strong",
		`'password': 'k@t/7 %zz', 'host': 'h'`: "value password: 'password' is strong: *** is weak\n" + `value host: 'host' is known: saw "***"`,
		`'url': 'postgres://u:k@t/7 %zz@h/db'`: `value url: 'url' is a URL: parse "postgres://u:***@h/db": invalid URL escape "***"`,
		`'endpoint': 'x://u:k@t/7 %zz@h/db'`:   "value endpoint: 'endpoint' is a URL: invalid URL escape ***",
	})
}

func TestFileKeyCountsAsTheSecret(t *testing.T) {
	expect(t, rules.New().Required(password, rules.NotBlank(password)).Bundled(username, token), outcomes{
		`'password_file': '/absent', 'username': 'u', 'bearer_token_file': '/absent'`: "",
		`'password_file': '/absent', 'password': 'p'`:                                 "exclusive password,password_file: mutually exclusive, but multiple are set: ['password', 'password_file']",
		`'password_file': ''`:                   "value password_file: 'password_file' must be the path of a file",
		`'password': 'p', 'username_file': 'f'`: "unknown username_file: unknown option; did you mean 'username'?",
	})
}

func TestResolve(t *testing.T) {
	rule := rules.New().Required(password, rules.NotBlank(password)).Optional(host).MustBuild()
	path := filepath.Join(t.TempDir(), "secret")
	cfg := config(t, `'host': 'h', 'added_by_caller': 1`).With(options.Entry{Key: "password_file", Value: options.StringValue(path)})
	resolve := func(content string) (options.Config, error) {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return rule.Resolve(cfg)
	}

	_, err := rule.Resolve(cfg)
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorContains(t, err, "option 'password_file': cannot read '"+path+"'")

	for content, want := range map[string]string{"pw": "pw", "\tpw \n": "\tpw ", "pw\r\n": "pw", "pw\n\n": "pw\n", "pw\r": "pw\r"} {
		resolved, err := resolve(content)
		require.NoError(t, err)
		assert.Equal(t, want, password.Get(resolved))
		assert.Equal(t, "Config(host, added_by_caller, password)", resolved.String())
		assert.Equal(t, []string{want}, rule.Secrets(resolved))
	}

	_, err = resolve("\n")
	assert.Equal(t, "value password: 'password' is not blank", describe(t, err))
	_, err = resolve(strings.Repeat("x", 1<<20+1))
	require.ErrorContains(t, err, "at most 1 MiB")

	plain := config(t, `'password': 'p'`)
	resolved, err := rule.Resolve(plain)
	require.NoError(t, err)
	assert.Equal(t, plain, resolved)
}
