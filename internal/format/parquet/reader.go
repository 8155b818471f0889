package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/typemap"
)

// readAhead is the buffer of each leaf column. A page and a dictionary are held beside it.
const readAhead = 32 << 10

// Reader reads rows, from one goroutine at a time.
type Reader struct {
	ctx    context.Context
	footer *Footer
	source io.ReaderAt
	fields []*field
	// byLeaf has gaps for the columns that are not read; reading has none.
	byLeaf  cursors
	reading []*cursor
	batch   *column.Batch
	// groups are those not yet begun.
	groups []int
	// unread counts the rows left in the current row group.
	unread int64
	// firstRow and nextRow are positions in the file: the last batch's first row, and the row after its last.
	firstRow, nextRow int64
	err               error
}

// NewReader reads the footer, and then is Footer.NewReader.
func NewReader(ctx context.Context, mem memory.Allocator, r io.ReaderAt, size int64, rowGroups, columns []int) (*Reader, error) {
	footer, err := Inspect(r, size)
	if err != nil {
		return nil, err
	}
	return footer.NewReader(ctx, mem, r, rowGroups, columns)
}

// NewReader returns a reader of these row groups of the file r, and of these distinct columns of
// the Schema, both in the order given. With no columns, batches only count rows.
func (f *Footer) NewReader(ctx context.Context, mem memory.Allocator, r io.ReaderAt, rowGroups, columns []int) (*Reader, error) {
	for _, group := range rowGroups {
		if group < 0 || group >= len(f.RowGroups) {
			return nil, fmt.Errorf("the Parquet file has no row group %d", group+1)
		}
	}
	reader := &Reader{
		ctx: ctx, footer: f, source: r, groups: slices.Clone(rowGroups),
		byLeaf: make(cursors, f.meta.Schema.NumColumns()),
	}
	for _, position := range columns {
		if position < 0 || position >= len(f.fields) {
			return nil, fmt.Errorf("the Parquet file has no column %d", position+1)
		}
		if reader.byLeaf[f.fields[position].firstLeaf] != nil {
			return nil, fmt.Errorf("column %q is asked for twice", f.fields[position].Name)
		}
		reader.fields = append(reader.fields, f.fields[position])
		reader.addCursors(f.fields[position])
	}
	reader.batch = column.NewBatch(mem, f.Schema.Project(columns))
	return reader, nil
}

func (r *Reader) addCursors(f *field) {
	if f.open != nil {
		r.byLeaf[f.firstLeaf] = &cursor{leaf: f, window: f.open()}
		r.reading = append(r.reading, r.byLeaf[f.firstLeaf])
	}
	for _, child := range f.children {
		r.addCursors(child)
	}
}

// Next returns a batch of about a megabyte, which the caller releases, or io.EOF after the last.
// A bad value is a *typemap.ValueError whose Origin is like "row 17", counted over the whole file.
func (r *Reader) Next() (arrow.RecordBatch, error) {
	if r.err == nil {
		r.err = r.fill()
	}
	if r.err != nil {
		r.batch.Release()
		return nil, r.err
	}
	return r.batch.Finish(int(r.nextRow - r.firstRow)), nil
}

// Locate describes a row of the last batch, as in "row 17", counted over the whole file.
func (r *Reader) Locate(row int) string { return fmt.Sprintf("row %d", r.firstRow+int64(row)+1) }

// Close frees the reader's buffers. It leaves the file open.
func (r *Reader) Close() error {
	r.err = errors.New("the Parquet reader is closed")
	r.batch.Release()
	return r.closeChunks()
}

func (r *Reader) fill() (err error) {
	defer recoverCorrupt(&err)
	if err := r.ctx.Err(); err != nil {
		return err
	}
	r.firstRow = r.nextRow
	for r.nextRow-r.firstRow < column.BatchRows && r.batch.Size() < column.BatchBytes {
		switch empty := r.nextRow == r.firstRow; {
		case r.unread > 0:
			err = r.step()
		case len(r.groups) == 0 && empty:
			return io.EOF
		case len(r.groups) == 0:
			return nil
		case empty:
			r.firstRow = r.footer.RowGroups[r.groups[0]].firstRow
			err = r.openGroup()
		case r.footer.RowGroups[r.groups[0]].firstRow == r.nextRow:
			err = r.openGroup()
		default:
			return nil // A batch holds only rows that are neighbours in the file.
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// step appends some rows: few enough that long values cannot swell the batch.
func (r *Reader) step() error {
	const widestFixed = 16
	budget := column.BatchBytes / max(len(r.reading), 2)
	rows := int(min(r.unread, column.BatchRows-(r.nextRow-r.firstRow), int64(max(budget/widestFixed, 1)), windowSize))
	for _, c := range r.reading {
		var err error
		if rows, err = c.rowsWithin(rows, budget); err != nil {
			return fmt.Errorf("column %q: %w", c.chunk.Descriptor().Path(), err)
		}
	}
	for i, f := range r.fields {
		if err := r.byLeaf.appendRows(f, r.batch.Columns[i], rows); err != nil {
			return r.place(err, f.Name, r.batch.Columns[i].Len())
		}
	}
	r.nextRow += int64(rows)
	r.unread -= int64(rows)
	if r.unread == 0 && slices.ContainsFunc(r.reading, func(c *cursor) bool { return !c.atEnd() }) {
		return corrupt("a column goes on after the last row of its row group")
	}
	return nil
}

func (r *Reader) place(err error, name string, row int) error {
	if bad, ok := errors.AsType[*typemap.ValueError](err); ok {
		bad.Column, bad.Row, bad.Origin = name, row, r.Locate(row)
		return bad
	}
	return fmt.Errorf("column %q: %w", name, err)
}

func (r *Reader) openGroup() error {
	index := r.groups[0]
	r.groups = r.groups[1:]
	r.nextRow, r.unread = r.footer.RowGroups[index].firstRow, r.footer.RowGroups[index].Rows
	if err := r.closeChunks(); err != nil || r.unread == 0 {
		return err
	}
	for _, c := range r.reading {
		if err := r.openChunk(c, index); err != nil {
			return fmt.Errorf("column %q: %w", r.footer.meta.Schema.Column(c.leaf.firstLeaf).Path(), err)
		}
	}
	return nil
}

func (r *Reader) openChunk(c *cursor, group int) error {
	described := r.footer.meta.RowGroups[group].Columns[c.leaf.firstLeaf].MetaData
	if _, err := compress.GetCodec(compress.Compression(described.Codec)); err != nil {
		return fmt.Errorf("its compression is %s; write the file with SNAPPY, ZSTD, GZIP, BROTLI or LZ4_RAW", described.Codec)
	}
	start := described.DataPageOffset
	if dictionary := described.GetDictionaryPageOffset(); dictionary > 0 {
		start = min(start, dictionary)
	}
	// arrow-go frees some buffers only in finalizers, so they do not come from the caller's allocator.
	properties := pq.NewReaderProperties(memory.NewGoAllocator())
	properties.BufferedStreamEnabled, properties.BufferSize = true, readAhead
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = maxPageBytes, maxPageBytes
	checked := &pageChecker{source: r.source, next: start, end: start + described.TotalCompressedSize}
	whole, err := file.NewParquetReader(io.NewSectionReader(checked, 0, r.footer.meta.GetSourceFileSize()),
		file.WithMetadata(r.footer.meta), file.WithReadProps(properties))
	if err != nil {
		return err
	}
	chunk, err := whole.RowGroup(group).Column(c.leaf.firstLeaf)
	if err != nil {
		return decodingError(err)
	}
	c.start(chunk, described.NumValues)
	return nil
}

func (r *Reader) closeChunks() error {
	var errs []error
	for _, c := range r.reading {
		if c.chunk != nil {
			errs = append(errs, c.chunk.Close())
			c.chunk = nil
		}
	}
	return errors.Join(errs...)
}
