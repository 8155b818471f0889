package postgres

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	pg "github.com/stsql/stsql/internal/postgres"
	"github.com/stsql/stsql/sources"
)

const (
	dayPattern      = `(?:[1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])-\d\d-\d\d`
	clockPattern    = `\d\d:\d\d:\d\d(?:\.\d{1,6})?`
	infinityPattern = `|-?infinity`
)

// constants lists the types, apart from text, that the server orders as DuckDB does, with the
// spellings that both read as the same value.
var constants = map[uint32]*regexp.Regexp{
	pgtype.BoolOID:        whole(`true|false`),
	pgtype.Int2OID:        whole(`-?\d+`),
	pgtype.Int4OID:        whole(`-?\d+`),
	pgtype.Int8OID:        whole(`-?\d+`),
	pgtype.OIDOID:         whole(`\d+`),
	pgtype.NumericOID:     whole(`-?(?:\d+(?:\.\d*)?|\.\d+)`),
	pgtype.DateOID:        whole(dayPattern + infinityPattern),
	pgtype.TimeOID:        whole(clockPattern),
	pgtype.TimestampOID:   whole(dayPattern + ` ` + clockPattern + infinityPattern),
	pgtype.TimestamptzOID: whole(dayPattern + ` ` + clockPattern + `[+-]\d\d(?::\d\d){0,2}` + infinityPattern),
	pgtype.UUIDOID:        whole(`[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`),
}

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) }

var comparisons = []sources.Operator{
	sources.Equal, sources.NotEqual, sources.Less, sources.LessOrEqual, sources.Greater, sources.GreaterOrEqual,
}

// condition returns a filter as SQL, or "" if the server might pass other rows than DuckDB.
func (t *table) condition(filter sources.Filter) string {
	column := t.columns[t.shown[filter.Column]]
	name, wire := pg.Quote(column.Name), column.Wire
	if filter.Operator == sources.IsNull || filter.Operator == sources.IsNotNull {
		if wire.Composite {
			return ""
		}
		return name + " " + string(filter.Operator)
	}
	if wire.OID == pgtype.TextOID || wire.OID == pgtype.VarcharOID {
		test := testOf(filter, "pg_catalog.text", pg.IsText)
		if test == "" || !t.bytewise {
			return ""
		}
		exact := name + ` COLLATE pg_catalog."C" ` + test
		if filter.Operator == sources.Equal || filter.Operator == sources.In {
			// Equal bytes are equal in every collation, so this adds only the use of an index.
			return allOf(name+" "+test, exact)
		}
		return exact
	}
	spelling, ordered := constants[wire.OID]
	if !ordered || wire.Logical().Numeric {
		return ""
	}
	if test := testOf(filter, wire.Cast(), spelling.MatchString); test != "" {
		return name + " " + test
	}
	return ""
}

// testOf returns what follows the column in a comparison, or "".
func testOf(filter sources.Filter, cast string, valid func(string) bool) string {
	values := make([]string, len(filter.Values))
	for i, value := range filter.Values {
		if !valid(value) {
			return ""
		}
		values[i] = pg.Literal(value) + "::" + cast
	}
	switch {
	case filter.Operator == sources.In && len(values) > 0:
		return "IN (" + strings.Join(values, ", ") + ")"
	case slices.Contains(comparisons, filter.Operator) && len(values) == 1:
		return string(filter.Operator) + " " + values[0]
	default:
		return ""
	}
}
