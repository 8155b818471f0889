package convert_test

import (
	"os"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/internal/fixture"
	"github.com/stsql/stsql/typemap"
	"github.com/stsql/stsql/typemap/convert"
)

func declare(t testing.TB, name, text string) typemap.Column {
	text, notNull := strings.CutSuffix(text, " NOT NULL")
	logical, err := typemap.Parse(text)
	require.NoError(t, err)
	return typemap.Column{Name: name, Type: logical, NotNull: notNull}
}

// apply converts a sliced array of these values, and checks the result's form and that nothing leaks.
func apply(t testing.TB, converter *convert.Converter, from, to typemap.Type, texts ...string) ([]string, error) {
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer mem.AssertSize(t, 0)
	values, err := fixture.Array(mem, from, texts...)
	require.NoError(t, err)
	defer values.Release()
	converted, err := converter.Apply(mem, values)
	if err != nil {
		require.Equal(t, convert.Checked, converter.Fidelity(), "%s to %s: %v", from, to, err)
		return nil, err
	}
	defer converted.Release()
	require.True(t, arrow.TypeEqual(to.Arrow(), converted.DataType()), "%s to %s", from, to)
	return fixture.ArrayText(to, converted), nil
}

func TestCases(t *testing.T) {
	text, err := os.ReadFile("testdata/convert.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			t.Run(line, func(t *testing.T) { runCase(t, append(strings.Split(line, " | "), "UTC", "UTC")) })
		}
	}
}

func runCase(t *testing.T, c []string) {
	from, to := declare(t, "v", c[0]), declare(t, "target", c[1])
	zone, err := time.LoadLocation(c[5])
	require.NoError(t, err)
	converter, err := convert.New(from, to, zone)
	if c[2] == "impossible" {
		require.ErrorContains(t, err, c[3])
		return
	}
	require.NoError(t, err)
	assert.Equal(t, c[2], converter.Fidelity().String())

	texts := []string{fixture.Null, strings.Replace(c[3], "NULL", fixture.Null, 1)}
	if to.NotNull {
		texts = texts[1:]
	}
	got, err := apply(t, converter, from.Type, to.Type, texts...)
	if message, fails := strings.CutPrefix(c[4], "! "); fails {
		var refusal *typemap.ValueError
		require.ErrorAs(t, err, &refusal)
		assert.ErrorContains(t, err, message)
		assert.Equal(t, len(texts)-1, refusal.Row)
		assert.Equal(t, "target", refusal.Column)
		return
	}
	require.NoError(t, err)
	texts[len(texts)-1] = strings.Replace(c[4], "NULL", fixture.Null, 1)
	assert.Equal(t, texts, got)
}

// TestEveryPair also checks, within apply, that no Exact conversion fails.
func TestEveryPair(t *testing.T) {
	for _, from := range fixture.Columns() {
		for _, to := range fixture.Columns() {
			converter, err := convert.New(from.Column, to.Column, nil)
			if err != nil {
				require.ErrorContains(t, err, "CAST(")
				continue
			}
			var passed, results []string
			for _, value := range from.Values {
				if got, err := apply(t, converter, from.Type, to.Type, value); err == nil {
					passed, results = append(passed, value), append(results, got[0])
				}
			}
			together, err := apply(t, converter, from.Type, to.Type, passed...)
			require.NoError(t, err)
			require.Equal(t, results, together, "%s to %s", from.Type, to.Type)
			if from.Type.Equal(to.Type) || to.Name == "c_string" {
				require.Equal(t, from.Values, results)
			}
		}
	}
}

func TestSameFormIsNotCopied(t *testing.T) {
	for _, c := range [][3]string{
		{"VARCHAR", "VARCHAR(5) NOT NULL", "abc"}, {"VARCHAR", "JSON", "{}"}, {"NUMERIC", "VARCHAR", "1"},
		{"TIMESTAMP", "TIMESTAMP(0)", "2024-01-31"}, {"STRUCT(a VARCHAR[])", "STRUCT(a VARCHAR(1)[])", `{"a":["x"]}`},
	} {
		from := declare(t, "v", c[0])
		converter, err := convert.New(from, declare(t, "v", c[1]), nil)
		require.NoError(t, err)
		values, err := fixture.Array(memory.DefaultAllocator, from.Type, c[2])
		require.NoError(t, err)
		converted, err := converter.Apply(memory.DefaultAllocator, values)
		require.NoError(t, err)
		assert.Same(t, values, converted, c)
	}
}

func TestWhatLiesUnderANullIsIgnored(t *testing.T) {
	from, to := declare(t, "v", "STRUCT(a BIGINT)[]"), declare(t, "v", "STRUCT(a TINYINT)[]")
	lists := column.New(memory.DefaultAllocator, from.Type)
	for range 2 {
		column.Append(lists.Child(0).Child(0), int64(1000))
		lists.Child(0).EndNested()
		lists.EndNested()
	}
	lists.SetNull(0)
	lists.Child(0).SetNull(1)
	converter, err := convert.New(from, to, nil)
	require.NoError(t, err)
	converted, err := converter.Apply(memory.DefaultAllocator, lists.Finish())
	require.NoError(t, err)
	assert.Equal(t, []string{fixture.Null, "[null]"}, fixture.ArrayText(to.Type, converted))
}

func TestNulls(t *testing.T) {
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer mem.AssertSize(t, 0)
	for _, c := range fixture.Columns() {
		nulls := convert.Nulls(mem, c.Type, 2)
		assert.True(t, arrow.TypeEqual(c.Type.Arrow(), nulls.DataType()))
		assert.Equal(t, []string{fixture.Null, fixture.Null}, fixture.ArrayText(c.Type, nulls))
		nulls.Release()
	}
}
