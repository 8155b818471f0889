package postgres

import (
	"context"
	"fmt"

	pg "github.com/stsql/stsql/internal/postgres"
)

// sequence gives a column that the load writes its later values.
type sequence struct {
	OID uint32
	// SQL is its name as the server quotes it.
	SQL       string
	Column    string
	Ascending bool
	// Movable says that the user may compare it with the column, and set it.
	Movable bool
}

// sequences finds those of identity columns, and those that a default does nothing but call.
func (t table) sequences(ctx context.Context, conn *pg.Conn) ([]sequence, error) {
	var numbers []string
	for _, column := range t.columns {
		if logical := column.Wire.Logical(); column.HasDefault && (logical.Kind.IsNumber() || logical.Numeric) {
			numbers = append(numbers, column.Name)
		}
	}
	if len(numbers) == 0 {
		return nil, nil
	}
	return pg.Structs[sequence](ctx, conn, `
		SELECT s.seqrelid, s.seqrelid::regclass::text, a.attname::text, s.seqincrement > 0,
		       has_sequence_privilege(s.seqrelid, 'SELECT') AND has_sequence_privilege(s.seqrelid, 'UPDATE')
		       AND has_column_privilege(a.attrelid, a.attnum, 'SELECT')
		FROM pg_attribute a, pg_sequence s
		WHERE a.attrelid = $1 AND a.attname = ANY ($2::name[]) AND s.seqrelid IN (
			SELECT objid FROM pg_depend
			WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = a.attrelid AND refobjsubid = a.attnum AND deptype = 'i'
			UNION SELECT d.refobjid FROM pg_attrdef f JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = f.oid
			WHERE f.adrelid = a.attrelid AND f.adnum = a.attnum AND d.refclassid = 'pg_class'::regclass
			  AND pg_get_expr(f.adbin, 0) ~ '^nextval\(''.*''::regclass\)$')
		ORDER BY s.seqrelid`, t.OID, numbers)
}

func (s sequence) step() string {
	if !s.Movable {
		return fmt.Sprintf("sequence %s is left as it is, and may repeat loaded values; moving it takes SELECT and UPDATE on it, and SELECT on column %s",
			s.SQL, pg.Quote(s.Column))
	}
	return fmt.Sprintf("move sequence %s past the values of %s", s.SQL, pg.Quote(s.Column))
}

// advanceSequences never moves one back. A sequence does not roll back, so this comes last.
// It returns a notice for each that the user may not move.
func (t table) advanceSequences(ctx context.Context, conn *pg.Conn) (notices []string, err error) {
	sequences, err := t.sequences(ctx, conn)
	if err != nil {
		return nil, err
	}
	for _, s := range sequences {
		if !s.Movable {
			notices = append(notices, s.step())
		} else if err := conn.Exec(ctx, s.advanceStatement(t.Relation)); err != nil {
			return nil, fmt.Errorf("%s: %w", s.step(), err)
		}
	}
	return notices, nil
}

func (s sequence) advanceStatement(relation pg.Relation) string {
	furthest, beyond := "max", ">"
	if !s.Ascending {
		furthest, beyond = "min", "<"
	}
	// The lock keeps a concurrent load from setting it between this one's reading and setting.
	return fmt.Sprintf(`
		SELECT pg_advisory_xact_lock(%[1]d, hashoid(%[2]d::oid));
		SELECT setval(seqrelid, least(greatest(loaded, seqmin), seqmax)::int8)
		FROM (SELECT %[3]s(%[4]s) FROM %[5]s) AS keys(loaded), %[6]s AS state, pg_sequence
		WHERE seqrelid = %[2]d::oid AND (loaded %[7]s last_value OR loaded = last_value AND NOT is_called)`,
		advisoryClass, s.OID, furthest, pg.Quote(s.Column), relation.SQL(), s.SQL, beyond)
}
