package postgres

import (
	"context"
	"encoding/binary"
	"net"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// maxMessageBytes keeps a huge row within the server's limit for one message.
const maxMessageBytes = 16 << 20

// CopyIn is a running COPY FROM STDIN. One goroutine at a time calls Send, and then End or Cancel.
type CopyIn struct {
	ctx     context.Context
	conn    *Conn
	unwatch func() bool
	// done is closed when the server has answered, with rows or err.
	done chan struct{}
	rows int64
	err  error
}

// CopyIn starts a COPY that ctx governs. failed is called, from another goroutine, as soon as
// the COPY is known to have failed.
func (c *Conn) CopyIn(ctx context.Context, sql string, failed func(error)) (*CopyIn, error) {
	in := &CopyIn{ctx: ctx, conn: c, unwatch: sync.OnceValue(c.watch(ctx)), done: make(chan struct{})}
	frontend := c.conn.PgConn().Frontend()
	frontend.SendQuery(&pgproto3.Query{String: sql})
	if err := frontend.Flush(); err != nil {
		in.unwatch()
		return nil, c.explain(ctx, err)
	}
	go func() {
		defer close(in.done)
		if in.err = c.explain(ctx, in.listen()); in.err != nil {
			failed(in.err)
			// The server discards data after an error, but one that is gone would leave Send blocked.
			_ = c.conn.PgConn().Conn().Close()
		}
	}()
	return in, nil
}

// listen reads while the data is sent, or notices from triggers would fill the socket.
func (in *CopyIn) listen() error {
	complete := false
	for {
		message, err := in.conn.conn.PgConn().ReceiveMessage(context.Background())
		if err != nil {
			return err
		}
		switch message := message.(type) {
		case *pgproto3.ErrorResponse:
			return pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CommandComplete:
			in.rows, complete = pgconn.NewCommandTag(string(message.CommandTag)).RowsAffected(), true
		case *pgproto3.ReadyForQuery:
			if !complete {
				return errIncomplete
			}
			return nil
		}
	}
}

// Send returns once the socket has taken the data.
func (in *CopyIn) Send(data []byte) error {
	for len(data) > 0 {
		size := min(len(data), maxMessageBytes)
		if err := in.send('d', data[:size]); err != nil {
			return err
		}
		data = data[size:]
	}
	return nil
}

func (in *CopyIn) send(kind byte, body []byte) error {
	message := net.Buffers{binary.BigEndian.AppendUint32([]byte{kind}, uint32(4+len(body))), body}
	_, err := message.WriteTo(in.conn.conn.PgConn().Conn())
	if err == nil {
		return nil
	}
	// A socket that cannot be written soon cannot be read either, and the server may have said why.
	if <-in.done; in.err != nil {
		return in.err
	}
	return in.conn.explain(in.ctx, err)
}

// End completes the COPY and returns the number of rows that the server stored.
// After an error the session can only be closed.
func (in *CopyIn) End() (int64, error) {
	err := in.send('c', nil)
	<-in.done
	if !in.unwatch() {
		return 0, context.Cause(in.ctx)
	}
	if in.err != nil {
		return 0, in.err
	}
	return in.rows, err
}

// Cancel stops the COPY. The session can then only be closed.
func (in *CopyIn) Cancel() {
	if in.unwatch() {
		in.conn.interrupt()
	}
	<-in.done
}
