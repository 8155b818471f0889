package render_test

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/fixture"
	"github.com/stsql/stsql/internal/render"
	"github.com/stsql/stsql/typemap"
)

func write(t *testing.T, printer render.Printer, table fixture.Table) error {
	batch, err := table.SlicedBatch(memory.DefaultAllocator)
	require.NoError(t, err)
	defer batch.Release()
	return printer.Write(batch)
}

func printed(t *testing.T, format string, table fixture.Table) string {
	var out strings.Builder
	printer, err := render.New(format, &out, table.Schema, time.FixedZone("", 3600))
	require.NoError(t, err)
	assert.Empty(t, out.String())
	if half := len(table.Rows) / 2; len(table.Rows) > 0 {
		require.NoError(t, write(t, printer, table.Slice(0, half)))
		require.NoError(t, write(t, printer, table.Slice(half, len(table.Rows))))
	}
	require.NoError(t, printer.Close())
	return out.String()
}

func withValues(name string, kind typemap.Kind, values ...string) fixture.Column {
	return fixture.Column{Column: typemap.Column{Name: name, Type: typemap.Of(kind)}, Values: values}
}

func TestFormats(t *testing.T) {
	table := fixture.Repeat(2,
		withValues("note", typemap.String, "a,b", ""),
		withValues("at", typemap.TimestampTZ, "2024-01-31 08:00:00+00", fixture.Null))
	const first, second = `{"id":0,"note":"a,b","at":"2024-01-31 09:00:00+01"}`, `{"id":1,"note":"","at":null}`
	for format, want := range map[string][2]string{
		"csv":   {"id,note,at\n0,\"a,b\",2024-01-31 09:00:00+01\n1,\"\",\n", "id,note,at\n"},
		"json":  {"[\n" + first + ",\n" + second + "\n]\n", "[]\n"},
		"jsonl": {first + "\n" + second + "\n", ""},
		"table": {`    id | note    | at
BIGINT | VARCHAR | TIMESTAMPTZ
-------+---------+-----------------------
     0 | a,b     | 2024-01-31 09:00:00+01
     1 |         | NULL
(2 rows)
`, `    id | note    | at
BIGINT | VARCHAR | TIMESTAMPTZ
-------+---------+------------
(0 rows)
`},
	} {
		assert.Equal(t, want[0], printed(t, format, table))
		assert.Equal(t, want[1], printed(t, format, table.Slice(0, 0)))
	}
	assert.Contains(t, printed(t, "table", table.Slice(0, 1)), "(1 row)\n")
}

func TestTableShowsTextAsItIs(t *testing.T) {
	texts := withValues("a\tb", typemap.String, fixture.Null, "NULL", `"NULL"`, "x ", "1\n2", `1\n2`, "\x1b[2J", "\u202eab", "数据😀", "e\u0301")
	assert.Equal(t, `"a\tb"     |     id
VARCHAR    | BIGINT
-----------+-------
NULL       |      0
"NULL"     |      1
"\"NULL\"" |      2
"x "       |      3
"1\n2"     |      4
1\n2       |      5
"\x1b[2J"  |      6
"\u202eab" |      7
数据😀     |      8
`+"e\u0301"+`          |      9
(10 rows)
`, printed(t, "table", fixture.Repeat(10, texts).Project([]int{1, 0})))
}

func TestTableStreamsAndNeverCuts(t *testing.T) {
	table := fixture.Repeat(1001, withValues("v", typemap.String, "short"))
	long := strings.Repeat("long", 500)
	table.Rows[1000][1] = long
	var out strings.Builder
	printer, err := render.New("table", &out, table.Schema, nil)
	require.NoError(t, err)
	require.NoError(t, write(t, printer, table))
	assert.Contains(t, out.String(), "\n-------+--------\n")
	assert.Contains(t, out.String(), "\n  1000 | "+long+"\n")

	wide := printed(t, "table", table.Slice(999, 1001).Project([]int{1, 0}))
	assert.Contains(t, wide, "\n"+long+" |   1000\n")
	assert.Contains(t, wide, "\nshort"+strings.Repeat(" ", 115)+" |    999\n")
}

func TestEveryTypePrints(t *testing.T) {
	table := fixture.Repeat(40, fixture.Columns()...)
	var objects []map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(printed(t, "json", table)), &objects))
	assert.Len(t, objects, 40)
	records, err := csv.NewReader(strings.NewReader(printed(t, "csv", table))).ReadAll()
	require.NoError(t, err)
	assert.Len(t, records, 41)
	assert.Equal(t, 44, strings.Count(printed(t, "table", table), "\n"))
}

func TestErrors(t *testing.T) {
	table := fixture.Bulk(1, 2000)
	reader, closed := io.Pipe()
	require.NoError(t, reader.Close())
	for _, format := range render.Formats() {
		printer, err := render.New(format, closed, table.Schema, nil)
		require.NoError(t, err)
		assert.ErrorIs(t, write(t, printer, table), io.ErrClosedPipe, format)
	}
	_, err := render.New("xml", io.Discard, table.Schema, nil)
	assert.EqualError(t, err, `unknown format "xml"; the formats are table, csv, json, jsonl`)
}
