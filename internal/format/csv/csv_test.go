package csv

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/internal/format"
	"github.com/stsql/stsql/typemap"
)

// textTable returns a table in which every column holds the values. "NULL" stands for NULL.
func textTable(names, values []string) (typemap.Schema, arrow.RecordBatch) {
	var schema typemap.Schema
	for _, name := range names {
		schema.Columns = append(schema.Columns, typemap.Column{Name: name, Type: typemap.Of(typemap.String)})
	}
	rows := column.NewBatch(memory.DefaultAllocator, schema)
	for _, builder := range rows.Columns {
		for _, value := range values {
			if value == "NULL" {
				builder.AppendNull()
			} else {
				builder.AppendBytes([]byte(value))
			}
		}
	}
	return schema, rows.Finish(len(values))
}

func TestEncoderQuotesOnlyWhatItMust(t *testing.T) {
	schema, batch := textTable([]string{"a;b"}, []string{"NULL", "", " x;y ", `a"\`, "a,b", `\N`})
	defer batch.Release()
	for want, dialect := range map[string]Dialect{
		`"a;b"||""| x;y |"a""\"|"a,b"|\N|`:  Default(),
		`\N|""|" x;y "|"a\"\\"|"a,b"|"\\N"|`: {Delimiter: ';', Quote: '"', Escape: '\\', Null: `\N`},
	} {
		encoder := NewEncoder(schema, nil, dialect)
		assert.Equal(t, want, strings.ReplaceAll(string(encoder.AppendRows(encoder.AppendHeader(nil), batch)), "\n", "|"))
	}
}

func TestWhatIsWrittenReadsBackWithNoDelimiterGiven(t *testing.T) {
	values := []string{"NULL", "", "\ufeffx", "a;b", "a|b\tc", `"`, `\`, `\"`, `\N`, "\r", "a\r\nb", " ", ",", "NULL"}
	dialects := []Dialect{Default(), {Quote: '"'}, {Quote: '\'', Escape: '\\', Header: true, Null: `\N`}, {Delimiter: ';', Quote: '"'}}
	for _, names := range [][]string{{"a;b"}, {" a", "b|c", `"`}} {
		for _, dialect := range dialects {
			for first := range values {
				schema, want := textTable(names, values[first:])
				encoder := NewEncoder(schema, nil, dialect)
				text := encoder.AppendRows(encoder.AppendHeader(nil), want)

				detecting := dialect
				detecting.Delimiter = 0
				in := format.NewInput("a.csv", bytes.NewReader(text), 100)
				records, err := Open(in, detecting)
				require.NoError(t, err, "%q", text)
				batches, err := format.NewBatches(memory.DefaultAllocator, nil, in, records, format.Table{Schema: schema}, []int{0, 1, 2}[:len(names)])
				require.NoError(t, err, "%q", text)
				got, err := batches.Next(100)
				require.NoError(t, err, "%q", text)
				require.True(t, array.RecordEqual(want, got), "%q", text)
				_, err = batches.Next(100)
				require.ErrorIs(t, err, io.EOF)
			}
		}
	}
}

func TestReadHeader(t *testing.T) {
	head, err := ReadHeader(strings.NewReader("\ufeffid;\"a\nb\"\r\n1;2\r\n"), Default())
	require.NoError(t, err)
	assert.Equal(t, []string{"id", "a\nb"}, head.Names)
	assert.EqualValues(t, ';', head.Dialect.Delimiter)

	head, err = ReadHeader(strings.NewReader(""), Default())
	require.NoError(t, err)
	assert.Empty(t, head.Names)
}

func BenchmarkEncoder(b *testing.B) {
	schema, batch := textTable([]string{"a", "b", "c"}, strings.Split(strings.Repeat("plain words|NULL|with, comma|", 1000), "|"))
	encoder := NewEncoder(schema, nil, Default())
	text := encoder.AppendRows(nil, batch)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		text = encoder.AppendRows(text[:0], batch)
	}
}
