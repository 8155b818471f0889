package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/stsql/stsql/typemap"
)

// A decoder ends a batch once it has taken BatchBytes of input or holds BatchRows.
const (
	BatchBytes = 1 << 20
	BatchRows  = 1 << 16
)

// Batch collects the rows of one record batch.
type Batch struct {
	Columns []*Builder
	schema  *arrow.Schema
}

// NewBatch returns an empty batch with a builder for each column of schema.
func NewBatch(mem memory.Allocator, schema typemap.Schema) *Batch {
	batch := &Batch{schema: schema.Arrow()}
	for _, column := range schema.Columns {
		batch.Columns = append(batch.Columns, New(mem, column.Type))
	}
	return batch
}

// Size returns the bytes that the appended values take.
func (b *Batch) Size() int {
	size := 0
	for _, builder := range b.Columns {
		size += builder.Size()
	}
	return size
}

// Finish returns the rows as a record batch, which the caller releases, and starts afresh.
// It takes the number of rows because a batch may have no columns.
func (b *Batch) Finish(rows int) arrow.RecordBatch {
	arrays := make([]arrow.Array, len(b.Columns))
	for i, builder := range b.Columns {
		arrays[i] = builder.Finish()
		defer arrays[i].Release()
	}
	return array.NewRecordBatch(b.schema, arrays, int64(rows))
}

// Release drops the appended rows.
func (b *Batch) Release() {
	for _, builder := range b.Columns {
		builder.Release()
	}
}

// Values returns the values of a fixed-width array other than a Boolean one, without copying.
// Those at NULL positions are undefined.
func Values[T Fixed](values arrow.Array) []T {
	data := values.Data()
	if data.Len() == 0 {
		return nil
	}
	return view[T](data.Buffers()[1].Bytes())[data.Offset():][:data.Len()]
}

// Strings returns the bytes of a String, Bytes or JSON array, without copying:
// value i is bytes[offsets[i]:offsets[i+1]].
func Strings(values arrow.Array) (offsets []int32, bytes []byte) {
	data := values.Data()
	if data.Len() == 0 {
		return []int32{0}, nil
	}
	if held := data.Buffers()[2]; held != nil {
		bytes = held.Bytes()
	}
	return view[int32](data.Buffers()[1].Bytes())[data.Offset():][:data.Len()+1], bytes
}

// SizeOf returns the bytes of the buffers that a record batch keeps alive.
func SizeOf(batch arrow.RecordBatch) int64 {
	var size uint64
	for _, values := range batch.Columns() {
		size += values.Data().SizeInBytes()
	}
	return int64(size)
}
