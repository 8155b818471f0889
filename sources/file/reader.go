package file

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/stsql/stsql/internal/format"
	"github.com/stsql/stsql/sources"
)

// pieceReader reads one piece.
type pieceReader interface {
	// Next returns no more than most rows.
	Next(most int) (arrow.RecordBatch, error)
	sources.Locator
	io.Closer
}

// reader reads the pieces of a split in turn, with one file open at a time.
type reader struct {
	ctx    context.Context
	source *source
	split  split
	// wanted is how many more rows the limit allows.
	wanted  int64
	current pieceReader
	err     error
}

func (s *source) Read(ctx context.Context, encoded sources.Split) (sources.Reader, error) {
	decoded, err := decodeSplit(encoded)
	if err != nil {
		return nil, err
	}
	r := &reader{ctx: ctx, source: s, split: decoded, wanted: math.MaxInt64}
	if decoded.Limit > 0 {
		r.wanted = decoded.Limit
	}
	return r, nil
}

func (r *reader) Next() (batch arrow.RecordBatch, err error) {
	for r.err == nil {
		switch {
		case r.ctx.Err() != nil:
			r.err = r.ctx.Err()
		case r.wanted == 0 || r.current == nil && len(r.split.Pieces) == 0:
			r.err = io.EOF
		case r.current == nil:
			r.current, r.err = r.open(r.split.Pieces[0])
			r.split.Pieces = r.split.Pieces[1:]
		default:
			if batch, r.err = r.current.Next(int(min(r.wanted, math.MaxInt32))); r.err == nil {
				r.wanted -= batch.NumRows()
				return batch, nil
			}
			if r.err == io.EOF { //nolint:errorlint // A wrapped EOF is a fault, and not the end.
				r.err = r.closeCurrent()
			}
		}
	}
	return nil, r.err
}

func (r *reader) open(p piece) (pieceReader, error) {
	s := r.source
	if s.format == format.Parquet {
		return s.openParquet(r.ctx, p, r.split.Table.Schema, r.split.Columns)
	}
	t, err := s.openText(r.ctx, p)
	if err != nil {
		return nil, err
	}
	batches, err := format.NewBatches(s.spec.Allocator, s.spec.Zone, t.in, t.records, r.split.Table, r.split.Columns)
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return textReader{batches, t}, nil
}

type textReader struct {
	*format.Batches
	io.Closer
}

// Locate implements sources.Locator.
func (r *reader) Locate(row int) string {
	if r.current == nil {
		return r.source.path
	}
	return r.current.Locate(row)
}

func (r *reader) closeCurrent() error {
	current := r.current
	if r.current = nil; current == nil {
		return nil
	}
	return current.Close()
}

func (r *reader) Close() error {
	r.err = errors.New("the reader is closed")
	return r.closeCurrent()
}
