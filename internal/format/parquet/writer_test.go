package parquet

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/internal/fixture"
	"github.com/stsql/stsql/internal/format"
	"github.com/stsql/stsql/typemap"
)

func TestEveryTypeRoundTrips(t *testing.T) {
	table := fixture.Repeat(3000, fixture.Columns()...)
	table.Schema.PrimaryKey = []string{table.Schema.Columns[0].Name}
	table.Schema.Columns[0].Native = typemap.Native{System: "postgres", Name: "bigserial"}
	for compression := range codecIDs {
		file := encode(t, table, compression)
		assert.Equal(t, table.Schema, inspect(t, file).Schema, compression)
		assert.Equal(t, table.Rows, decode(t, file), compression)
	}
}

func TestRequiredColumnsRoundTrip(t *testing.T) {
	columns := slices.DeleteFunc(fixture.Columns(), func(c fixture.Column) bool { return c.Type.Kind == typemap.Null })
	for i := range columns {
		columns[i].NotNull, columns[i].Values = true, columns[i].Values[:len(columns[i].Values)-1]
	}
	table := fixture.Repeat(100, columns...)
	file := encode(t, table, Snappy)
	assert.Equal(t, table.Rows, decode(t, file))
	root := inspect(t, file).meta.Schema.Root()
	for i := 1; i < root.NumFields(); i++ {
		assert.Equal(t, pq.Repetitions.Required, root.Field(i).RepetitionType())
	}
}

func TestNoRowsKeepTheSchema(t *testing.T) {
	table := fixture.Repeat(0, fixture.Columns()...)
	file := encode(t, table, Snappy)
	assert.Equal(t, table.Schema, inspect(t, file).Schema)
	assert.Empty(t, decode(t, file))
}

// randomColumn nests an edge column up to depth times, and returns a maker of its values as JSON.
func randomColumn(random *rand.Rand, depth int) (typemap.Type, func() string) {
	var t typemap.Type
	var value func() string
	some := func(each func(int) string) string {
		parts := make([]string, random.IntN(4)*random.IntN(3))
		for i := range parts {
			parts[i] = each(i)
		}
		return strings.Join(parts, ",")
	}
	switch kind := random.IntN(3); {
	case depth == 0:
		t, value = randomLeaf(random)
	case kind == 0:
		element, next := randomColumn(random, depth-1)
		t, value = typemap.ArrayOf(element), func() string { return "[" + some(func(int) string { return next() }) + "]" }
	case kind == 1:
		element, next := randomColumn(random, depth-1)
		t = typemap.MapOf(typemap.Of(typemap.String), element)
		value = func() string {
			return "{" + some(func(i int) string { return fmt.Sprintf(`"%d":%s`, i, next()) }) + "}"
		}
	default:
		a, nextA := randomColumn(random, depth-1)
		b, nextB := randomColumn(random, random.IntN(depth))
		t = typemap.RowOf(typemap.Column{Name: "a", Type: a}, typemap.Column{Name: "b", Type: b})
		value = func() string { return `{"a":` + nextA() + `,"b":` + nextB() + "}" }
	}
	nulls := []float64{0, 0.01, 0.3, 0.9}[random.IntN(4)]
	return t, func() string {
		if random.Float64() < nulls {
			return "null"
		}
		return value()
	}
}

func randomLeaf(random *rand.Rand) (typemap.Type, func() string) {
	spread := 1 << random.IntN(24)
	leaves := []struct {
		kind  typemap.Kind
		value func() string
	}{
		{typemap.Null, func() string { return "null" }},
		{typemap.Boolean, func() string { return strconv.FormatBool(random.IntN(spread) == 0) }},
		{typemap.Int32, func() string { return strconv.Itoa(random.IntN(spread)) }},
		{typemap.String, func() string {
			return strconv.Quote(strconv.Itoa(random.IntN(spread)) + "\u00e9....."[:random.IntN(2)*7])
		}},
		{typemap.Interval, func() string { return fmt.Sprintf(`"%d days"`, 2+random.IntN(spread)) }},
	}
	leaf := leaves[random.IntN(len(leaves))]
	return typemap.Of(leaf.kind), leaf.value
}

func randomTable(random *rand.Rand, rows int) fixture.Table {
	nested, value := randomColumn(random, 1+random.IntN(4))
	values := make([]string, rows)
	for i := range values {
		if values[i] = value(); values[i] == "null" {
			values[i] = fixture.Null
		}
	}
	return fixture.Repeat(rows, fixture.Column{Column: typemap.Column{Name: "v", Type: nested}, Values: values})
}

func TestRandomNestingSurvivesAnyCutIntoParts(t *testing.T) {
	for seed := range uint64(80) {
		random := rand.New(rand.NewPCG(seed, 0))
		table := randomTable(random, 1+random.IntN(4000))
		var parts [][]byte
		for start := 0; start < len(table.Rows); {
			end := start + random.IntN(len(table.Rows)-start+1)
			parts, start = append(parts, encode(t, table.Slice(start, end), Snappy)), end
		}
		require.Equal(t, table.Rows, decode(t, joined(t, parts...)), "seed %d: %s", seed, table.Schema.Columns[1].Type)
	}
}

func TestTheDeepestTypeRoundTrips(t *testing.T) {
	depth := typemap.MaxDepth
	table := fixture.Repeat(2, columnOf(t, "v", "INTERVAL"+strings.Repeat("[]", depth),
		strings.Repeat("[", depth)+`"1 day",null`+strings.Repeat("]", depth), "[[]]"))
	assert.Equal(t, table.Rows, decode(t, encode(t, table, Snappy)))
}

func TestJoinRefusesOtherColumns(t *testing.T) {
	var joiner Joiner
	for i, typeName := range []string{"INTEGER", "DATE"} {
		part := encode(t, fixture.Repeat(0, columnOf(t, "v", typeName)), Snappy)
		_, _, err := joiner.Add(bytes.NewReader(part), int64(len(part)))
		assert.Equal(t, i == 1, err != nil)
	}
}

// changing has columns whose dictionaries fill, overflow and stop paying within a row group.
func changing(t require.TestingT) fixture.Table {
	const rows = groupRows + 20_000
	random := rand.New(rand.NewPCG(1, 1))
	fill := func(value func(i int) string) []string {
		values := make([]string, rows)
		for i := range values {
			values[i] = value(i)
		}
		return values
	}
	return fixture.Repeat(rows,
		columnOf(t, "few", "INTEGER", fill(func(int) string { return strconv.Itoa(random.IntN(3000) - 1500) })...),
		columnOf(t, "runs", "BIGINT", fill(func(i int) string { return strconv.Itoa(i / 21) })...),
		columnOf(t, "late", "VARCHAR", fill(func(i int) string { return "text " + strconv.Itoa(max(i, 60_000)) })...),
		columnOf(t, "sparse", "DOUBLE", fill(func(i int) string { return []string{fixture.Null, "-1.5"}[i/140_000] })...),
	)
}

func TestDictionariesAreKeptWhereTheyPay(t *testing.T) {
	table := changing(t)
	file := encode(t, table, Snappy)
	assert.Equal(t, table.Rows, decode(t, file))
	assert.Equal(t, file, encode(t, table, Snappy), "the same rows give the same bytes")

	var encodings []string
	for _, group := range inspect(t, file).meta.RowGroups {
		for _, chunk := range group.Columns {
			var used []string
			for _, count := range chunk.MetaData.EncodingStats {
				if count.PageType == dataPage {
					used = append(used, count.Encoding.String()[:3])
				}
			}
			encodings = append(encodings, strings.Join(used, "+"))
		}
	}
	assert.Equal(t, []string{"PLA+RLE", "RLE", "RLE", "PLA+RLE", "PLA", "PLA", "RLE", "RLE", "PLA", "RLE"}, encodings)
}

func TestBadValuesAreNamed(t *testing.T) {
	required := columnOf(t, "v", "INTEGER", "1", "2", fixture.Null)
	required.NotNull = true
	table := fixture.Repeat(3, required)
	batch, err := table.SlicedBatch(memory.DefaultAllocator)
	require.NoError(t, err)
	bad := writeError(t, table.Schema, batch)
	assert.Equal(t, []any{"v", 2, "NULL"}, []any{bad.Column, bad.Row, bad.Value})

	for _, digits := range []int{4, 18, 20} {
		schema := typemap.Schema{Columns: []typemap.Column{{Name: "v", Type: typemap.ArrayOf(typemap.DecimalOf(digits, 0))}}}
		rows := column.NewBatch(memory.DefaultAllocator, schema)
		for _, value := range []decimal128.Num{decimal128.FromI64(1), decimal128.GetScaleMultiplier(digits).Negate()} {
			column.Append(rows.Columns[0].Child(0), decimal128.FromI64(0))
			column.Append(rows.Columns[0].Child(0), value)
			rows.Columns[0].EndNested()
		}
		bad = writeError(t, schema, rows.Finish(2))
		assert.Equal(t, []any{"v", 1, "-1" + strings.Repeat("0", digits)}, []any{bad.Column, bad.Row, bad.Value})
	}
}

func writeError(t *testing.T, schema typemap.Schema, batch arrow.RecordBatch) *typemap.ValueError {
	defer batch.Release()
	w, err := NewWriter(io.Discard, schema, Snappy)
	require.NoError(t, err)
	var bad *typemap.ValueError
	require.ErrorAs(t, w.Write(batch), &bad)
	return bad
}

func TestUnwritableSchemasAreRefused(t *testing.T) {
	assert.ErrorContains(t, Check(typemap.Schema{}), "at least one column")
	assert.ErrorContains(t, Check(typemap.Schema{Columns: []typemap.Column{{Name: "v", Type: typemap.RowOf()}}}), `column "v"`)

	batch, err := fixture.Repeat(1, columnOf(t, "v", "INTEGER", "1")).Batch(memory.DefaultAllocator)
	require.NoError(t, err)
	w, err := NewWriter(io.Discard, fixture.Repeat(0, columnOf(t, "v", "BIGINT")).Schema, Snappy)
	require.NoError(t, err)
	assert.ErrorContains(t, w.Write(batch), `column "v" is BIGINT`)
}

// noise returns a batch of random bytes, of the given size a value.
func noise(columns, rows, size int) (typemap.Schema, arrow.RecordBatch) {
	var schema typemap.Schema
	for i := range columns {
		schema.Columns = append(schema.Columns, typemap.Column{Name: "c" + strconv.Itoa(i), Type: typemap.Of(typemap.Bytes)})
	}
	batch, random, value := column.NewBatch(memory.DefaultAllocator, schema), rand.NewChaCha8([32]byte{}), make([]byte, size)
	for _, builder := range batch.Columns {
		for range rows {
			_, _ = random.Read(value)
			builder.AppendBytes(value)
		}
	}
	return schema, batch.Finish(rows)
}

func heapInUse() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestWriterMemoryIsBounded(t *testing.T) {
	for _, shape := range []struct{ columns, rows, size int }{{200, 20_000, 8}, {2, 200, 100_000}} {
		schema, batch := noise(shape.columns, shape.rows, shape.size)
		before, peak := heapInUse(), 0
		w, err := NewWriter(io.Discard, schema, format.None)
		require.NoError(t, err)
		for step := int64(0); step < 40; step++ {
			start := step % 20 * batch.NumRows() / 20
			require.NoError(t, w.Write(batch.NewSlice(start, start+batch.NumRows()/20)))
			peak = max(peak, heapInUse()-before)
		}
		assert.Less(t, peak, 32<<20, shape)
		require.NoError(t, w.Close())
		runtime.KeepAlive(batch)
	}
}
