package format

import (
	"errors"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/internal/textual"
	"github.com/stsql/stsql/typemap"
)

// A batch is measured again after this many rows or bytes of input, since measuring takes time.
const (
	measureRows  = 64
	measureBytes = 16 << 10
)

// Batches decodes a file's rows into record batches.
type Batches struct {
	in      *Input
	records Records
	decode  func() error
	schema  typemap.Schema
	batch   *column.Batch
	// lines holds the line of each row of the last batch.
	lines []int64
}

// NewBatches returns a reader of some columns of the records, which read from in.
func NewBatches(mem memory.Allocator, zone *time.Location, in *Input, records Records, table Table, columns []int) (*Batches, error) {
	b := &Batches{in: in, records: records, schema: table.Schema.Project(columns)}
	b.batch = column.NewBatch(mem, b.schema)
	var err error
	b.decode, err = records.Decoder(Target{Table: table, Columns: columns, Builders: b.batch.Columns, Zone: zone})
	return b, err
}

// Next returns a batch of no more than most rows, which the caller releases, or io.EOF.
// After another error the reader must not be used.
func (b *Batches) Next(most int) (arrow.RecordBatch, error) {
	if err := b.fill(min(most, column.BatchRows)); err != nil {
		b.batch.Release()
		return nil, err
	}
	batch := b.batch.Finish(len(b.lines))
	if err := b.checkNotNull(batch); err != nil {
		batch.Release()
		return nil, err
	}
	return batch, nil
}

func (b *Batches) fill(most int) error {
	b.lines = b.lines[:0]
	for measured := b.in.Offset(); len(b.lines) < most; {
		if err := b.records.Next(); errors.Is(err, io.EOF) && len(b.lines) > 0 {
			return nil
		} else if err != nil {
			return err
		}
		if err := b.decode(); err != nil {
			return err
		}
		b.lines = append(b.lines, b.records.Line())
		if len(b.lines)%measureRows == 0 || b.in.Offset()-measured > measureBytes {
			if measured = b.in.Offset(); b.batch.Size() >= column.BatchBytes {
				return nil
			}
		}
	}
	return nil
}

// checkNotNull reports the first row that has a NULL in a column declared NOT NULL.
func (b *Batches) checkNotNull(batch arrow.RecordBatch) (err error) {
	first := len(b.lines)
	for i, c := range b.schema.Columns {
		for row := 0; c.NotNull && batch.Column(i).NullN() > 0 && row < first; row++ {
			if textual.IsNull(batch.Column(i), row) {
				first, err = row, &typemap.ValueError{
					Origin: b.Locate(row), Column: c.Name, Value: "NULL",
					Reason: "is in a column declared NOT NULL", Fix: "fill it in, or declare the column without NOT NULL",
				}
			}
		}
	}
	return err
}

// Locate describes a row of the last batch.
func (b *Batches) Locate(row int) string { return b.in.Place(b.lines[row]) }
