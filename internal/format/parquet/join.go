package parquet

import (
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// Joiner makes one file of several that Writers wrote with one schema, without decoding a page.
// The caller copies the range that Add returns for each, end to end, and then calls WriteFooter.
type Joiner struct {
	meta *metadata.FileMetaData
	size int64
}

// Add takes the next part. The first part's range starts at 0, so it can stay where it is.
func (j *Joiner) Add(part io.ReaderAt, size int64) (start, end int64, err error) {
	defer recoverCorrupt(&err)
	meta, end, err := readMetadata(part, size)
	if err != nil {
		return 0, 0, err
	}
	if j.meta == nil {
		j.meta, j.size = meta, end
		return 0, end, nil
	}
	if !meta.Schema.Root().Equals(j.meta.Schema.Root()) {
		return 0, 0, errors.New("the parts of a Parquet file have different columns")
	}
	start = int64(len(magic))
	shift := j.size - start
	for _, group := range meta.RowGroups {
		shiftIfSet(group.FileOffset, shift)
		for _, chunk := range group.Columns {
			chunk.FileOffset += shift
			chunk.MetaData.DataPageOffset += shift
			shiftIfSet(chunk.MetaData.DictionaryPageOffset, shift)
		}
	}
	j.meta.RowGroups = append(j.meta.RowGroups, meta.RowGroups...)
	j.meta.NumRows += meta.NumRows
	j.size += end - start
	return start, end, nil
}

func shiftIfSet(offset *int64, shift int64) {
	if offset != nil {
		*offset += shift
	}
}

// WriteFooter ends the file, to which at least one part was added.
func (j *Joiner) WriteFooter(w io.Writer) error { return writeFooter(w, j.meta) }
