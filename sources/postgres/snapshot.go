package postgres

import (
	"context"
	"errors"
	"slices"

	pg "github.com/stsql/stsql/internal/postgres"
)

var errChanged = errors.New("it was truncated, rewritten or altered after the statement's snapshot was taken; run the statement again")

// snapshot is the transaction that exports what every reader sees, and holds the table locks.
type snapshot struct {
	conn *pg.Conn
	id   string
	// verified holds the locked relations that are known to be as the snapshot saw them.
	verified []uint32
}

func exportSnapshot(ctx context.Context, server *pg.Server) (*snapshot, error) {
	conn, err := server.Connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &snapshot{conn: conn, verified: []uint32{}}
	if err = conn.Begin(ctx, pg.ReadOnly); err == nil {
		s.id, err = pg.Value[string](ctx, conn, "SELECT pg_export_snapshot()")
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return s, nil
}

// lock plans a SELECT, and returns the planner's estimate of its rows. Unlike LOCK TABLE, that
// works on every kind of relation and with privileges on single columns.
func (s *snapshot) lock(ctx context.Context, selection string) (int64, error) {
	type explained struct {
		Plan struct {
			Rows float64 `json:"Plan Rows"`
		}
	}
	plans, err := pg.Value[[]explained](ctx, s.conn, "EXPLAIN (FORMAT JSON) "+selection)
	if err != nil || len(plans) == 0 {
		return 0, err
	}
	return int64(min(plans[0].Plan.Rows, 1<<62)), nil
}

// selectShapes gives a line for each relation that changes with whatever a snapshot cannot hide:
// its file, name, columns, definition and children.
const selectShapes = `
SELECT ROW(c.oid, c.relfilenode, c.relnamespace, c.relname,
           ARRAY(SELECT ROW(attnum, attname, atttypid, atttypmod, attnotnull) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
           ARRAY(SELECT xmin FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '1'),
           ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid ORDER BY inhrelid))::text
FROM pg_class c WHERE c.oid = ANY ($1) AND c.relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY c.oid`

// verify checks that the newly locked relations have not changed since the snapshot was taken,
// by comparing its catalog with the present one. A truncated table would look empty.
func (s *snapshot) verify(ctx context.Context, pool *pool) error {
	const firstUserOID = 16384
	locked, err := pg.Values[uint32](ctx, s.conn, `
		SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation >= $1
		EXCEPT SELECT unnest($2::oid[])`, uint32(firstUserOID), s.verified)
	if err != nil || len(locked) == 0 {
		return err
	}
	then, err := pg.Values[string](ctx, s.conn, selectShapes, locked)
	if err != nil {
		return err
	}
	present, err := pool.take(ctx, "")
	if err != nil {
		return err
	}
	now, err := pg.Values[string](ctx, present.Conn, selectShapes, locked)
	pool.give(present)
	switch {
	case err != nil:
		return err
	case !slices.Equal(then, now):
		return errChanged
	}
	s.verified = append(s.verified, locked...)
	return nil
}
