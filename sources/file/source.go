package file

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/stsql/stsql/internal/format"
	"github.com/stsql/stsql/sources"
	"github.com/stsql/stsql/typemap"
)

const (
	usualSplitBytes  = 32 << 20
	usualSampleBytes = 4 << 20
)

// source is one statement's view of some files.
type source struct {
	spec                    sources.Spec
	path                    string
	format                  format.Name
	splitBytes, sampleBytes int64
	spool                   atomic.Pointer[os.File]
	lastFooter              atomic.Pointer[footerOf]

	mutex      sync.Mutex
	spoolNamed bool
	listed     bool
	files      []entry
	// listErr is kept because a stream that was partly read must not be read again.
	listErr   error
	described *description
	retyped   map[string]typemap.Type
}

// description is what is known of the files. It does not change once it is made.
type description struct {
	table format.Table
	notes []string
	files []entry
	// layouts match files, if they are Parquet.
	layouts []layout
}

// textFieldBytes is the size of a typical field, which is close enough to order joins by.
const textFieldBytes = 8

// rows returns the number of rows of Parquet files, and an estimate for any others.
func (d *description) rows() int64 {
	var rows, size int64
	for _, layout := range d.layouts {
		for _, group := range layout.rowGroups {
			rows += group.Rows
		}
	}
	if d.layouts != nil {
		return max(rows, 1)
	}
	for _, e := range d.files {
		size += e.Size
	}
	return size/int64(textFieldBytes*len(d.table.Schema.Columns)) + 1
}

func open(_ context.Context, spec sources.Spec) (sources.Source, error) {
	spec.Allocator = cmp.Or[memory.Allocator](spec.Allocator, memory.DefaultAllocator)
	return &source{
		spec: spec, path: format.Path.Get(spec.Options), format: format.Chosen(spec.Options),
		splitBytes: usualSplitBytes, sampleBytes: usualSampleBytes,
	}, nil
}

func (s *source) isDeclared() bool { return len(s.spec.Declared.Columns) > 0 }

func (s *source) tableName() typemap.TableName { return typemap.TableName{cmp.Or(s.spec.Name, s.path)} }

func (s *source) Tables(context.Context) ([]typemap.TableName, error) {
	return []typemap.TableName{s.tableName()}, nil
}

func (s *source) Describe(ctx context.Context, name typemap.TableName) (sources.Table, error) {
	d, err := s.describe(ctx, name)
	if err != nil {
		return sources.Table{}, err
	}
	notes := slices.Clone(d.notes)
	if d.table.Sampled {
		notes = append(notes, "types guessed from the first "+humanize.IBytes(uint64(s.sampleBytes)))
	} else if d.table.Guess != nil {
		notes = append(notes, "types inferred from every row")
	}
	return sources.Table{
		Schema: s.tableOf(d).Schema, Rows: d.rows(), Inferred: d.table.Guess != nil, Sampled: d.table.Sampled, Notes: notes,
	}, nil
}

func (s *source) describe(ctx context.Context, name typemap.TableName) (*description, error) {
	if len(name) > 0 && !slices.Equal(name, s.tableName()) {
		return nil, fmt.Errorf("there is no table %s: the files of %s are one table", name, s.path)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err := ctx.Err(); err != nil || s.described != nil {
		return s.described, err
	}
	if err := s.fixFiles(ctx); err != nil {
		return nil, err
	}
	d := &description{files: s.files, table: format.Table{Schema: s.spec.Declared}}
	var err error
	switch {
	case s.format == format.Parquet:
		err = s.uniteFooters(ctx, d)
	case s.isDeclared() && s.format == format.CSV:
		err = s.checkHeaders(ctx, d)
	case s.isDeclared():
		s.noticeAbsentKeys(ctx, d)
	default:
		err = s.sample(ctx, d)
	}
	if err != nil {
		return nil, err
	}
	if len(d.table.Schema.Columns) == 0 {
		return nil, s.noColumns()
	}
	s.described = d
	return d, nil
}

func (s *source) fixFiles(ctx context.Context) (err error) {
	switch {
	case s.listed:
		return s.listErr
	case isStream(s.path):
		var spooled entry
		spooled, s.listErr = s.spoolStream(ctx)
		s.files, s.listed = []entry{spooled}, true
		return s.listErr
	default:
		s.files, err = list(ctx, s.path, s.format)
		s.listed = err == nil
		return err
	}
}

func (s *source) noColumns() error {
	what := s.path + " has no data"
	if len(s.files) == 0 {
		what = "the folder " + s.path + " has no files"
	} else if len(s.files) == 1 {
		what = s.files[0].Path + " has no data"
	}
	return fmt.Errorf("%s to take columns from; to read it as an empty table, declare the columns", what)
}

func (s *source) Plan(ctx context.Context, request sources.Request) (sources.Scan, error) {
	d, err := s.describe(ctx, request.Table)
	if err != nil {
		return sources.Scan{}, err
	}
	shared := split{Table: s.tableOf(d), Columns: slices.Clone(request.Columns)}
	if len(request.Filters) == 0 {
		shared.Limit = request.Limit
	}
	splits := func(yield func(sources.Split, error) bool) {
		for pieces, err := range s.groups(ctx, d) {
			var encoded sources.Split
			if err == nil {
				encoded, err = shared.encode(pieces)
			}
			if !yield(encoded, err) || err != nil {
				return
			}
		}
	}
	var size int64
	for _, e := range d.files {
		size += e.Size
	}
	note := fmt.Sprintf("%s, %s, in splits of about %s", english.Plural(len(d.files), string(s.format)+" file", ""),
		humanize.IBytes(uint64(size)), humanize.IBytes(uint64(s.splitBytes)))
	return sources.Scan{Splits: splits, Ordered: true, Notes: []string{note}}, nil
}

// groups yields the pieces of each split.
func (s *source) groups(ctx context.Context, d *description) iter.Seq2[[]piece, error] {
	if s.format == format.Parquet {
		return group(ctx, s.rowGroupRuns(d), s.splitBytes)
	}
	return group(ctx, s.textPieces(ctx, d.files), s.splitBytes)
}

func (s *source) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.closeSpool()
}
