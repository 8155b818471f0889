package options_test

import (
	"math"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/options"
)

type mode string

type limits struct {
	Wait time.Duration `json:"wait"`
}

type table struct {
	limits
	Name    string        `json:"name"`
	Splits  *uint8        `json:"splits,omitempty"`
	Keys    []string      `json:"keys"`
	Address netip.Addr    `json:"address"`
	Extra   options.Value `json:"extra"`
	Ignored func()        `json:"-"`
}

type tree []tree

func literal(t testing.TB, text string) options.Value {
	t.Helper()
	var v options.Value
	require.NoError(t, v.UnmarshalJSON([]byte(text)), text)
	return v
}

// converts checks literals, written as JSON, that convert and that are refused.
func converts[T any](t *testing.T, option options.Option[T], good map[string]T, bad map[string]string) {
	t.Helper()
	require.NoError(t, option.Err())
	for text, want := range good {
		got, set := option.Lookup(options.NewConfig(options.Entry{Key: option.Key(), Value: literal(t, text)}))
		assert.True(t, set, "%s %s", option.TypeName(), text)
		assert.Equal(t, want, got, "%s %s", option.TypeName(), text)
	}
	for text, want := range bad {
		assert.ErrorContains(t, option.Check(literal(t, text)), want, "%s %s", option.TypeName(), text)
	}
}

func TestScalars(t *testing.T) {
	converts(t, options.String("k"),
		map[string]string{`""`: "", `" a "`: " a ", `1.50`: "1.50", `true`: "true", `{"b": [1, "<"], "a": null}`: `{"b":[1,"<"],"a":null}`}, nil)
	converts(t, options.Bool("k"),
		map[string]bool{`true`: true, `"TRUE"`: true, `"False"`: false},
		map[string]string{`"yes"`: "true or false", `1`: "true or false", `[true]`: "true or false"})
	converts(t, options.Int("k"),
		map[string]int{`4`: 4, `" -4"`: -4, `"010"`: 10, `2.0`: 2, `1e6`: 1e6, `2147483647`: math.MaxInt32, `-2147483648`: math.MinInt32},
		map[string]string{
			`1.5`: "whole number", `"0x10"`: "whole number", `"4/2"`: "whole number", `""`: "whole number", `"1KB"`: "whole number",
			`true`: "whole number", `1e999999999`: "whole number", `2147483648`: "from -2147483648 to 2147483647",
		})
	converts(t, options.Long("k"),
		map[string]int64{`9007199254740993`: 9007199254740993, `9007199254740993.0`: 9007199254740993, `"-9223372036854775808"`: math.MinInt64},
		map[string]string{`9223372036854775808`: "to 9223372036854775807", `1.0000000000000000001`: "whole number"})
	converts(t, options.Float("k"),
		map[string]float32{`0.1`: 0.1, `"2"`: 2},
		map[string]string{`1e39`: "range of a float", `1e-50`: "range of a float"})
	converts(t, options.Double("k"),
		map[string]float64{`1e39`: 1e39, `".5"`: 0.5, `0e-999`: 0},
		map[string]string{`"NaN"`: "a number", `"inf"`: "a number", `"1,5"`: "a number", `1e999`: "range of a double"})
}

func TestUnits(t *testing.T) {
	converts(t, options.Duration("k"),
		map[string]time.Duration{
			`"30s"`: 30 * time.Second, `"1h 30m"`: 90 * time.Minute, `"1.5d"`: 36 * time.Hour, `"5 ms"`: 5 * time.Millisecond, `0`: 0,
		},
		map[string]string{`30`: "with a unit", `"-1s"`: "with a unit", `"1M"`: "with a unit", `""`: "with a unit", `"0.5ns"`: "whole", `"999999d"`: "292 years"})
	converts(t, options.Size("k"),
		map[string]int64{`"64MiB"`: 64 << 20, `"1GB"`: 1e9, `"1.5 gib"`: 3 << 29, `4096`: 4096, `"0B"`: 0, `"9007199254740993B"`: 9007199254740993},
		map[string]string{`"64M"`: "a size such as", `"-1KB"`: "a size such as", `"MB"`: "a size such as", `"0.1KiB"`: "whole number of bytes", `"8192PiB"`: "under"})
}

func TestChoices(t *testing.T) {
	converts(t, options.Enum[mode]("k", "append", "upsert"),
		map[string]mode{`"append"`: "append", `"UPSERT"`: "upsert"},
		map[string]string{`"merge"`: "must be one of ['append', 'upsert']"})
	converts(t, options.Choice("k", "a", "A", "b"), map[string]string{`"A"`: "A"}, map[string]string{`"B"`: "one of"})
	converts(t, options.Choice("k", 1, 2), map[string]int{`"2"`: 2}, map[string]string{`3`: "must be one of [1, 2]"})
}

func TestListsAndMaps(t *testing.T) {
	converts(t, options.List("k"),
		map[string][]string{
			`["a,b", 1]`: {"a,b", "1"}, `"a, b"`: {"a", "b"}, `"[\"a,b\"]"`: {"a,b"}, `7`: {"7"}, `""`: {}, `[]`: {},
			`"[::1]:1,[::2]:2"`: {"[::1]:1", "[::2]:2"},
		},
		map[string]string{`["a", null]`: "item 2 must not be null", `"['a', 'b']"`: "no quotes around it"})
	converts(t, options.ListOf[int]("k"), map[string][]int{`"1, 2"`: {1, 2}}, map[string]string{`[1, 2.5]`: "item 2 must be a whole number"})
	converts(t, options.Map("k"),
		map[string]map[string]string{`{"a.b": 1, "c": [2], "d": null}`: {"a.b": "1", "c": "[2]"}, `"{\"a\": \"b\"}"`: {"a": "b"}, `{}`: {}},
		map[string]string{`"a=b"`: "must be a map", `"{} x"`: "must be a map", `[]`: "must be a map", `{"a": 1, "a": 2}`: "has the key 'a' twice"})
}

func TestStructs(t *testing.T) {
	full := table{
		limits: limits{time.Second}, Name: "t", Splits: new(uint8(4)), Keys: []string{"a", "b"},
		Address: netip.MustParseAddr("::1"), Extra: literal(t, "[1]"),
	}
	converts(t, options.Struct[table]("k"),
		map[string]table{`{"wait": "1s", "name": "t", "splits": "4", "keys": "a,b", "address": "::1", "extra": [1]}`: full},
		map[string]string{
			`{"nname": "t"}`:   "has the unknown field 'nname'; did you mean 'name'?",
			`{"splits": 256}`:  "field 'splits' must be a whole number from 0 to 255",
			`{"address": "x"}`: "field 'address' must be a valid Addr",
		})
	converts(t, options.ListOf[table]("k"),
		map[string][]table{`{"name": "t"}`: {{Name: "t"}}, `"{\"name\": \"t\", \"keys\": []}"`: {{Name: "t", Keys: []string{}}}},
		map[string]string{`[{}, {"wait": 1}]`: "item 2 field 'wait' must be a duration"})
	assert.Equal(t, full, options.Struct[table]("k").Default(full).Get(options.Config{}))
}

func TestDeepValuesAreRefused(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	deepest := literal(t, nested(options.MaxDepth))
	for _, option := range []options.Declaration{options.String("k"), options.Struct[tree]("k"), options.Struct[options.Value]("k")} {
		require.NoError(t, option.Check(deepest))
		require.ErrorIs(t, option.Check(options.ListValue(deepest)), options.ErrTooDeep)
		require.ErrorIs(t, option.Check(options.MapValue(options.Entry{Key: "a", Value: options.ListValue(deepest)})), options.ErrTooDeep)
	}
	require.NoError(t, options.Struct[tree]("k").Check(options.StringValue(nested(options.MaxDepth))))
	for _, text := range []string{nested(options.MaxDepth + 1), strings.Repeat("[", 1<<20), strings.Repeat(`{"a":`, 1<<18)} {
		require.ErrorIs(t, options.List("k").Check(options.StringValue(text)), options.ErrTooDeep)
		require.ErrorIs(t, options.Map("k").Check(options.StringValue(text)), options.ErrTooDeep)
	}
}

func TestDefaultsAndFallbacks(t *testing.T) {
	port := options.Int("port").Default(5432).Fallback("old", "older")
	for text, want := range map[string]int{
		`{}`: 5432, `{"port": null}`: 5432, `{"PORT": 1}`: 5432,
		`{"older": 3}`: 3, `{"older": 3, "old": 2}`: 2, `{"old": 2, "port": 1}`: 1, `{"old": 2, "port": null}`: 2,
	} {
		got, set := port.Lookup(options.NewConfig(literal(t, text).Entries()...))
		assert.Equal(t, want, got, text)
		assert.Equal(t, want != 5432, set, text)
	}
	assert.Empty(t, options.String("k").Get(options.Config{}))
}

func TestReadersCannotChangeADefault(t *testing.T) {
	list := options.List("k").Default([]string{"a"})
	list.Get(options.Config{})[0] = "changed"
	assert.Equal(t, []string{"a"}, list.Get(options.Config{}))
}

func TestDeclaration(t *testing.T) {
	base := options.Size("buffer")
	var d options.Declaration = base.Default(64 << 20).Example(1e9).Describe("Bytes held.").Fallback("buf").Secret()
	preset, _ := d.DefaultValue()
	example, _ := d.ExampleValue()
	assert.Equal(t,
		[]string{"buffer", "size", "'64MiB'", "'1GB'", "Bytes held.", "buffer_file"},
		[]string{d.Key(), d.TypeName(), preset.SQL(), example.SQL(), d.Description(), d.FileKey()})
	assert.Equal(t, []string{"buf"}, d.FallbackKeys())
	assert.True(t, d.IsSecret())
	assert.False(t, base.IsSecret(), "chaining changes a copy")

	hour, _ := options.Duration("k").Default(time.Hour).DefaultValue()
	assert.Equal(t, "'1h'", hour.SQL())
	assert.Equal(t, "list<map<string, long>>", options.ListOf[map[string]int64]("k").TypeName())
}

func TestBadDeclarations(t *testing.T) {
	for want, d := range map[string]options.Declaration{
		"blank key":                     options.String(" "),
		"not made by a constructor":     options.Option[int]{},
		"no values to choose from":      options.Enum[mode]("k"),
		"lists the choice 'A' twice":    options.Enum[mode]("k", "a", "A"),
		"its default must be one of":    options.Choice("k", 1, 2).Default(3).Example(1),
		"its example must be a number":  options.Double("k").Example(math.NaN()),
		"its default must be a size":    options.Size("k").Default(-1),
		"unsupported type chan int":     options.ListOf[struct{ C chan int }]("k"),
		"unsupported type map[int]bool": options.Struct[map[int]bool]("k"),
	} {
		assert.ErrorContains(t, d.Err(), want)
	}
}
