package postgres

import (
	"context"
	"errors"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

var errIncomplete = errors.New("the server ended the COPY without completing it")

// watch interrupts the session if ctx ends before stop is called. stop reports whether the
// session is untouched, and waits for an interruption that has begun.
func (c *Conn) watch(ctx context.Context) (stop func() bool) {
	done := make(chan struct{})
	stopWatching := context.AfterFunc(ctx, func() {
		defer close(done)
		c.interrupt()
	})
	return func() bool {
		if stopWatching() {
			return true
		}
		<-done
		return false
	}
}

// CopyOut is a running COPY TO STDOUT, read by the caller's own goroutine.
type CopyOut struct {
	ctx      context.Context
	conn     *Conn
	wire     *pgconn.PgConn
	unwatch  func() bool
	rows     int64
	complete bool
	ended    bool
}

// CopyOut starts a COPY that ctx governs. The session is busy until the result is closed.
func (c *Conn) CopyOut(ctx context.Context, sql string) (*CopyOut, error) {
	out := &CopyOut{ctx: ctx, conn: c, wire: c.conn.PgConn(), unwatch: c.watch(ctx)}
	// Unlike a simple query, these messages cannot carry a second statement.
	frontend := out.wire.Frontend()
	frontend.SendParse(&pgproto3.Parse{Query: sql})
	frontend.SendBind(&pgproto3.Bind{})
	frontend.SendExecute(&pgproto3.Execute{})
	frontend.SendSync(&pgproto3.Sync{})
	if err := frontend.Flush(); err != nil {
		out.Close()
		return nil, c.explain(ctx, err)
	}
	return out, nil
}

// Next returns a message's data, which is valid until the next call. It returns io.EOF only
// after the server has completed the COPY.
func (o *CopyOut) Next() ([]byte, error) {
	for {
		message, err := o.wire.ReceiveMessage(context.Background())
		if err != nil {
			return nil, o.conn.explain(o.ctx, err)
		}
		switch message := message.(type) {
		case *pgproto3.CopyData:
			return message.Data, nil
		case *pgproto3.ErrorResponse:
			return nil, o.conn.explain(o.ctx, pgconn.ErrorResponseToPgError(message))
		case *pgproto3.CommandComplete:
			o.rows, o.complete = pgconn.NewCommandTag(string(message.CommandTag)).RowsAffected(), true
		case *pgproto3.ReadyForQuery:
			if !o.complete {
				return nil, errIncomplete
			}
			o.ended = true
			return nil, io.EOF
		}
	}
}

// Rows returns the server's count of rows, once Next has returned io.EOF.
func (o *CopyOut) Rows() int64 { return o.rows }

// Close must be called once. It closes the session too, unless the COPY was read to its end.
func (o *CopyOut) Close() {
	untouched := o.unwatch()
	if untouched && o.ended {
		return
	}
	if untouched && !o.conn.Closed() {
		o.conn.interrupt()
	}
	o.conn.Close()
}
