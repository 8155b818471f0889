package file

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/stsql/stsql/internal/format/parquet"
	"github.com/stsql/stsql/typemap"
	"github.com/stsql/stsql/typemap/convert"
)

// parquetReader reads row groups of one file as the requested columns of the table.
type parquetReader struct {
	handle *handle
	rows   *parquet.Reader
	mem    memory.Allocator
	schema *arrow.Schema
	// columns match the schema's.
	columns []parquetColumn
}

type parquetColumn struct {
	typemap.Column
	// position is its place in the batches of the file. With no converter, the file lacks it.
	position  int
	converter *convert.Converter
}

func (s *source) openParquet(ctx context.Context, p piece, table typemap.Schema, wanted []int) (pieceReader, error) {
	h, err := s.openEntry(ctx, p.File)
	if err != nil {
		return nil, err
	}
	footer, err := s.footer(h)
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	r := &parquetReader{handle: h, mem: s.spec.Allocator, schema: table.Project(wanted).Arrow()}
	var held []int
	for _, i := range wanted {
		c := parquetColumn{Column: table.Columns[i]}
		if own := p.Positions[i]; own >= 0 {
			c.position, held = len(held), append(held, own)
			if c.converter, err = convert.New(footer.Schema.Columns[own], c.Column, s.spec.Zone); err != nil {
				return nil, errors.Join(r.blame(err), h.Close())
			}
		}
		r.columns = append(r.columns, c)
	}
	if r.rows, err = footer.NewReader(ctx, r.mem, h, p.RowGroups, held); err != nil {
		return nil, errors.Join(r.blame(err), h.Close())
	}
	return r, nil
}

func (r *parquetReader) Next(most int) (arrow.RecordBatch, error) {
	batch, err := r.rows.Next()
	if err != nil {
		return nil, r.blame(err)
	}
	defer batch.Release()
	rows := min(batch.NumRows(), int64(most))
	arrays := make([]arrow.Array, len(r.columns))
	for i, c := range r.columns {
		if arrays[i], err = r.values(c, batch, rows); err != nil {
			return nil, err
		}
		defer arrays[i].Release()
	}
	return array.NewRecordBatch(r.schema, arrays, rows), nil
}

func (r *parquetReader) values(c parquetColumn, batch arrow.RecordBatch, rows int64) (arrow.Array, error) {
	if c.converter == nil {
		return convert.Nulls(r.mem, c.Type, int(rows)), nil
	}
	own := array.NewSlice(batch.Column(c.position), 0, rows)
	defer own.Release()
	converted, err := c.converter.Apply(r.mem, own)
	if value, ok := errors.AsType[*typemap.ValueError](err); ok {
		value.Origin = r.Locate(value.Row)
	}
	return converted, err
}

// blame adds the file's name to an error.
func (r *parquetReader) blame(err error) error {
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a fault, and not the end.
		return err
	}
	if value, ok := errors.AsType[*typemap.ValueError](err); ok {
		value.Origin = r.handle.Path + " " + value.Origin
		return err
	}
	return fmt.Errorf("%s: %w", r.handle.Path, err)
}

func (r *parquetReader) Locate(row int) string { return r.handle.Path + " " + r.rows.Locate(row) }

func (r *parquetReader) Close() error { return errors.Join(r.rows.Close(), r.handle.Close()) }
