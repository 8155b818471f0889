package options_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/options"
)

func TestValueSQL(t *testing.T) {
	v := literal(t, `{"z'": ["a'b", 1.50, true, null], "a": {}, "v": "${x}"}`)
	assert.Equal(t, `{'z''': ['a''b', 1.50, true, NULL], 'a': {}, 'v': '$${x}'}`, v.SQL())
	assert.Equal(t, `'1); DROP'`, options.NumberValue("1); DROP").SQL())
}

func TestValueJSON(t *testing.T) {
	const text = `{"z":[12345678901234567890.10,"é\n",false,null],"a":{},"z":[]}`
	var v options.Value
	require.NoError(t, json.Unmarshal([]byte(text), &v))
	data, err := json.Marshal(v)
	require.NoError(t, err)
	assert.Equal(t, text, string(data))

	data, err = json.Marshal(options.NumberValue("007"))
	require.NoError(t, err)
	assert.Equal(t, `"007"`, string(data))

	_, err = json.Marshal(options.StringValue("\xff"))
	require.ErrorContains(t, err, "UTF-8")
	for _, bad := range []string{"", "[1,]", "[1}", `{"a"}`, "{1: 2}", "1 2", "]", "\"\xff\""} {
		assert.Error(t, v.UnmarshalJSON([]byte(bad)), bad)
	}
}

func TestValuesAndConfigsAreImmutable(t *testing.T) {
	entries := []options.Entry{{Key: "a", Value: options.BoolValue(true)}}
	items := []options.Value{options.BoolValue(true)}
	mapping, list, cfg := options.MapValue(entries...), options.ListValue(items...), options.NewConfig(entries...)
	entries[0], mapping.Entries()[0], cfg.Entries()[0] = options.Entry{}, options.Entry{}, options.Entry{}
	items[0], list.Items()[0] = options.Value{}, options.Value{}
	cfg.With(options.Entry{Key: "a"})
	cfg.Without("a")

	assert.Equal(t, "[{'a': true}, [true], {'a': true}]", options.ListValue(mapping, list, options.MapValue(cfg.Entries()...)).SQL())
}

func TestConfigPaths(t *testing.T) {
	cfg := options.NewConfig(literal(t, `{"a": {"b": 1, "c": {"d": 2}, "e.f": 3}, "a.b": 4, "z": 5}`).Entries()...)
	for key, want := range map[string]string{"a.b": "4", "a.c.d": "2", "a.e.f": "3", "a.x": "", "z.a": ""} {
		value, found := cfg.Lookup(key)
		assert.Equal(t, want, value.Text(), key)
		assert.Equal(t, want != "", found, key)
	}
	changed := cfg.Without("a.c.d").With(options.Entry{Key: "a.b", Value: options.NumberValue("9")}).With(options.Entry{Key: "n"})
	assert.Equal(t, "{'a': {'e.f': 3}, 'a.b': 9, 'z': 5, 'n': NULL}", options.MapValue(changed.Entries()...).SQL())
}

func TestConfigNeverPrintsValues(t *testing.T) {
	cfg := options.NewConfig(options.Entry{Key: "password", Value: options.StringValue("marker")})
	type holder struct{ Shown, hidden options.Config }
	var out bytes.Buffer
	for _, subject := range []any{cfg, &cfg, holder{cfg, cfg}, &holder{cfg, cfg}, []options.Config{cfg}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
			fmt.Fprintf(&out, verb, subject)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("open", "cfg", subject)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("open", "cfg", subject)
	}
	assert.Contains(t, out.String(), "Config(password)")
	assert.NotContains(t, out.String(), "marker")
}

// stable checks that whatever an option accepts prints as a literal that gives the same value again.
func stable[T any](t *testing.T, option options.Option[T], v options.Value) {
	value, err := option.Convert(v)
	if err != nil {
		return
	}
	printed, err := option.Literal(value)
	require.NoError(t, err)
	again, err := option.Convert(printed)
	require.NoError(t, err, "%s %s", option.TypeName(), printed.SQL())
	require.Equal(t, value, again)
}

func FuzzOptionValue(f *testing.F) {
	for _, seed := range []string{
		"", "1", "-0.5e3", "1e999999999", "007", "TRUE", "1h30m", "1.5µs", "64MiB", "a, b", "[1, [2]]", `"it's"`, "\xff",
		`{"name": "t", "keys": "a,b", "wait": "1s", "extra": {"a": null}}`, strings.Repeat("[", 65), `["[\"[]\"]"]`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		values := []options.Value{options.StringValue(text), options.NumberValue(text)}
		var parsed, again options.Value
		if parsed.UnmarshalJSON([]byte(text)) == nil {
			require.True(t, json.Valid([]byte(text)))
			data, err := json.Marshal(parsed)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(data, &again))
			require.Equal(t, parsed, again)
			values = append(values, parsed)
		}
		for _, v := range values {
			stable(t, options.String("k"), v)
			stable(t, options.Bool("k"), v)
			stable(t, options.Int("k"), v)
			stable(t, options.Long("k"), v)
			stable(t, options.Float("k"), v)
			stable(t, options.Double("k"), v)
			stable(t, options.Duration("k"), v)
			stable(t, options.Size("k"), v)
			stable(t, options.Enum[mode]("k", "a", "true"), v)
			stable(t, options.List("k"), v)
			stable(t, options.Map("k"), v)
			stable(t, options.Struct[tree]("k"), v)
			stable(t, options.ListOf[table]("k"), v)
		}
	})
}
