package typemap

import (
	"fmt"
	"regexp"
	"strings"
)

var kindNames = [...]string{
	Null: "NULL", Boolean: "BOOLEAN",
	Int8: "TINYINT", Int16: "SMALLINT", Int32: "INTEGER", Int64: "BIGINT",
	Uint8: "UTINYINT", Uint16: "USMALLINT", Uint32: "UINTEGER", Uint64: "UBIGINT",
	Float: "FLOAT", Double: "DOUBLE", Decimal: "DECIMAL", String: "VARCHAR", Bytes: "BLOB",
	Date: "DATE", Time: "TIME", Timestamp: "TIMESTAMP", TimestampTZ: "TIMESTAMPTZ", Interval: "INTERVAL",
	UUID: "UUID", JSON: "JSON", Array: "ARRAY", Map: "MAP", Row: "STRUCT",
}

// String returns the kind's SQL name.
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("Kind(%d)", k)
	}
	return kindNames[k]
}

// String returns the type as it is written in a column list. Parse reads it back.
func (t Type) String() string {
	switch {
	case t.Numeric && t.Precision == 0:
		return "NUMERIC"
	case t.Numeric || t.Kind == Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case t.Length > 0:
		return fmt.Sprintf("%s(%d)", t.Kind, t.Length)
	case t.Kind.HasFraction() && t.Precision != Micros:
		return fmt.Sprintf("%s(%d)", t.Kind, t.Precision)
	case t.Kind == Array:
		return t.Children[0].Type.String() + "[]"
	case t.Kind == Map:
		return fmt.Sprintf("MAP(%s, %s)", t.Children[0].Type, t.Children[1].Type)
	case t.Kind == Row:
		fields := make([]string, len(t.Children))
		for i, field := range t.Children {
			fields[i] = fieldName(field.Name) + " " + field.Type.String()
		}
		return "STRUCT(" + strings.Join(fields, ", ") + ")"
	default:
		return t.Kind.String()
	}
}

var bareName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func fieldName(name string) string {
	if bareName.MatchString(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// MarshalText writes the type's name, so that serialised schemas do not depend on Kind's numbers.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (t *Type) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err == nil {
		*t = parsed
	}
	return err
}
