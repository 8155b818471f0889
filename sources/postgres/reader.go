package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	pg "github.com/stsql/stsql/internal/postgres"
	"github.com/stsql/stsql/internal/postgres/pgcopy"
	"github.com/stsql/stsql/sources"
	"github.com/stsql/stsql/typemap"
)

type reader struct {
	ctx     context.Context
	prefix  string
	pool    *pool
	session session
	// stream is nil once the reader is closed.
	stream  *pg.CopyOut
	decoder *pgcopy.Decoder
	// err is what every later call returns: io.EOF after the last batch.
	err error
}

func (s *source) Read(ctx context.Context, encoded sources.Split) (sources.Reader, error) {
	part, err := decodeSplit(encoded)
	if err != nil {
		return nil, err
	}
	session, err := s.pool.take(ctx, part.Snapshot)
	if err != nil {
		return nil, fmt.Errorf("%s%w", part.Prefix, err)
	}
	stream, err := session.CopyOut(ctx, s.copyStatement(part))
	if err != nil {
		return nil, fmt.Errorf("%s%w", part.Prefix, err)
	}
	decoder := pgcopy.NewDecoder(s.spec.Allocator, part.Layout)
	return &reader{ctx: ctx, prefix: part.Prefix, pool: s.pool, session: session, stream: stream, decoder: decoder}, nil
}

func decodeSplit(encoded sources.Split) (split, error) {
	var part split
	if err := json.Unmarshal(encoded, &part); err != nil {
		return part, fmt.Errorf("the split is not one of a postgres source: %w", err)
	}
	columns := len(part.Layout.Columns)
	if part.Snapshot == "" || len(part.Layout.Wanted) > columns ||
		slices.ContainsFunc(part.Layout.Key, func(position int) bool { return position < 0 || position >= columns }) {
		return part, errors.New("the split is not one of a postgres source")
	}
	return part, nil
}

func (r *reader) Next() (arrow.RecordBatch, error) {
	if r.err != nil {
		return nil, r.err
	}
	err := r.fill()
	_, isValue := errors.AsType[*typemap.ValueError](err)
	switch {
	case err == nil:
		return r.decoder.Finish(), nil
	case errors.Is(err, io.EOF) && r.decoder.Rows() > 0:
		r.err = io.EOF
		return r.decoder.Finish(), nil
	case errors.Is(err, io.EOF) || isValue:
		r.err = err
	default:
		r.err = fmt.Errorf("%s%w", r.prefix, err)
	}
	return nil, r.err
}

// fill decodes a batch. It returns io.EOF once the stream is known to be whole.
func (r *reader) fill() error {
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	for !r.decoder.Full() {
		message, err := r.stream.Next()
		if err == nil {
			err = r.decoder.Decode(message)
		} else if errors.Is(err, io.EOF) {
			if incomplete := r.decoder.End(r.stream.Rows()); incomplete != nil {
				return incomplete
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) Locate(row int) string { return r.decoder.Locate(row) }

func (r *reader) Close() error {
	if r.stream != nil {
		r.stream.Close()
		r.pool.give(r.session)
		r.decoder.Release()
		r.stream, r.err = nil, errors.New("the reader is closed")
	}
	return nil
}
