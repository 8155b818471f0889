package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pg "github.com/stsql/stsql/internal/postgres"
	"github.com/stsql/stsql/typemap"
)

// table is a relation or the query, as one snapshot sees it.
type table struct {
	// label names it in messages.
	label string
	// prefix starts its errors. It is empty if the statement names the table, since they then have that name.
	prefix string
	// relation is the quoted name, or "" for the query.
	relation string
	snapshot string
	columns  []pg.Column
	// key holds the positions in columns of a primary key that the user may read.
	key     []int
	storage storage
	// bytewise says that the C collation orders text as DuckDB does.
	bytewise bool

	schema typemap.Schema
	// shown holds the position in columns of each column of schema.
	shown []int
	rows  int64
	notes []string
}

func (s *source) describe(ctx context.Context, name pg.Name, given typemap.TableName) (*table, error) {
	conn := s.snapshot.conn
	t := &table{label: "query", prefix: "query: ", snapshot: s.snapshot.id, bytewise: conn.StoresUTF8()}
	describe := func() error { return s.describeQuery(ctx, t) }
	if s.query == "" {
		relation, err := s.find(ctx, name)
		if err != nil {
			return nil, err
		}
		t.label, t.relation = "table "+relation.String(), relation.SQL()
		if t.prefix = t.label + ": "; slices.Contains(given, relation.Name) {
			t.prefix = ""
		}
		describe = func() error { return s.describeRelation(ctx, t, relation) }
	}
	verified := s.snapshot.verified
	err := conn.Try(ctx, describe)
	if err == nil {
		err = t.show(s.spec.Declared)
	} else {
		s.snapshot.verified = verified // the new locks went with the savepoint
	}
	if err != nil {
		return nil, fmt.Errorf("%s%w", t.prefix, err)
	}
	return t, nil
}

// find keeps a source of one table to that table.
func (s *source) find(ctx context.Context, name pg.Name) (pg.Relation, error) {
	relation, err := s.snapshot.conn.Find(ctx, name)
	if err != nil || pg.TableOption.Get(s.spec.Options) == "" {
		return relation, err
	}
	own, err := s.nameOf(nil)
	if err != nil || own == name {
		return relation, err
	}
	only, err := s.snapshot.conn.Find(ctx, own)
	if err == nil && only != relation {
		err = fmt.Errorf("the source has only the table %s; leave out `table` to read others", only)
	}
	return relation, err
}

func (s *source) describeRelation(ctx context.Context, t *table, relation pg.Relation) (err error) {
	conn := s.snapshot.conn
	if t.rows, err = s.snapshot.lock(ctx, "SELECT FROM "+t.relation); err != nil {
		return err
	}
	if err = s.snapshot.verify(ctx, s.pool); err != nil {
		return err
	}
	if t.columns, err = conn.Columns(ctx, relation.OID); err != nil {
		return err
	}
	if t.storage, err = readStorage(ctx, conn, relation); err != nil {
		return err
	}
	if t.storage.RowSecurity {
		t.notes = append(t.notes, "row security applies: only the rows that its policies allow are read")
	}
	if relation.Kind == pg.KindForeign {
		t.notes = append(t.notes, "a foreign table is outside the snapshot")
	}
	if t.storage.Inherited {
		return nil // a key does not hold across inheritance
	}
	if t.schema.PrimaryKey, err = conn.PrimaryKey(ctx, relation.OID); t.storage.Readable {
		for _, name := range t.schema.PrimaryKey {
			t.key = append(t.key, slices.Index(pg.ColumnNames(t.columns), name))
		}
	}
	return err
}

func (s *source) describeQuery(ctx context.Context, t *table) (err error) {
	conn := s.snapshot.conn
	// Only a whole statement can be prepared, so one that passes cannot close the parentheses around it.
	if t.columns, err = conn.QueryColumns(ctx, s.query); err != nil {
		return err
	}
	selection := "SELECT * FROM " + s.from("")
	if len(t.columns) == 0 {
		return errors.New("it must be a SELECT that returns columns")
	}
	if _, err = pg.Structs[struct{}](ctx, conn, "SELECT FROM "+s.from("")+" LIMIT 0"); err != nil {
		return fmt.Errorf("it must be a SELECT that only reads: %w", err)
	}
	seen := map[string]bool{}
	for _, column := range t.columns {
		if seen[column.Name] {
			return fmt.Errorf("it has two columns named %s; rename one with AS", pg.Quote(column.Name))
		}
		seen[column.Name] = true
	}
	if t.rows, err = s.snapshot.lock(ctx, selection); err != nil {
		return err
	}
	return s.snapshot.verify(ctx, s.pool)
}

// from returns what follows FROM for a table's relation.
func (s *source) from(relation string) string {
	if relation != "" {
		return relation
	}
	return "(\n" + s.query + "\n) AS query"
}

// show settles the schema: the declared columns, or else all.
func (t *table) show(declared typemap.Schema) error {
	names := pg.ColumnNames(t.columns)
	for _, column := range t.columns {
		t.schema.Columns = append(t.schema.Columns, column.Logical())
	}
	for _, column := range declared.Columns {
		position, err := pg.MatchColumn(column.Name, names)
		if err != nil {
			return err
		}
		t.shown = append(t.shown, position)
	}
	if len(declared.Columns) == 0 {
		for position := range t.columns {
			t.shown = append(t.shown, position)
		}
	}
	t.schema = t.schema.Project(t.shown)
	for i, column := range declared.Columns {
		if part := slices.Index(t.schema.PrimaryKey, t.schema.Columns[i].Name); part >= 0 {
			t.schema.PrimaryKey[part] = column.Name
		}
		t.schema.Columns[i].Name = column.Name
	}
	if len(declared.PrimaryKey) > 0 {
		t.schema.PrimaryKey = declared.PrimaryKey
	}
	return nil
}
