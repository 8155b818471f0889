package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	pg "github.com/stsql/stsql/internal/postgres"
	"github.com/stsql/stsql/sources"
	"github.com/stsql/stsql/typemap"
)

// snapshotAttempts is how often the first table may turn out to be newer than the snapshot.
const snapshotAttempts = 5

var errClosed = errors.New("the source is closed")

type source struct {
	spec   sources.Spec
	server *pg.Server
	pool   *pool
	// query is the option of that name, ready to stand in parentheses.
	query string

	mu       sync.Mutex
	snapshot *snapshot
	tables   map[pg.Name]*table
	closed   bool
}

func open(_ context.Context, spec sources.Spec) (sources.Source, error) {
	server, err := pg.NewServer(spec.Options)
	if err != nil {
		return nil, err
	}
	s := &source{spec: spec, server: server, pool: &pool{server: server}, tables: map[pg.Name]*table{}}
	if query, set := queryOption.Lookup(spec.Options); set {
		if s.query, err = soleStatement(query); err != nil {
			return nil, fmt.Errorf("query: %w", err)
		}
	}
	return s, nil
}

func (s *source) Tables(ctx context.Context) ([]typemap.TableName, error) {
	if s.query != "" {
		return []typemap.TableName{{s.spec.Name}}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.takeSnapshot(ctx); err != nil {
		return nil, err
	}
	if pg.TableOption.Get(s.spec.Options) == "" {
		return s.snapshot.conn.Tables(ctx)
	}
	name, err := s.nameOf(nil)
	if err != nil {
		return nil, err
	}
	relation, err := s.snapshot.conn.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	return []typemap.TableName{{relation.Schema, relation.Name}}, nil
}

func (s *source) Describe(ctx context.Context, name typemap.TableName) (sources.Table, error) {
	t, err := s.table(ctx, name)
	if err != nil {
		return sources.Table{}, err
	}
	return sources.Table{Schema: t.schema, Rows: t.rows, Notes: t.notes}, nil
}

// nameOf returns the zero Name for the query.
func (s *source) nameOf(given typemap.TableName) (pg.Name, error) {
	if s.query == "" {
		return pg.NameOf(given, pg.TableOption.Get(s.spec.Options))
	}
	if len(given) > 0 && !slices.Equal(given, typemap.TableName{s.spec.Name}) {
		return pg.Name{}, fmt.Errorf("a source with a `query` has no table %s", given)
	}
	return pg.Name{}, nil
}

// table describes a table once, and keeps it locked.
func (s *source) table(ctx context.Context, given typemap.TableName) (*table, error) {
	name, err := s.nameOf(given)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if t, ok := s.tables[name]; ok {
		return t, nil
	}
	for attempt := 1; ; attempt++ {
		if err := s.takeSnapshot(ctx); err != nil {
			return nil, err
		}
		t, err := s.describe(ctx, name, given)
		if err == nil {
			s.tables[name] = t
		}
		if !errors.Is(err, errChanged) || len(s.tables) > 0 || attempt == snapshotAttempts {
			return t, err
		}
		// Nothing depends on the snapshot yet, so a later one will do.
		s.dropSnapshot()
	}
}

func (s *source) takeSnapshot(ctx context.Context) (err error) {
	if s.closed {
		return errClosed
	}
	if s.snapshot != nil && s.snapshot.conn.Closed() && len(s.tables) == 0 {
		s.dropSnapshot()
	}
	if s.snapshot == nil {
		s.snapshot, err = exportSnapshot(ctx, s.server)
	}
	return err
}

func (s *source) dropSnapshot() {
	if s.snapshot != nil {
		s.snapshot.conn.Close()
		s.snapshot = nil
	}
}

func (s *source) Close() error {
	s.pool.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.dropSnapshot()
	clear(s.tables)
	return nil
}
