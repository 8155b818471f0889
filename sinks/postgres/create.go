package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	pg "github.com/stsql/stsql/internal/postgres"
	"github.com/stsql/stsql/internal/postgres/types"
	"github.com/stsql/stsql/typemap"
)

// definition is a table to create. Every type is spelt by the server.
type definition struct {
	Columns []pg.Column
	Key     []string `json:",omitempty"`
}

// designer chooses the types of new tables.
type designer struct {
	conn  *pg.Conn
	types map[string]*pg.Type
}

// define returns the table that holds a schema, and lines that say where it departs from it.
func (d *designer) define(ctx context.Context, schema typemap.Schema) (def definition, notes []string, err error) {
	for _, column := range schema.Columns {
		if err := pg.CheckIdentifier(column.Name); err != nil {
			return def, nil, fmt.Errorf("%w; rename the column with AS", err)
		}
		// The server would cut it, and the next load would then find no column of this name.
		if len(column.Name) > types.MaxNameBytes {
			return def, nil, fmt.Errorf("the name of column %s is longer than PostgreSQL's %d bytes; rename it with AS",
				pg.Quote(column.Name), types.MaxNameBytes)
		}
		chosen, note, err := d.typeOf(ctx, column)
		if err != nil {
			return def, nil, fmt.Errorf("column %s: %w", pg.Quote(column.Name), err)
		}
		if note != "" {
			notes = append(notes, note)
		}
		def.Columns = append(def.Columns, pg.Column{Name: column.Name, Type: chosen, NotNull: column.NotNull})
	}
	for _, name := range schema.PrimaryKey {
		position := schema.Index(name)
		if position < 0 {
			return def, nil, fmt.Errorf("the primary key names %s, which is not a column", pg.Quote(name))
		}
		def.Columns[position].NotNull = true
		def.Key = append(def.Key, def.Columns[position].Name)
	}
	return def, notes, nil
}

// typeOf prefers a column's own PostgreSQL type, if this database has one that holds the same values.
func (d *designer) typeOf(ctx context.Context, column typemap.Column) (chosen pg.Type, note string, err error) {
	var native *pg.Type
	isNative := column.Native.System == types.System
	if isNative {
		if native, err = d.lookUp(ctx, column.Native.Name); err != nil {
			return chosen, "", err
		}
		if native != nil && native.Wire.Logical().Equal(column.Type) {
			return *native, "", nil
		}
	}
	usual, err := d.lookUp(ctx, types.For(column.Type))
	switch {
	case err != nil:
		return chosen, "", err
	case usual == nil:
		return chosen, "", fmt.Errorf("PostgreSQL has no type for %s; cast it to VARCHAR", column.Type)
	case isNative && native == nil:
		note = fmt.Sprintf("column %s is %s, since this database has no type %q", pg.Quote(column.Name), usual.SQL, column.Native.Name)
	case isNative:
		note = fmt.Sprintf("column %s is %s, since %s here is not %s", pg.Quote(column.Name), usual.SQL, native.SQL, column.Type)
	}
	return *usual, note, nil
}

// lookUp returns nil if there is no such type.
func (d *designer) lookUp(ctx context.Context, name string) (*pg.Type, error) {
	if _, asked := d.types[name]; !asked {
		found, ok, err := d.conn.FindType(ctx, name)
		if err != nil {
			return nil, err
		}
		if d.types[name] = nil; ok {
			d.types[name] = &found
		}
	}
	return d.types[name], nil
}

func checkCreatable(ctx context.Context, conn *pg.Conn, schema string) error {
	allowed, err := pg.Value[bool](ctx, conn, "SELECT has_schema_privilege($1::text, 'CREATE')", schema)
	if err == nil && !allowed {
		return errors.New("it does not exist, and the user lacks the CREATE privilege on its schema")
	}
	return err
}

// createStatement leaves out the key, which is faster to build after the load. finalName is the
// name that the table will have, or "" to let the server name its constraints.
func (def definition) createStatement(relation pg.Relation, finalName string) string {
	columns := make([]string, len(def.Columns))
	for i, column := range def.Columns {
		columns[i] = pg.Quote(column.Name) + " " + column.SQL
		if !column.NotNull {
			continue
		}
		// From version 18 the server keeps such a name, and would make it from the passing one.
		if constraint := finalName + "_" + column.Name + "_not_null"; finalName != "" && len(constraint) <= types.MaxNameBytes {
			columns[i] += " CONSTRAINT " + pg.Quote(constraint)
		}
		columns[i] += " NOT NULL"
	}
	return "CREATE TABLE " + relation.SQL() + " (" + strings.Join(columns, ", ") + ")"
}

// keyStatements returns none if there is no key.
func (def definition) keyStatements(relation pg.Relation) []string {
	if len(def.Key) == 0 {
		return nil
	}
	return []string{"ALTER TABLE " + relation.SQL() + " ADD PRIMARY KEY (" + pg.QuoteAll(def.Key) + ")"}
}
