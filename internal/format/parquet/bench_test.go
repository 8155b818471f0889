package parquet

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/internal/fixture"
	"github.com/stsql/stsql/typemap"
)

// lineitem returns one row group with the types and spreads of TPC-H's lineitem.
func lineitem(b *testing.B) (typemap.Schema, arrow.RecordBatch) {
	random := rand.New(rand.NewPCG(1, 1))
	var columns []fixture.Column
	add := func(typeName string, value func(row int) string) {
		values := make([]string, groupRows)
		for row := range values {
			values[row] = value(row)
		}
		columns = append(columns, columnOf(b, "c"+strconv.Itoa(len(columns)), typeName, values...))
	}
	below := func(n int) func(int) string { return func(int) string { return strconv.Itoa(random.IntN(n)) } }
	oneOf := func(list string) func(int) string {
		words := strings.Split(list, ",")
		return func(int) string { return words[random.IntN(len(words))] }
	}
	for _, n := range []int{100_000, 5000, 7} {
		add("BIGINT", below(n))
	}
	for _, n := range []int{50, 10_000_000, 11, 9} {
		add("DECIMAL(15,2)", below(n))
	}
	for range 3 {
		add("INTEGER", below(2500))
	}
	for _, list := range []string{"A,N,R", "F,O", "DELIVER IN PERSON,TAKE BACK RETURN,NONE,COLLECT COD", "AIR,MAIL,RAIL,SHIP,TRUCK,FOB,REG AIR"} {
		add("VARCHAR", oneOf(list))
	}
	word := oneOf("slyly ,final ,deposits ,above ,the ,regular ,courts ,bold ,packages ,haggle ,ironic ,ideas ,carefully ,even ,pending ,wake ")
	add("VARCHAR", func(int) string { return (word(0) + word(0) + word(0) + word(0) + word(0))[random.IntN(8):] })
	table := fixture.Repeat(groupRows, columns...)
	batch, err := table.Batch(memory.DefaultAllocator)
	require.NoError(b, err)
	b.SetBytes(column.SizeOf(batch))
	return table.Schema, batch
}

func BenchmarkWrite(b *testing.B) {
	schema, batch := lineitem(b)
	for b.Loop() {
		encodeBatches(b, schema, Snappy, batch)
	}
}

func BenchmarkRead(b *testing.B) {
	schema, batch := lineitem(b)
	file := encodeBatches(b, schema, Snappy, batch)
	for b.Loop() {
		require.NoError(b, scan(file, func(typemap.Schema, arrow.RecordBatch) {}))
	}
}
