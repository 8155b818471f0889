package postgres

import (
	"context"
	"errors"
	"strings"
	"sync"

	pg "github.com/stsql/stsql/internal/postgres"
	"github.com/stsql/stsql/internal/postgres/pgcopy"
)

var (
	errAborted   = errors.New("the load was aborted")
	errCommitted = errors.New("the load has been committed")
)

// load is one transaction, which the writers take turns to feed.
type load struct {
	id      string
	server  *pg.Server
	policy  policy
	targets []*target
	money   pgcopy.Money
	notify  func(string)

	// ctx ends with the load, or with the first failure, which is then its cause.
	ctx  context.Context
	fail context.CancelCauseFunc

	// turn is a lock that can be waited for with a context. It guards what follows.
	turn chan struct{}
	conn *pg.Conn
	// stream is the running COPY, into current, or nil.
	stream  *pg.CopyIn
	current *target
	// decided says that Commit has run, with this outcome.
	decided bool
	outcome error

	mu      sync.Mutex
	writers []*writer
}

func newLoad(ctx context.Context, id string, server *pg.Server, conn *pg.Conn, policy policy) *load {
	l := &load{id: id, server: server, conn: conn, policy: policy, turn: make(chan struct{}, 1)}
	l.ctx, l.fail = context.WithCancelCause(ctx)
	return l
}

// send hands whole rows to the target's COPY. Rows that were sent in part cannot be taken back,
// so any failure from then on fails the load.
func (l *load) send(ctx context.Context, t *target, rows []byte) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer context.AfterFunc(ctx, func() { l.fail(context.Cause(ctx)) })()
	err := context.Cause(l.ctx)
	if err == nil && l.current != t {
		err = l.startCopy(t)
	}
	if err == nil {
		err = t.blame(l.stream.Send(rows))
	}
	return l.failWith(err)
}

// failWith fails the load unless err is nil, and returns its first failure.
func (l *load) failWith(err error) error {
	if err != nil {
		l.fail(err)
	}
	return context.Cause(l.ctx)
}

func (l *load) startCopy(t *target) (err error) {
	if err := l.endCopy(); err != nil {
		return err
	}
	// Frozen rows are visible to snapshots older than the commit. That is harmless in a table which
	// did not exist, unless other tables must appear to change with it.
	freeze := t.staged && len(l.targets) == 1
	l.stream, err = l.conn.CopyIn(l.ctx, copyStatement(t.table.Relation, t.table.columns, freeze), func(err error) { l.fail(t.blame(err)) })
	if err != nil {
		return t.blame(err)
	}
	if l.current = t; t.isBinary() {
		return t.blame(l.stream.Send([]byte(pgcopy.Header)))
	}
	return nil
}

func (l *load) endCopy() error {
	t := l.current
	if t == nil {
		return nil
	}
	if t.isBinary() {
		if err := l.stream.Send([]byte(pgcopy.Trailer)); err != nil {
			return t.blame(err)
		}
	}
	stored, err := l.stream.End()
	t.stored += stored
	l.stream, l.current = nil, nil
	return t.blame(err)
}

func (t *target) isBinary() bool { return !pgcopy.NeedsText(copyColumns(t.table.columns)) }

// blame names the table in an error, by the name that the user knows.
func (t *target) blame(err error) error {
	if server, ok := errors.AsType[pg.ServerError](err); ok && t.staged {
		shown := *server.PgError
		shown.Message = strings.ReplaceAll(shown.Message, t.table.Name, t.Name)
		shown.Where = strings.ReplaceAll(shown.Where, t.table.Name, t.Name)
		err = pg.ServerError{PgError: &shown}
	}
	return t.about(err)
}

// Abort cannot fail: the transaction ends with its session.
func (l *load) Abort(context.Context) error {
	l.end(errAborted)
	return nil
}

func (l *load) end(cause error) {
	l.fail(cause)
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	l.disconnect()
}

func (l *load) disconnect() {
	if l.stream != nil {
		l.stream.Cancel()
		l.stream, l.current = nil, nil
	}
	l.conn.Close()
}
