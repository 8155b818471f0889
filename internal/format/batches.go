package format

import (
	"errors"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/stsql/stsql/internal/column"
)

// Batches decodes a file's rows into record batches.
type Batches struct {
	in     *Input
	decode Decoder
	batch  *column.Batch
	// lines holds the line of each row of the last batch.
	lines []int64
}

// NewBatches returns a reader of some columns of the records, which read from in.
func NewBatches(mem memory.Allocator, zone *time.Location, in *Input, records Records, table Table, columns []int) (*Batches, error) {
	batch := column.NewBatch(mem, table.Schema.Project(columns))
	decode, err := records.Decoder(Target{Table: table, Columns: columns, Builders: batch.Columns, Zone: zone})
	return &Batches{in: in, decode: decode, batch: batch}, err
}

// Next returns a batch of no more than most rows, which the caller releases, or io.EOF.
// After another error the reader must not be used.
func (b *Batches) Next(most int) (arrow.RecordBatch, error) {
	// A NULL takes room but no input, so the step is short where there are many columns.
	step := max(1, column.BatchRows/(len(b.batch.Columns)+1))
	b.lines, most = b.lines[:0], min(most, column.BatchRows)
	var err error
	for err == nil && len(b.lines) < most && b.batch.Size() < column.BatchBytes {
		b.lines, err = b.decode(b.lines, min(step, most-len(b.lines)))
	}
	if err == nil || errors.Is(err, io.EOF) && len(b.lines) > 0 {
		return b.batch.Finish(len(b.lines)), nil
	}
	b.batch.Release()
	return nil, err
}

// Locate describes a row of the last batch.
func (b *Batches) Locate(row int) string { return b.in.Place(b.lines[row]) }
