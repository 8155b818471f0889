package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/stsql/stsql/internal/format"
	"github.com/stsql/stsql/internal/format/csv"
	"github.com/stsql/stsql/internal/suggest"
	"github.com/stsql/stsql/typemap"
)

const mostNotes = 20

// note keeps what was detected in a file, for EXPLAIN.
func (d *description) note(t *textFile) {
	if records, ok := t.records.(*csv.Records); ok {
		for _, note := range records.Notes() {
			if len(d.notes) < mostNotes && !slices.Contains(d.notes, note) {
				d.notes = append(d.notes, note)
			}
		}
	}
}

// withText calls use with the open piece.
func (s *source) withText(ctx context.Context, p piece, use func(*textFile) error) error {
	t, err := s.openText(ctx, p)
	if err != nil {
		return err
	}
	return errors.Join(use(t), t.Close())
}

// checkHeaders makes sure that each declared column is in the header of some CSV file.
func (s *source) checkHeaders(ctx context.Context, d *description) (lacking error) {
	declared := d.table.Schema
	found := make([]bool, len(declared.Columns))
	for _, e := range d.files {
		if !slices.Contains(found, false) {
			break
		}
		err := s.withText(ctx, piece{File: e}, func(t *textFile) error {
			d.note(t)
			records := t.records.(*csv.Records)
			positions, err := records.Match(declared)
			if err != nil || len(records.Names()) == 0 {
				return err
			}
			for i, position := range positions {
				found[i] = found[i] || position >= 0
			}
			lacking = nil
			if missing := slices.Index(found, false); missing >= 0 {
				lacking = records.Lacks(declared, missing)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return lacking
}

// noticeAbsentKeys names the declared columns that the first JSON records lack. They read as NULL,
// which is right for a rare key and wrong for a mistyped one.
func (s *source) noticeAbsentKeys(ctx context.Context, d *description) {
	seen := &description{files: d.files}
	// A record that cannot be read is reported when the scan comes to it.
	if s.spec.Notify == nil || s.sample(ctx, seen) != nil || len(seen.table.Schema.Columns) == 0 {
		return
	}
	keys := seen.table.Schema.Names()
	for _, name := range d.table.Schema.Names() {
		if slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, name) }) {
			continue
		}
		notice := fmt.Sprintf("none of the first records of %s has the key %q, so that column is NULL in them", s.path, name)
		if near, ok := suggest.Nearest(name, keys); ok {
			notice += fmt.Sprintf("; did you mean %q?", near)
		}
		s.spec.Notify(notice)
	}
}

// sample guesses the schema from the first rows.
func (s *source) sample(ctx context.Context, d *description) error {
	guess, budget, sampled := &format.Guess{}, s.sampleBytes, false
	for _, e := range d.files {
		if sampled = sampled || budget <= 0 && len(guess.Fields) > 0; sampled {
			break
		}
		err := s.withText(ctx, piece{File: e}, func(t *textFile) (err error) {
			d.note(t)
			sampled, err = t.observe(guess, budget)
			// Files count for a little each, so that a folder of empty ones is sampled too.
			budget -= max(t.in.Offset(), s.sampleBytes>>12)
			_, told := format.Header.Lookup(s.spec.Options)
			if records, ok := t.records.(*csv.Records); ok && err == nil && !told {
				return records.CheckHeader(guess)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	d.table = format.Table{Schema: guess.Schema(), Guess: guess, Sampled: sampled}
	return nil
}

// observe adds rows to the guess until it has a column and has passed an offset.
// It reports whether rows are left.
func (t *textFile) observe(guess *format.Guess, offset int64) (bool, error) {
	observe, err := t.records.Observer(guess)
	if err == nil && len(guess.Fields) > format.MaxColumns {
		err = fmt.Errorf("%s: %w", t.handle.Path, format.ErrTooManyColumns)
	}
	for err == nil {
		enough := t.in.Offset() >= offset && len(guess.Fields) > 0
		if err = t.records.Next(); errors.Is(err, io.EOF) {
			return false, nil
		} else if err == nil && enough {
			return true, nil
		} else if err == nil {
			err = observe()
		}
	}
	return false, err
}

// Settle implements sources.Guesser.
func (s *source) Settle(ctx context.Context, name typemap.TableName) error {
	d, err := s.describe(ctx, name)
	if err != nil || !d.table.Sampled {
		return err
	}
	guess := &format.Guess{}
	for _, part := range s.observeSplits(ctx, d) {
		if part.err != nil {
			return part.err
		}
		if guess.Merge(&part.guess); len(guess.Fields) > format.MaxColumns {
			return fmt.Errorf("%s: %w", s.path, format.ErrTooManyColumns)
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.described = &description{table: format.Table{Schema: guess.Schema(), Guess: guess}, notes: d.notes, files: d.files}
	return nil
}

// Retype implements sources.Guesser.
func (s *source) Retype(_ typemap.TableName, column string, t typemap.Type) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.retyped == nil {
		s.retyped = map[string]typemap.Type{}
	}
	s.retyped[column] = t
}

// tableOf returns the described table with the types that Retype has set.
func (s *source) tableOf(d *description) format.Table {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	table := d.table
	table.Schema.Columns = slices.Clone(table.Schema.Columns)
	for i, column := range table.Schema.Columns {
		if t, ok := s.retyped[column.Name]; ok {
			table.Schema.Columns[i].Type, table.Retyped = t, append(table.Retyped, i)
		}
	}
	return table
}

type observation struct {
	guess format.Guess
	err   error
}

// observeSplits reads splits in parallel, up to one that fails. Those before it are read to their
// end, so that the first fault in the input is among the results.
func (s *source) observeSplits(ctx context.Context, d *description) []*observation {
	var (
		parts   []*observation
		workers errgroup.Group
		failed  atomic.Bool
	)
	workers.SetLimit(max(s.spec.Parallelism, 1))
	for pieces, err := range s.groups(ctx, d) {
		part := &observation{err: err}
		parts = append(parts, part)
		workers.Go(func() error {
			for i := 0; i < len(pieces) && part.err == nil; i++ {
				part.err = s.withText(ctx, pieces[i], func(t *textFile) error {
					_, err := t.observe(&part.guess, math.MaxInt64)
					return err
				})
			}
			failed.CompareAndSwap(false, part.err != nil)
			return nil
		})
		if failed.Load() {
			break
		}
	}
	_ = workers.Wait() // Each part holds its own error.
	return parts
}
