package file

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"golang.org/x/sync/errgroup"

	"github.com/stsql/stsql/internal/format"
	"github.com/stsql/stsql/internal/format/parquet"
	"github.com/stsql/stsql/typemap"
)

// layout is what planning needs of a Parquet file's footer.
type layout struct {
	schema    typemap.Schema
	rowGroups []parquet.RowGroup
	// positions say where the file has each of the table's columns, or -1.
	positions []int
}

// footerOf spares the splits of one file from each decoding its footer.
type footerOf struct {
	file   entry
	footer *parquet.Footer
}

func (s *source) footer(h *handle) (*parquet.Footer, error) {
	if last := s.lastFooter.Load(); last != nil && last.file == h.entry {
		return last.footer, nil
	}
	footer, err := parquet.Inspect(h, h.Size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.Path, err)
	}
	s.lastFooter.Store(&footerOf{h.entry, footer})
	return footer, nil
}

func (s *source) readLayouts(ctx context.Context, files []entry) ([]layout, error) {
	layouts := make([]layout, len(files))
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(max(s.spec.Parallelism, 1))
	for i, e := range files {
		workers.Go(func() error {
			h, err := s.openEntry(ctx, e)
			if err != nil {
				return err
			}
			footer, err := s.footer(h)
			if err == nil {
				layouts[i].schema = footer.Schema
				for _, each := range footer.RowGroups {
					layouts[i].rowGroups = append(layouts[i].rowGroups, parquet.RowGroup{Rows: each.Rows, Bytes: each.Bytes})
				}
			}
			return errors.Join(err, h.Close())
		})
	}
	return layouts, workers.Wait()
}

// uniteFooters gives the table the declared columns, or else those of every file, in types that fit them all.
func (s *source) uniteFooters(ctx context.Context, d *description) (err error) {
	if d.layouts, err = s.readLayouts(ctx, d.files); err != nil || len(d.files) == 0 {
		return err
	}
	names := s.spec.Declared.Names()
	if !s.isDeclared() {
		names = unitedNames(d.layouts)
	}
	for i := range d.layouts {
		own := d.layouts[i].schema.Names()
		d.layouts[i].positions = format.MatchNames(names, own, own)
	}
	schema := typemap.Schema{Columns: make([]typemap.Column, len(names))}
	for i, name := range names {
		if schema.Columns[i], err = s.uniteColumn(d, i, name); err != nil {
			return err
		}
	}
	d.table.Schema = schema
	return nil
}

func unitedNames(layouts []layout) []string {
	var names []string
	for _, each := range layouts {
		own := each.schema.Names()
		for i, position := range format.MatchNames(own, names, names) {
			if position < 0 {
				names = append(names, own[i])
			}
		}
	}
	return names
}

func (s *source) uniteColumn(d *description, i int, name string) (typemap.Column, error) {
	var united typemap.Column
	first, notNull := -1, true
	for file, each := range d.layouts {
		if each.positions[i] < 0 {
			notNull = false
			continue
		}
		own := each.schema.Columns[each.positions[i]]
		if notNull = notNull && own.NotNull; first < 0 {
			first, united = file, own
		}
		switch wider, ok := widen(united.Type, own.Type); {
		case united.Type.Equal(own.Type) && united.Native == own.Native:
			united.Type = wider // Its parts may differ in NOT NULL.
		case s.isDeclared():
			return typemap.Column{Name: name, Type: s.spec.Declared.Columns[i].Type}, nil
		case ok:
			united = typemap.Column{Type: wider}
		default:
			return united, fmt.Errorf("the column %q is %s in %s but %s in the files from %s on, and no type holds both exactly; "+
				"declare the columns, with the type to read it as", name, own.Type, d.files[file].Path, united.Type, d.files[first].Path)
		}
	}
	if first < 0 {
		return united, fmt.Errorf("%s has no column %q (declared: %s; in the files: %s); correct the name",
			s.path, name, format.List(s.spec.Declared.Names()), format.List(unitedNames(d.layouts)))
	}
	united.Name, united.NotNull = name, notNull
	return united, nil
}

// rowGroupRuns yields runs of row groups that are no larger than a split, or are one group.
func (s *source) rowGroupRuns(d *description) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		for file, each := range d.layouts {
			empty := piece{File: d.files[file], Positions: each.positions}
			run := empty
			for i, rowGroup := range each.rowGroups {
				if len(run.RowGroups) > 0 && run.weight+rowGroup.Bytes > s.splitBytes {
					if !yield(run, nil) {
						return
					}
					run = empty
				}
				run.RowGroups, run.weight = append(run.RowGroups, i), run.weight+rowGroup.Bytes
			}
			if len(run.RowGroups) > 0 && !yield(run, nil) {
				return
			}
		}
	}
}
