package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pg "github.com/stsql/stsql/internal/postgres"
	"github.com/stsql/stsql/typemap"
)

// table is a table that exists, and the columns of it that a load writes.
type table struct {
	pg.Relation
	traits
	columns []pg.Column
}

// traits are what the catalog says of a table together with its partitions.
type traits struct {
	// Members are the table and its partitions.
	Members []uint32
	// Foreign says that a partition lies on another server.
	Foreign     bool
	RowSecurity bool
	Insertable  bool
	Deletable   bool
	Truncatable bool
	Inherited   bool
	DeleteRule  bool
	// InsertTrigger says that a trigger sees each row first, and may change or drop it.
	InsertTrigger bool
	// ClearTrigger says that a trigger runs on DELETE or TRUNCATE.
	ClearTrigger bool
}

// In tgtype, 1 is FOR EACH ROW, 2 BEFORE, 4 INSERT, 8 DELETE and 32 TRUNCATE.
const selectTraits = `
WITH RECURSIVE family(oid) AS (
	SELECT $1::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid),
members AS (SELECT c.oid, c.relkind FROM family JOIN pg_class c USING (oid) WHERE c.oid = $1::oid OR c.relispartition),
triggers AS (SELECT tgtype FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM members) AND NOT tgisinternal AND tgenabled <> 'D')
SELECT array_agg(oid), bool_or(relkind = 'f'), row_security_active($1::oid),
       has_table_privilege($1::oid, 'INSERT'), has_table_privilege($1::oid, 'DELETE'), has_table_privilege($1::oid, 'TRUNCATE'),
       count(*) < (SELECT count(*) FROM family),
       EXISTS (SELECT FROM pg_rewrite WHERE ev_class = $1::oid AND ev_type = '4' AND ev_enabled <> 'D'),
       EXISTS (SELECT FROM triggers WHERE tgtype & 7 = 7), EXISTS (SELECT FROM triggers WHERE tgtype & 40 <> 0)
FROM members`

// readTable describes a table that is to take the named columns, or says why it cannot.
func readTable(ctx context.Context, conn *pg.Conn, relation pg.Relation, names []string) (t table, err error) {
	t.Relation = relation
	if t.traits, err = pg.Struct[traits](ctx, conn, selectTraits, relation.OID); err != nil {
		return t, err
	}
	switch {
	case t.Foreign:
		return t, errors.New("it is or holds a foreign table, whose rows would not commit with the transaction; load it on its own server")
	case t.Kind != pg.KindTable && t.Kind != pg.KindPartitioned:
		return t, errors.New("it is a view; load the table behind it")
	case !t.Insertable:
		return t, errors.New("the user lacks the INSERT privilege on it")
	case t.RowSecurity:
		return t, errors.New("row security applies to this user, so COPY cannot load it and DELETE could leave rows behind; " +
			"connect as its owner or as a role with BYPASSRLS")
	}
	all, err := conn.Columns(ctx, relation.OID)
	if err != nil {
		return t, err
	}
	t.columns, err = pick(all, names, t.InsertTrigger)
	return t, err
}

// pick returns the named columns, having checked that the others can be left out.
func pick(all []pg.Column, names []string, triggerMayFill bool) ([]pg.Column, error) {
	picked, taken := make([]pg.Column, len(names)), make([]bool, len(all))
	allNames := pg.ColumnNames(all)
	for i, name := range names {
		position, err := pg.MatchColumn(name, allNames)
		switch {
		case err != nil:
			return nil, err
		case taken[position]:
			return nil, fmt.Errorf("two columns go to %s; rename one with AS", pg.Quote(all[position].Name))
		case all[position].Generated:
			return nil, fmt.Errorf("column %s is generated, so it takes no values; leave it out of the query", pg.Quote(name))
		}
		picked[i], taken[position] = all[position], true
	}
	for i, column := range all {
		if !taken[i] && (column.NotNull || column.RejectsNull) && !column.HasDefault && !triggerMayFill {
			return nil, fmt.Errorf("column %s is NOT NULL and has no default; add it to the query", pg.Quote(column.Name))
		}
	}
	return picked, nil
}

// schemaOf returns what the writers of columns take, under the names that the request gave them.
func schemaOf(columns []pg.Column, names []string) typemap.Schema {
	var schema typemap.Schema
	for i, column := range columns {
		logical := column.Logical()
		logical.Name, logical.NotNull = names[i], column.NotNull || column.RejectsNull
		schema.Columns = append(schema.Columns, logical)
	}
	return schema
}

// checkPlanned fails unless the columns still take the values that the plan converts to.
func (t table) checkPlanned(planned typemap.Schema) error {
	for i, now := range schemaOf(t.columns, planned.Names()).Columns {
		if then := planned.Columns[i]; now.Native != then.Native || !now.Type.Equal(then.Type) {
			return fmt.Errorf("column %s is now %s, not %s as when the statement was planned; run the statement again",
				pg.Quote(now.Name), now.Native.Name, then.Native.Name)
		}
	}
	return nil
}

func membersOf(tables []table) []uint32 {
	var members []uint32
	for _, t := range tables {
		members = slices.Concat(members, t.Members)
	}
	return members
}
