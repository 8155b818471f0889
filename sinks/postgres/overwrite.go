package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	pg "github.com/stsql/stsql/internal/postgres"
)

// policy says what happens to the rows that the tables already hold.
type policy struct{ overwrite, truncate bool }

func (p policy) guarantee() string {
	switch {
	case p.truncate:
		return "One transaction: a crash leaves the old rows, but readers wait for the commit, and one whose snapshot is older sees an empty table."
	case p.overwrite:
		return "One transaction: readers see the old rows until it commits and then the new ones, other writers wait, and a crash leaves the old rows."
	default:
		return "One transaction: readers see all of the new rows or none, and a crash leaves none."
	}
}

func (p policy) lockStatement(relation pg.Relation) string {
	mode := "ROW EXCLUSIVE"
	if p.truncate {
		mode = "ACCESS EXCLUSIVE"
	} else if p.overwrite {
		mode = "SHARE ROW EXCLUSIVE"
	}
	return "LOCK TABLE " + relation.SQL() + " IN " + mode + " MODE"
}

func (p policy) lock(ctx context.Context, conn *pg.Conn, relation pg.Relation) error {
	err := conn.Exec(ctx, p.lockStatement(relation))
	if p.truncate && pg.IsLockTimeout(err) {
		return fmt.Errorf("%w; TRUNCATE waits for every reader, this statement's own included, so try overwrite_method = 'delete'", err)
	}
	return err
}

// check refuses an overwrite that the catalog shows would not replace exactly these tables' rows.
func (p policy) check(ctx context.Context, conn *pg.Conn, tables []table) error {
	if !p.overwrite {
		return nil
	}
	members := membersOf(tables)
	for _, t := range tables {
		err := p.checkTraits(t.traits)
		if err == nil {
			err = p.checkReferences(ctx, conn, t, members)
		}
		if err != nil {
			return fmt.Errorf("table %s cannot be overwritten: %w", t.Relation, err)
		}
	}
	return nil
}

func (p policy) checkTraits(t traits) error {
	switch {
	case t.Inherited:
		return errors.New("that would also empty the tables that inherit from it; overwrite each of those instead")
	case p.truncate && !t.Truncatable:
		return errors.New("the user lacks the TRUNCATE privilege on it")
	case !p.truncate && !t.Deletable:
		return errors.New("the user lacks the DELETE privilege on it")
	case !p.truncate && t.DeleteRule:
		return errors.New("its rule on DELETE could keep old rows or change other tables; try overwrite_method = 'truncate'")
	}
	return nil
}

// checkReferences looks for foreign keys from outside the tables that are being overwritten.
func (p policy) checkReferences(ctx context.Context, conn *pg.Conn, t table, overwritten []uint32) error {
	type reference struct{ Name, Table, Action string }
	references, err := pg.Structs[reference](ctx, conn, `
		SELECT conname::text, conrelid::regclass::text,
		       CASE confdeltype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' WHEN 'd' THEN 'SET DEFAULT' ELSE '' END
		FROM pg_constraint WHERE contype = 'f' AND confrelid = ANY ($1) AND conrelid <> ALL ($2) ORDER BY oid`, t.Members, overwritten)
	for _, r := range references {
		switch {
		case r.Action != "":
			return fmt.Errorf("that would change table %s, whose foreign key %s is ON DELETE %s; "+
				"make the key NO ACTION DEFERRABLE, or use INSERT INTO", r.Table, pg.Quote(r.Name), r.Action)
		case p.truncate:
			return fmt.Errorf("table %s refers to it by the foreign key %s, which TRUNCATE does not allow; "+
				"use overwrite_method = 'delete'", r.Table, pg.Quote(r.Name))
		}
	}
	return err
}

// clearStatements empties the last table first, since those that are referred to are loaded first.
func (p policy) clearStatements(tables []table) []string {
	var names, deletes []string
	for _, t := range slices.Backward(tables) {
		names, deletes = append(names, t.SQL()), append(deletes, "DELETE FROM "+t.SQL())
	}
	if p.truncate {
		return []string{"TRUNCATE " + strings.Join(names, ", ")}
	}
	return deletes
}

// clear removes the old rows of locked tables.
func (p policy) clear(ctx context.Context, conn *pg.Conn, tables []table) error {
	if !p.overwrite || len(tables) == 0 {
		return nil
	}
	if err := p.check(ctx, conn, tables); err != nil {
		return err
	}
	remove := func() error {
		// A deferrable foreign key is then checked against the new rows.
		return conn.Exec(ctx, "SET CONSTRAINTS ALL DEFERRED; "+strings.Join(p.clearStatements(tables), "; "))
	}
	var err error
	if slices.ContainsFunc(tables, func(t table) bool { return t.ClearTrigger }) {
		err = superviseTriggers(ctx, conn, tables, remove)
	} else {
		err = remove()
	}
	if err != nil {
		names := make([]string, len(tables))
		for i, t := range tables {
			names[i] = t.String()
		}
		return fmt.Errorf("table %s cannot be overwritten: %w", strings.Join(names, ", "), err)
	}
	return nil
}

// selectChanges gives a line for each other table that the session has written, with a count of rows.
const selectChanges = `
SELECT relid::regclass::text, n_tup_ins + n_tup_upd + n_tup_del FROM pg_stat_xact_user_tables
WHERE relid <> ALL ($1) AND n_tup_ins + n_tup_upd + n_tup_del > 0
UNION ALL SELECT relation::regclass::text, -1 FROM pg_locks JOIN pg_class c ON c.oid = relation
WHERE pid = pg_backend_pid() AND relation >= 16384 AND relation <> ALL ($1) AND c.relkind IN ('r', 'f')
  AND (mode = 'AccessExclusiveLock' OR mode = 'RowExclusiveLock' AND (c.relkind = 'f' OR NOT current_setting('track_counts')::bool))`

// superviseTriggers runs remove and looks at what the triggers did, which no catalog can foretell.
// Where the server counts no rows, a lock for writing stands for a change.
func superviseTriggers(ctx context.Context, conn *pg.Conn, tables []table, remove func() error) error {
	type change struct {
		Table string
		Rows  int64
	}
	before, err := pg.Structs[change](ctx, conn, selectChanges, membersOf(tables))
	if err != nil {
		return err
	}
	if err := remove(); err != nil {
		return err
	}
	after, err := pg.Structs[change](ctx, conn, selectChanges, membersOf(tables))
	if err != nil {
		return err
	}
	const fix = "disable the trigger, or choose the other overwrite_method"
	for _, changed := range after {
		if !slices.Contains(before, changed) {
			return fmt.Errorf("removing its rows fires a trigger that changes table %s; %s", changed.Table, fix)
		}
	}
	for _, t := range tables {
		left, err := pg.Value[bool](ctx, conn, "SELECT EXISTS (SELECT FROM "+t.SQL()+")")
		if err != nil {
			return err
		}
		if left {
			return fmt.Errorf("a trigger keeps old rows in %s; %s", t.Relation, fix)
		}
	}
	return nil
}
