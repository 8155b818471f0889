// Package types maps PostgreSQL's types to and from the logical ones.
package types

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/stsql/stsql/typemap"
)

// System is the System of a typemap.Native that names a PostgreSQL type.
const System = "postgres"

// MaxNameBytes is the length at which the server cuts identifiers and values of type name.
const MaxNameBytes = 63

// MoneyOID is the type money, which pgtype has no constant for.
const MoneyOID = 790

// Type is a type as its values travel: a domain is its base type.
type Type struct {
	OID uint32
	// Modifier is the server's encoding of length, precision and scale, or -1.
	Modifier int32
	// Element is the element of an array that does not travel as text.
	Element *Type `json:",omitempty"`
	// ElementOID is the element's type as the array names it, which may be a domain.
	ElementOID uint32 `json:",omitempty"`
	// Composite marks a row type, for which IS NULL looks at the fields.
	Composite bool `json:",omitempty"`
	// CountsBytes says that the database has no encoding, so that a length is in bytes.
	CountsBytes bool `json:",omitempty"`
}

// table holds the types that have a logical type of their own. All others travel as text.
var table = map[uint32]struct {
	name string
	kind typemap.Kind
}{
	pgtype.BoolOID:        {"bool", typemap.Boolean},
	pgtype.Int2OID:        {"int2", typemap.Int16},
	pgtype.Int4OID:        {"int4", typemap.Int32},
	pgtype.Int8OID:        {"int8", typemap.Int64},
	pgtype.OIDOID:         {"oid", typemap.Uint32},
	pgtype.Float4OID:      {"float4", typemap.Float},
	pgtype.Float8OID:      {"float8", typemap.Double},
	pgtype.NumericOID:     {"numeric", typemap.Decimal},
	pgtype.TextOID:        {"text", typemap.String},
	pgtype.VarcharOID:     {"varchar", typemap.String},
	pgtype.BPCharOID:      {"bpchar", typemap.String},
	pgtype.NameOID:        {"name", typemap.String},
	pgtype.ByteaOID:       {"bytea", typemap.Bytes},
	pgtype.DateOID:        {"date", typemap.Date},
	pgtype.TimeOID:        {"time", typemap.Time},
	pgtype.TimestampOID:   {"timestamp", typemap.Timestamp},
	pgtype.TimestamptzOID: {"timestamptz", typemap.TimestampTZ},
	pgtype.IntervalOID:    {"interval", typemap.Interval},
	pgtype.UUIDOID:        {"uuid", typemap.UUID},
	pgtype.JSONOID:        {"json", typemap.JSON},
	pgtype.JSONBOID:       {"jsonb", typemap.JSON},
}

const (
	// modifierBias is added to the lengths and precisions in a modifier.
	modifierBias = 4
	// The server's limits.
	maxNumericDigits = 1000
	maxVarcharLength = 10 << 20
)

// AsText reports whether values travel as the text that the server prints and reads.
func (t Type) AsText() bool {
	_, known := table[t.OID]
	return !known && t.Element == nil
}

// Cast returns the name of a scalar type that does not travel as text, without its modifier.
func (t Type) Cast() string { return "pg_catalog." + table[t.OID].name }

// Logical returns the logical type that holds every value of t.
func (t Type) Logical() typemap.Type {
	switch {
	case t.Element != nil:
		return typemap.ArrayOf(t.Element.Logical())
	case t.AsText():
		return typemap.Of(typemap.String)
	case t.OID == pgtype.NumericOID:
		return t.logicalNumber()
	}
	logical := typemap.Of(table[t.OID].kind)
	switch {
	case t.Modifier < 0:
	case logical.Kind == typemap.String:
		logical.Length = int(t.Modifier - modifierBias)
	case logical.Kind.HasFraction():
		logical.Precision = min(int(t.Modifier&0xffff), typemap.Micros)
	}
	return logical
}

func (t Type) logicalNumber() typemap.Type {
	precision, scale, bounded := t.Digits()
	digits := max(precision-scale, 0) + max(scale, 0)
	if !bounded || digits > maxNumericDigits {
		return typemap.NumberText()
	}
	return typemap.DecimalOf(digits, max(scale, 0))
}

// Digits returns the precision and scale of a numeric that has them. The scale may be negative,
// or above the precision.
func (t Type) Digits() (precision, scale int, bounded bool) {
	if t.Modifier < modifierBias {
		return 0, 0, false
	}
	packed := int(t.Modifier - modifierBias)
	const scaleBits, scaleSign = 0x7ff, 0x400
	return packed >> 16, (packed&scaleBits ^ scaleSign) - scaleSign, true
}

// Field is a unit of an interval, numbered as the server does.
type Field int

// The fields that can end an interval's range, as in INTERVAL DAY TO HOUR.
const (
	Month  Field = 1
	Year   Field = 2
	Day    Field = 3
	Hour   Field = 10
	Minute Field = 11
	Second Field = 12
)

// LastField returns the smallest unit that an interval type keeps.
func (t Type) LastField() Field {
	for _, field := range []Field{Second, Minute, Hour, Day, Month} {
		if t.Modifier>>16&(1<<field) != 0 {
			return field
		}
	}
	return Year
}

var created = map[typemap.Kind]string{
	typemap.Null:        "text",
	typemap.Boolean:     "boolean",
	typemap.Int8:        "smallint",
	typemap.Int16:       "smallint",
	typemap.Int32:       "integer",
	typemap.Int64:       "bigint",
	typemap.Uint8:       "smallint",
	typemap.Uint16:      "integer",
	typemap.Uint32:      "bigint",
	typemap.Uint64:      "numeric(20,0)",
	typemap.Float:       "real",
	typemap.Double:      "double precision",
	typemap.String:      "text",
	typemap.Bytes:       "bytea",
	typemap.Date:        "date",
	typemap.Time:        "time",
	typemap.Timestamp:   "timestamp",
	typemap.TimestampTZ: "timestamptz",
	typemap.Interval:    "interval",
	typemap.UUID:        "uuid",
	typemap.JSON:        "json", // jsonb would reorder keys and drop repeated ones
	typemap.Array:       "jsonb",
	typemap.Map:         "jsonb",
	typemap.Row:         "jsonb",
}

// For returns the name of the type that a new column of a logical type gets.
func For(t typemap.Type) string {
	switch {
	case t.Numeric && t.Precision == 0:
		return "numeric"
	case t.Numeric || t.Kind == typemap.Decimal:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Kind == typemap.String && t.Length > 0 && t.Length <= maxVarcharLength:
		return fmt.Sprintf("varchar(%d)", t.Length)
	case t.Kind.HasFraction() && t.Precision < typemap.Micros:
		return fmt.Sprintf("%s(%d)", created[t.Kind], t.Precision)
	case t.Kind == typemap.Array && !t.Children[0].Type.Kind.IsNested():
		return For(t.Children[0].Type) + "[]"
	default:
		return created[t.Kind]
	}
}
