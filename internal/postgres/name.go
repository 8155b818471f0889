package postgres

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/stsql/stsql/internal/postgres/types"
	"github.com/stsql/stsql/typemap"
)

// Part is a part of a name as a user wrote it.
type Part struct {
	Text string
	// Exact says that it was quoted. Otherwise a name in another case matches if none is exact.
	Exact bool
}

// Name is a table's name as a user wrote it. Without a Schema the search path applies.
type Name struct{ Schema, Table Part }

var namePart = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([^".\s](?:[^".]*[^".\s])?))\s*(\.|$)`)

// ParseName reads table or schema.table, in which a part may be in double quotes.
func ParseName(text string) (Name, error) {
	var parts []Part
	for more := true; more && len(parts) <= 2; {
		match := namePart.FindStringSubmatch(text)
		if match == nil {
			return Name{}, errors.New("a part of the name is empty or has a stray double quote")
		}
		parts = append(parts, Part{Text: strings.ReplaceAll(match[1], `""`, `"`) + match[2], Exact: match[1] != ""})
		text, more = text[len(match[0]):], match[3] != ""
	}
	return nameOf(parts)
}

// NameOf returns the name that a statement gave, or else the one in the table option.
func NameOf(table typemap.TableName, option string) (Name, error) {
	if len(table) == 0 && option == "" {
		return Name{}, errors.New("no table is named: set the `table` option, or write name.table in the statement")
	}
	if len(table) == 0 {
		return ParseName(option)
	}
	parts := make([]Part, len(table))
	for i, text := range table {
		parts[i].Text = text
	}
	name, err := nameOf(parts)
	if err != nil {
		return name, fmt.Errorf("table %s: %w", table, err)
	}
	return name, nil
}

func nameOf(parts []Part) (Name, error) {
	if len(parts) > 2 {
		return Name{}, errors.New("the name has more parts than schema.table; quote a part that holds a dot")
	}
	for _, part := range parts {
		if err := CheckIdentifier(part.Text); err != nil {
			return Name{}, err
		}
		// Cutting it as the server does could make it the name of another table.
		if len(part.Text) > types.MaxNameBytes {
			return Name{}, fmt.Errorf("a part of the name is longer than PostgreSQL's %d bytes", types.MaxNameBytes)
		}
	}
	if len(parts) == 1 {
		return Name{Table: parts[0]}, nil
	}
	return Name{Schema: parts[0], Table: parts[1]}, nil
}

// String returns the name as it was written.
func (n Name) String() string {
	if n.Schema.Text == "" {
		return n.Table.String()
	}
	return n.Schema.String() + "." + n.Table.String()
}

func (p Part) String() string {
	if p.Exact {
		return Quote(p.Text)
	}
	return p.Text
}

// CheckIdentifier says why text cannot name anything in PostgreSQL.
func CheckIdentifier(text string) error {
	if text == "" || !IsText(text) {
		return fmt.Errorf("the name %q is empty, holds a NUL or is not UTF-8", text)
	}
	return nil
}

// IsText reports whether the server can take text.
func IsText(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// Quote returns an identifier for SQL.
func Quote(identifier string) string { return `"` + strings.ReplaceAll(identifier, `"`, `""`) + `"` }

// QuoteAll returns a list of identifiers for SQL.
func QuoteAll(identifiers []string) string {
	quoted := make([]string, len(identifiers))
	for i, identifier := range identifiers {
		quoted[i] = Quote(identifier)
	}
	return strings.Join(quoted, ", ")
}

// Literal returns a string constant for SQL. It means the same whatever standard_conforming_strings says.
func Literal(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}
