package column_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/internal/fixture"
	"github.com/stsql/stsql/internal/textual"
	"github.com/stsql/stsql/typemap"
)

// dirty hands out memory that is not zeroed, as a pool does.
type dirty struct{ memory.Allocator }

func (d dirty) Allocate(size int) []byte {
	bytes := d.Allocator.Allocate(size)
	memory.Set(bytes, 0xa5)
	return bytes
}

func checked(t *testing.T) *memory.CheckedAllocator {
	mem := memory.NewCheckedAllocator(dirty{memory.DefaultAllocator})
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	return mem
}

func TestEveryTypeAcrossReuse(t *testing.T) {
	mem := checked(t)
	for _, c := range fixture.Columns() {
		b, parse := column.New(mem, c.Type), textual.NewParser(c.Type, nil)
		for _, n := range []int{0, 1, 700, 9, 0} {
			want := make([]string, n)
			for i := range want {
				if want[i] = c.Values[(i+n)%len(c.Values)]; want[i] == fixture.Null {
					b.AppendNull()
				} else {
					require.NoError(t, parse(b, []byte(want[i])))
				}
			}
			require.Equal(t, n, b.Len())
			values := b.Finish()
			require.NoError(t, array.ValidateFull(values), c.Name)
			assert.Equal(t, want, fixture.ArrayText(c.Type, values), c.Name)
			assert.Equal(t, strings.Count(strings.Join(want, ""), fixture.Null), values.NullN(), c.Name)
			values.Release()
		}
	}
}

func TestArraysEqualArrowsOwn(t *testing.T) {
	mem := checked(t)
	for _, c := range [][]string{
		{"BOOLEAN", `[true, null, false]`, "true", fixture.Null, "false"},
		{"DECIMAL(20,2)", `["-1.50", null]`, "-1.5", fixture.Null},
		{"VARCHAR[]", `[["a", null, ""], null, []]`, `["a",null,""]`, fixture.Null, `[]`},
		{"STRUCT(a INT, b INT[])", `[null, {"a": 1, "b": [2]}]`, fixture.Null, `{"a":1,"b":[2]}`},
		{"MAP(VARCHAR, INT)", `[[{"key": "k", "value": null}], null, []]`, `{"k":null}`, fixture.Null, `{}`},
	} {
		logical, err := typemap.Parse(c[0])
		require.NoError(t, err)
		want, _, err := array.FromJSON(memory.DefaultAllocator, logical.Arrow(), strings.NewReader(c[1]))
		require.NoError(t, err)
		got, err := fixture.Array(mem, logical, c[2:]...)
		require.NoError(t, err)
		assert.True(t, array.Equal(want, got), "%s is not %s", got, want)
		got.Release()
	}
}

func TestExtendSetNullAndSlices(t *testing.T) {
	b := column.New(checked(t), typemap.Of(typemap.Int16))
	copy(column.Extend[int16](b, 3), []int16{1, 2, 3})
	copy(b.ExtendBytes(1), []byte{0xff, 0xff})
	b.SetNull(0)
	assert.Equal(t, 8, b.Size())
	values := b.Finish()
	defer values.Release()
	assert.Equal(t, "[(null) 2 3 -1]", values.String())

	slice := array.NewSlice(values, 1, 3)
	defer slice.Release()
	assert.Equal(t, []int16{2, 3}, column.Values[int16](slice))
}

func TestStringsOfASlice(t *testing.T) {
	values, err := fixture.Array(checked(t), typemap.Of(typemap.String), "ab", "", "c")
	require.NoError(t, err)
	defer values.Release()
	offsets, bytes := column.Strings(values)
	require.Len(t, offsets, 4)
	assert.Equal(t, "abc", string(bytes[offsets[0]:offsets[3]]))
}

func TestBatch(t *testing.T) {
	mem := checked(t)
	schema := fixture.Bulk(1, 0).Schema.Project([]int{0, 4})
	batch := column.NewBatch(mem, schema)
	fill := func() {
		column.Append(batch.Columns[0], int64(7))
		batch.Columns[1].AppendBytes([]byte("abc"))
	}
	batch.Columns[1].AppendNull()
	fill()
	batch.Release()
	assert.Zero(t, mem.CurrentAlloc())

	fill()
	assert.Equal(t, arrow.Int64SizeBytes+2*arrow.Int32SizeBytes+len("abc"), batch.Size())
	size := batch.Size()
	record := batch.Finish(1)
	defer record.Release()
	assert.Equal(t, [][]string{{"7", "abc"}}, fixture.Text(schema, record))
	assert.GreaterOrEqual(t, column.SizeOf(record), int64(size))

	bare := column.NewBatch(mem, typemap.Schema{}).Finish(5)
	defer bare.Release()
	assert.EqualValues(t, 5, bare.NumRows())
}
