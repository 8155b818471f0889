package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/fixture"
	"github.com/stsql/stsql/internal/postgres/pgtest"
	"github.com/stsql/stsql/internal/testenv"
	"github.com/stsql/stsql/sinks"
	"github.com/stsql/stsql/typemap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func connector() sinks.Connector {
	found, _ := sinks.Lookup("postgres")
	return found
}

func database(t testing.TB, script string) *testenv.Database {
	t.Helper()
	db := testenv.Postgres(t)
	db.Exec(t, script)
	return db
}

func openSink(t testing.TB, url string, pairs ...string) sinks.Sink {
	t.Helper()
	return openSpec(t, sinks.Spec{Options: pgtest.Config(url, pairs...)})
}

func openSpec(t testing.TB, spec sinks.Spec) sinks.Sink {
	t.Helper()
	require.NoError(t, connector().Rule.Validate(spec.Options))
	s, err := connector().Open(t.Context(), spec)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func requestFor(mode sinks.Mode, schema typemap.Schema) sinks.Request {
	return sinks.Request{Mode: mode, Targets: []sinks.Target{{Schema: schema}}}
}

func ids(t testing.TB) typemap.Schema { return pgtest.Schema(t, "id INTEGER") }

// job is a load with the messages of its writers so far.
type job struct {
	sinks.Load
	ctx      context.Context
	plan     sinks.Plan
	messages []sinks.Message
}

func begin(ctx context.Context, s sinks.Sink, request sinks.Request) (*job, error) {
	plan, err := s.Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	load, err := s.Begin(ctx, rand.Text(), plan)
	return &job{Load: load, ctx: ctx, plan: plan}, err
}

func mustBegin(t testing.TB, s sinks.Sink, request sinks.Request) *job {
	t.Helper()
	j, err := begin(t.Context(), s, request)
	require.NoError(t, err)
	return j
}

// write parses the rows as the planned types, and writes them as one task.
func (j *job) write(target int, rows ...[]string) error {
	batch, err := fixture.Table{Schema: j.plan.Targets[target].Schema, Rows: rows}.SlicedBatch(memory.DefaultAllocator)
	if err != nil {
		return errors.New("the test's rows do not have the planned types: " + err.Error())
	}
	defer batch.Release()
	writer, err := j.Writer(j.ctx, sinks.Task{Target: target, Index: len(j.messages)})
	if err != nil {
		return err
	}
	if err = writer.Write(batch); err == nil {
		var message sinks.Message
		message, err = writer.Finish()
		j.messages = append(j.messages, message)
	}
	return errors.Join(err, writer.Close())
}

func (j *job) commit() error { return j.Commit(j.ctx, j.messages) }

func insert(t testing.TB, s sinks.Sink, mode sinks.Mode, schema typemap.Schema, rows ...[]string) error {
	j, err := begin(t.Context(), s, requestFor(mode, schema))
	if err != nil {
		return err
	}
	if err = j.write(0, rows...); err == nil {
		err = j.commit()
	}
	return errors.Join(err, j.Abort(t.Context()))
}

func row(values ...string) []string { return values }

func idsIn(t testing.TB, db *testenv.Database, table string) string {
	t.Helper()
	return db.Psql(t, "SELECT string_agg(id::text, ',' ORDER BY id) FROM "+table)
}

func tablesIn(t testing.TB, db *testenv.Database) string {
	t.Helper()
	return db.Psql(t, "SELECT string_agg(relname, ',' ORDER BY relname) FROM pg_class WHERE relnamespace = 'public'::regnamespace")
}

func columnsOf(t testing.TB, db *testenv.Database, table string) string {
	t.Helper()
	return db.Psql(t, `SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod) || CASE WHEN attnotnull THEN '!' ELSE '' END, ', ' ORDER BY attnum)
		FROM pg_attribute WHERE attnum > 0 AND attrelid = '`+table+`'::regclass`)
}
