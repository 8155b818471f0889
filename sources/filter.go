package sources

// Operator is the test that a Filter makes, spelled as in SQL.
type Operator string

// The operators. IsNull and IsNotNull take no value, In takes one or more, and the rest take one.
const (
	Equal          Operator = "="
	NotEqual       Operator = "<>"
	Less           Operator = "<"
	LessOrEqual    Operator = "<="
	Greater        Operator = ">"
	GreaterOrEqual Operator = ">="
	In             Operator = "IN"
	IsNull         Operator = "IS NULL"
	IsNotNull      Operator = "IS NOT NULL"
)

// Filter compares one column with constants. It has DuckDB's meaning: text compares byte by
// byte, with case and trailing spaces, and a NULL passes only IsNull.
type Filter struct {
	// Column is a position in the table's schema. It need not be among the requested columns.
	Column   int
	Operator Operator
	// Values are values of the column's own type as plain text: true, -12.50, 2024-01-31,
	// 2024-01-31 08:00:00.5, and 2024-01-31 08:00:00+00 for an instant. None is NULL.
	Values []string
}
