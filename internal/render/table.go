package render

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/mattn/go-runewidth"

	"github.com/stsql/stsql/internal/textual"
	"github.com/stsql/stsql/typemap"
)

const (
	// The widths come from this many rows, or fewer if they are long.
	sampleRows  = 1000
	sampleBytes = 4 << 20
	// A wider value juts out of its column, so that one long text does not pad every row.
	widestColumn = 120
	flushBytes   = 64 << 10
)

type tableColumn struct {
	bind     func(arrow.Array) textual.Formatter
	isText   bool
	isNumber bool
	width    int
}

type table struct {
	output
	columns []tableColumn
	// held has the names, the types and the sample, until the widths are settled. Then it is nil.
	held      [][]string
	heldBytes int
	rows      int64
}

func newTable(w io.Writer, schema typemap.Schema, zone *time.Location) *table {
	t := &table{output: output{w: w}}
	var names, types []string
	for _, c := range schema.Columns {
		names, types = append(names, visible(c.Name)), append(types, visible(c.Type.String()))
		t.columns = append(t.columns, tableColumn{
			bind:     textual.NewFormatter(c.Type, zone),
			isText:   c.Type.Kind == typemap.String,
			isNumber: c.Type.Kind.IsNumber() || c.Type.Numeric,
		})
	}
	t.held = [][]string{names, types}
	return t
}

// visible puts text in quotes, with escapes, if a terminal would hide or obey a part of it.
func visible(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) || strings.TrimSpace(text) != text {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

func (c tableColumn) cell(text string) string {
	if c.isText && (text == "NULL" || strings.HasPrefix(text, `"`)) {
		return strconv.QuoteToGraphic(text)
	}
	return visible(text)
}

func (t *table) Write(batch arrow.RecordBatch) error {
	formats := make([]textual.Formatter, len(t.columns))
	for i, c := range t.columns {
		formats[i] = c.bind(batch.Column(i))
	}
	var text []byte
	for row := range int(batch.NumRows()) {
		cells := make([]string, len(t.columns))
		for i, c := range t.columns {
			if cells[i] = "NULL"; !textual.IsNull(batch.Column(i), row) {
				text = formats[i](text[:0], row)
				cells[i] = c.cell(string(text))
			}
		}
		if t.add(cells); len(t.pending) >= flushBytes {
			if err := t.flush(); err != nil {
				return err
			}
		}
	}
	return t.flush()
}

func (t *table) add(cells []string) {
	if t.rows++; t.held == nil {
		t.appendLine(cells)
		return
	}
	t.held = append(t.held, cells)
	for _, cell := range cells {
		t.heldBytes += len(cell) + 1
	}
	if t.rows == sampleRows || t.heldBytes >= sampleBytes {
		t.settle()
	}
}

func (t *table) settle() {
	rules := make([]string, len(t.columns))
	for i := range t.columns {
		c := &t.columns[i]
		for _, cells := range t.held {
			c.width = max(c.width, min(runewidth.StringWidth(cells[i]), widestColumn))
		}
		rules[i] = strings.Repeat("-", c.width)
	}
	for i, cells := range t.held {
		if t.appendLine(cells); i == 1 {
			t.pending = append(t.pending, strings.Join(rules, "-+-")+"\n"...)
		}
	}
	t.held = nil
}

func (t *table) appendLine(cells []string) {
	start := len(t.pending)
	for i, c := range t.columns {
		if i > 0 {
			t.pending = append(t.pending, " | "...)
		}
		padding := strings.Repeat(" ", max(c.width-runewidth.StringWidth(cells[i]), 0))
		if c.isNumber {
			t.pending = append(append(t.pending, padding...), cells[i]...)
		} else {
			t.pending = append(append(t.pending, cells[i]...), padding...)
		}
	}
	t.pending = append(t.pending[:start+len(bytes.TrimRight(t.pending[start:], " "))], '\n')
}

func (t *table) Close() error {
	if t.held != nil {
		t.settle()
	}
	noun := "rows"
	if t.rows == 1 {
		noun = "row"
	}
	t.pending = fmt.Appendf(t.pending, "(%d %s)\n", t.rows, noun)
	return t.flush()
}
