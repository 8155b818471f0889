package file

import (
	"cmp"
	"io"
	"os"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/stsql/stsql/internal/format"
	"github.com/stsql/stsql/internal/format/csv"
	"github.com/stsql/stsql/internal/format/json"
)

// The punctuation of a JSON array, which has a row on each line.
const (
	arrayOpening   = "["
	arraySeparator = ","
	arrayClosing   = "\n]\n"
)

// textEncoder writes the rows of a part of a CSV or JSON file.
type textEncoder struct {
	out        io.WriteCloser
	appendRows func(out []byte, batch arrow.RecordBatch) []byte
	text       []byte
}

// newTextEncoder starts a part with the file's opening, and returns the size of that.
func (j *job) newTextEncoder(file *os.File) (_ encoder, opening int64, err error) {
	e := new(textEncoder)
	var text string
	zone := cmp.Or(j.spec.Zone, time.UTC)
	switch j.format {
	case format.CSV:
		rows := csv.NewEncoder(j.schema, zone, j.Style.Dialect)
		text, e.appendRows = string(j.Style.appendLines(nil, rows.AppendHeader(nil))), j.Style.rowsOf(rows)
	case format.JSON:
		text, e.appendRows = arrayOpening, elementsOf(json.NewEncoder(j.schema, zone))
	default:
		e.appendRows = json.NewEncoder(j.schema, zone).AppendRows
	}
	if err := j.writeText(file, text); err != nil {
		return nil, 0, err
	}
	if opening, err = file.Seek(0, io.SeekCurrent); err != nil {
		return nil, 0, err
	}
	e.out, err = format.Compress(file, j.compression)
	return e, opening, err
}

// writeText compresses text as a member of its own, so that parts can be joined around it.
func (j *job) writeText(file io.Writer, text string) error {
	if text == "" {
		return nil
	}
	out, err := format.Compress(file, j.compression)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, text)
	return cmp.Or(err, out.Close())
}

func (s csvStyle) rowsOf(rows *csv.Encoder) func([]byte, arrow.RecordBatch) []byte {
	if s.LineEnd == "\n" {
		return rows.AppendRows
	}
	var records []byte
	return func(out []byte, batch arrow.RecordBatch) []byte {
		records = rows.AppendRows(records[:0], batch)
		return s.appendLines(out, records)
	}
}

func elementsOf(rows *json.Encoder) func([]byte, arrow.RecordBatch) []byte {
	separator := ""
	return func(out []byte, batch arrow.RecordBatch) []byte {
		for row := range int(batch.NumRows()) {
			out = rows.AppendRow(append(append(out, separator...), '\n'), batch, row)
			separator = arraySeparator
		}
		return out
	}
}

func (e *textEncoder) Write(batch arrow.RecordBatch) error {
	e.text = e.appendRows(e.text[:0], batch)
	_, err := e.out.Write(e.text)
	return err
}

func (e *textEncoder) Close() error { return e.out.Close() }
