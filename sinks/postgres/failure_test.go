package postgres

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/fixture"
	"github.com/stsql/stsql/internal/postgres/pgtest"
	"github.com/stsql/stsql/sinks"
)

// writeUntilStopped has two writers write a row without end, and returns what stops them.
func writeUntilStopped(ctx context.Context, t *testing.T, j *job, value []string) <-chan error {
	rows := fixture.Table{Schema: j.plan.Targets[0].Schema, Rows: slices.Repeat([][]string{value}, 1000)}
	opened, stopped := make(chan struct{}), make(chan error, 2)
	for i := range cap(stopped) {
		batch, err := rows.Batch(memory.DefaultAllocator)
		require.NoError(t, err)
		writer, err := j.Writer(ctx, sinks.Task{Index: i})
		require.NoError(t, err)
		go func() {
			defer batch.Release()
			<-opened
			for err == nil {
				err = writer.Write(batch)
			}
			assert.NoError(t, writer.Close())
			stopped <- err
		}()
	}
	close(opened)
	return stopped
}

func TestServerErrorStopsEveryWriter(t *testing.T) {
	db := database(t, oldTable)
	j := mustBegin(t, openSink(t, db.URL, "table", "t"), requestFor(sinks.Overwrite, ids(t)))
	stopped := writeUntilStopped(t.Context(), t, j, row("7"))
	for _, err := range []error{<-stopped, <-stopped} {
		assert.ErrorContains(t, err, `table public.t: duplicate key value violates unique constraint "t_pkey" (SQLSTATE 23505); detail: Key (id)=(7) already exists.`)
	}
	require.Error(t, j.commit())
	assert.Equal(t, "1,2", idsIn(t, db, "t"))
}

func TestCancellingFreesWritersThatTheServerKeepsWaiting(t *testing.T) {
	db := database(t, `CREATE TABLE t (s text);
		CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3600); RETURN NEW; END';
		CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()`)
	j := mustBegin(t, openSink(t, db.URL, "table", "t"), requestFor(sinks.Append, pgtest.Schema(t, "s VARCHAR")))
	ctx, cancel := context.WithCancel(t.Context())
	stopped := writeUntilStopped(ctx, t, j, row(strings.Repeat("x", 1000)))
	pgtest.Await(t, db, pgtest.Sessions("wait_event = 'PgSleep'")+" = 1")
	cancel()
	assert.ErrorIs(t, <-stopped, context.Canceled)
	assert.ErrorIs(t, <-stopped, context.Canceled)
	require.NoError(t, j.Abort(t.Context()))
	pgtest.Await(t, db, pgtest.Sessions("true")+" = 0")
}

func TestConnectionLostDuringCopy(t *testing.T) {
	db, sent := database(t, "CREATE TABLE t (id int); INSERT INTO t VALUES (1)"), 0
	proxy := pgtest.NewProxy(t, db, func(_ bool, data []byte) pgtest.Verdict {
		if sent += len(data); sent > 1<<20 {
			return pgtest.Cut
		}
		return pgtest.Pass
	})
	j := mustBegin(t, openSink(t, proxy.URL, "table", "t"), requestFor(sinks.Overwrite, ids(t)))
	stopped := writeUntilStopped(t.Context(), t, j, row("7"))
	assert.ErrorContains(t, <-stopped, "the connection to PostgreSQL was lost")
	assert.ErrorContains(t, <-stopped, "the connection to PostgreSQL was lost")
	require.Error(t, j.commit())
	assert.Equal(t, "1", idsIn(t, db, "t"))
}

func TestLostCommit(t *testing.T) {
	for name, c := range map[string]struct {
		verdict     pgtest.Verdict
		unreachable bool
		want, rows  string
	}{
		"reply":             {pgtest.PassAndCut, false, "", "3"},
		"request":           {pgtest.Cut, false, "rolled back", "1,2"},
		"reply, and server": {pgtest.PassAndCut, true, sinks.ErrOutcomeUnknown.Error(), "3"},
	} {
		t.Run(name, func(t *testing.T) {
			db := database(t, oldTable)
			var commits atomic.Int32
			proxy := pgtest.NewProxy(t, db, func(toServer bool, data []byte) pgtest.Verdict {
				if toServer && bytes.HasSuffix(data, []byte("COMMIT\x00")) {
					commits.Add(1)
					return c.verdict
				}
				return pgtest.Pass
			})
			timeout := map[bool]string{false: "1m", true: "2s"}[c.unreachable]
			j := mustBegin(t, openSink(t, proxy.URL, "table", "t", "connect_timeout", timeout), requestFor(sinks.Overwrite, ids(t)))
			require.NoError(t, j.write(0, row("3")))
			if c.unreachable {
				proxy.Refuse()
			}
			for range 2 {
				if err := j.commit(); c.want == "" {
					require.NoError(t, err)
				} else {
					require.ErrorContains(t, err, c.want)
				}
			}
			assert.EqualValues(t, 1, commits.Load())
			assert.Equal(t, c.rows, idsIn(t, db, "t"))
		})
	}
}

func TestCommitTakesExactlyTheWritersMessages(t *testing.T) {
	db := database(t, oldTable)
	s := openSink(t, db.URL, "table", "t")
	for want, change := range map[string]func(*job){
		"not among": func(j *job) { j.messages = nil },
		"repeated":  func(j *job) { j.messages = append(j.messages, j.messages...) },
		"not one":   func(j *job) { j.messages = append(j.messages, sinks.Message("?")) },
		"did not finish": func(j *job) {
			writer, err := j.Writer(t.Context(), sinks.Task{Index: 1})
			require.NoError(t, err)
			require.NoError(t, writer.Close())
		},
	} {
		j := mustBegin(t, s, requestFor(sinks.Overwrite, ids(t)))
		require.NoError(t, j.write(0, row("3")))
		change(j)
		assert.ErrorContains(t, j.commit(), want)
		assert.Equal(t, "1,2", idsIn(t, db, "t"))
	}
}

func TestAnErrorLeavesOutATableThatTheStatementNames(t *testing.T) {
	s := openSink(t, database(t, "CREATE VIEW v AS SELECT 1 AS id").URL)
	for name, want := range map[string]string{"v": "^it is a view", "V": "^table public.v: it is a view"} {
		_, err := s.Plan(t.Context(), sinks.Request{Mode: sinks.Append, Targets: []sinks.Target{{Table: []string{name}, Schema: ids(t)}}})
		assert.Regexp(t, want, err)
	}
}
