package typemap_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/fixture"
	"github.com/stsql/stsql/typemap"
)

func TestSchemaAsJSON(t *testing.T) {
	schema := fixture.Repeat(0, fixture.Columns()...).Schema
	schema.PrimaryKey = []string{"id"}
	schema.Columns[0].NotNull, schema.Columns[0].Native = true, typemap.Native{System: "postgres", Name: "int8"}
	text, err := json.Marshal(schema)
	require.NoError(t, err)
	assert.Contains(t, string(text), `"Type":"DECIMAL(38,10)"`)
	var decoded typemap.Schema
	require.NoError(t, json.Unmarshal(text, &decoded))
	assert.Equal(t, schema, decoded)

	assert.ErrorContains(t, json.Unmarshal([]byte(`{"Columns":[{"Type":"GEOGRAPHY"}]}`), &decoded), "unknown type")
}

func TestIndexAndProject(t *testing.T) {
	schema := typemap.Schema{Columns: []typemap.Column{{Name: "id"}, {Name: "ab"}, {Name: "AB"}}, PrimaryKey: []string{"id", "ab"}}
	for name, want := range map[string]int{"id": 0, "ID": 0, "ab": 1, "AB": 2, "Ab": -1, "x": -1} {
		assert.Equal(t, want, schema.Index(name), name)
	}
	assert.Equal(t, []string{"ab", "id"}, schema.Project([]int{1, 0}).Names())
	assert.Equal(t, schema.PrimaryKey, schema.Project([]int{1, 0}).PrimaryKey)
	assert.Empty(t, schema.Project([]int{0, 2}).PrimaryKey)
}

func TestArrowForms(t *testing.T) {
	for name, want := range map[string]string{
		"DECIMAL(38,2)": "decimal(38, 2)", "DECIMAL(39,2)": "utf8", "JSON": "utf8", "UUID": "fixed_size_binary[16]",
		"TIME(0)": "time64[us]", "TIMESTAMP(7)": "timestamp[ns]", "TIMESTAMPTZ": "timestamp[us, tz=UTC]",
		"INTERVAL": "month_day_nano_interval", "DATE[]": "list<item: date32, nullable>",
	} {
		parsed, err := typemap.Parse(name)
		require.NoError(t, err)
		assert.Equal(t, want, parsed.Arrow().String())
	}
	schema := typemap.Schema{Columns: []typemap.Column{{Name: "a", Type: typemap.Of(typemap.Int32), NotNull: true}}}
	assert.True(t, schema.Arrow().Field(0).Nullable)
}

func TestValueError(t *testing.T) {
	err := &typemap.ValueError{Value: "a\nb", Reason: "is odd"}
	assert.EqualError(t, err, `value "a\nb" is odd`)
	err.Origin, err.Column, err.Fix = "orders.csv line 3", "note", "mend it"
	assert.EqualError(t, err, `orders.csv line 3, column "note": value "a\nb" is odd; mend it`)
	err = &typemap.ValueError{Value: strings.Repeat("数", 100), Reason: "is long"}
	assert.EqualError(t, err, `value "`+strings.Repeat("数", 26)+`"... (300 bytes) is long`)
}
