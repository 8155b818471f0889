package file

import (
	"bufio"
	"errors"
	"io"
	"os"

	"github.com/stsql/stsql/internal/format"
	"github.com/stsql/stsql/internal/format/csv"
	"github.com/stsql/stsql/internal/format/json"
	"github.com/stsql/stsql/internal/format/parquet"
	"github.com/stsql/stsql/typemap"
)

const (
	// firstLineBytes is how far to look for a file's line end.
	firstLineBytes = 256 << 10
	// sampledRecords is how many JSON records give a file's columns.
	sampledRecords = 1000
)

// existing describes a file whose rows new ones must fit.
type existing struct {
	path        string
	compression format.Compression
	style       csvStyle
	// columns have types only if typed is set. A single JSON Lines file has none: it takes any.
	columns []typemap.Column
	typed   bool
	// nameless says that only the number of columns is known.
	nameless bool
}

func (e *existing) named() bool { return e != nil && len(e.columns) > 0 && !e.nameless }

func (e *existing) schema() typemap.Schema { return typemap.Schema{Columns: e.columns} }

func (e *existing) setNames(names []string) {
	for _, name := range names {
		e.columns = append(e.columns, typemap.Column{Name: name, Type: typemap.Of(typemap.String)})
	}
}

// describe reads the start of a file, or its footer. It returns nil if there are no columns to keep to.
func (s *sink) describe(path string, inFolder bool) (_ *existing, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	if s.format == format.Parquet {
		footer, err := parquet.Inspect(file, info.Size())
		if err != nil {
			return nil, err
		}
		return &existing{path: path, columns: footer.Schema.Columns, typed: true}, nil
	}
	start := make([]byte, min(format.MagicSize, info.Size()))
	if _, err := file.ReadAt(start, 0); err != nil {
		return nil, err
	}
	held := &existing{path: path, compression: format.Sniff(start)}
	if s.format == format.JSONLines && !inFolder {
		return held, nil
	}
	if err := s.readNames(held, file); err != nil || len(held.columns) == 0 {
		return nil, err
	}
	return held, nil
}

func (s *sink) readNames(held *existing, file io.Reader) error {
	text, err := format.Decompress(file, held.compression)
	if err != nil {
		return err
	}
	if s.format == format.CSV {
		err = held.readHeader(text, csv.DialectOf(s.spec.Options, held.path))
	} else {
		err = held.readKeys(text)
	}
	return errors.Join(err, text.Close())
}

func (e *existing) readHeader(text io.Reader, dialect csv.Dialect) error {
	buffered := bufio.NewReaderSize(text, firstLineBytes)
	start, err := buffered.Peek(firstLineBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	firstLines := string(start)
	head, err := csv.ReadHeader(buffered, dialect)
	if err != nil {
		return err
	}
	e.style, e.nameless = styleOf(firstLines, head.Dialect), !dialect.Header
	e.setNames(head.Names)
	return nil
}

func (e *existing) readKeys(text io.Reader) error {
	records, err := json.OpenDocument(format.NewInput("the file", text, format.DefaultMaxRecord))
	if err != nil {
		return err
	}
	var table format.Guess
	observe, err := records.Observer(&table)
	for i := 0; i < sampledRecords && err == nil; i++ {
		if err = records.Next(); err == nil {
			err = observe()
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for _, field := range table.Fields {
		e.setNames([]string{field.Name})
	}
	return nil
}
