package stsql

import (
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/dustin/go-humanize"

	"github.com/stsql/stsql/internal/flow"
	"github.com/stsql/stsql/sql"
	"github.com/stsql/stsql/typemap"
)

// Result is what one statement gives. Exactly one of its fields is set.
type Result struct {
	Rows *Rows
	Load *Load
}

// Rows is the rows of a query, SHOW, DESCRIBE or EXPLAIN. They can be read until the handler returns.
type Rows struct {
	Schema typemap.Schema
	// Zone is the timezone setting, in which instants are to be shown.
	Zone *time.Location

	reader flow.Reader
	named  *arrow.Schema
}

// Next returns the next batch, which the caller releases, or io.EOF after the last.
func (r *Rows) Next() (arrow.RecordBatch, error) {
	batch, err := r.reader.Next()
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	if r.named == nil {
		r.named = r.Schema.Arrow()
	}
	return array.NewRecordBatch(r.named, batch.Columns(), batch.NumRows()), nil
}

// Load is an INSERT that has committed.
type Load struct {
	Position sql.Position
	// Sink names the target, with secrets masked.
	Sink      string
	Overwrite bool
	Rows      int64
	Elapsed   time.Duration
}

// String sums the load up in a line.
func (l Load) String() string {
	rows := humanize.Comma(l.Rows) + " rows"
	if l.Rows == 1 {
		rows = "1 row"
	}
	seconds := l.Elapsed.Seconds()
	switch {
	case !l.Overwrite:
		return fmt.Sprintf("inserted %s into %s in %.2f s", rows, l.Sink, seconds)
	case l.Rows == 0:
		return fmt.Sprintf("overwrote %s with 0 rows in %.2f s; it is now empty", l.Sink, seconds)
	default:
		return fmt.Sprintf("overwrote %s with %s in %.2f s", l.Sink, rows, seconds)
	}
}

// discard reads a result to its end, so that a query which fails late still fails.
func discard(result Result) error {
	if result.Rows == nil {
		return nil
	}
	_, err := countRows(result.Rows.reader)
	return err
}

func countRows(reader flow.Reader) (int64, error) {
	var rows int64
	for {
		batch, err := reader.Next()
		if flow.IsEnd(err) {
			return rows, nil
		}
		if err != nil {
			return rows, err
		}
		rows += batch.NumRows()
		batch.Release()
	}
}
