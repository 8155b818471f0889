package file

import (
	"cmp"
	"strings"

	"github.com/stsql/stsql/internal/format/csv"
)

const byteOrderMark = "\uFEFF"

// csvStyle is how a CSV file is written.
type csvStyle struct {
	csv.Dialect
	LineEnd string
}

func (s csvStyle) equal(other csvStyle) bool {
	s.Delimiter, other.Delimiter = cmp.Or(s.Delimiter, ','), cmp.Or(other.Delimiter, ',')
	return s == other
}

// styleOf takes the line end from the first record of a file that starts with this text.
func styleOf(start string, dialect csv.Dialect) csvStyle {
	start = strings.TrimPrefix(start, byteOrderMark)
	switch rest := start[recordEnd(start, dialect):]; {
	case strings.HasPrefix(rest, "\r\n"):
		return csvStyle{dialect, "\r\n"}
	case strings.HasPrefix(rest, "\r"):
		return csvStyle{dialect, "\r"}
	default:
		return csvStyle{dialect, "\n"}
	}
}

// appendLines appends records that end in LF, with the style's line end. Values keep theirs.
func (s csvStyle) appendLines(out, records []byte) []byte {
	for len(records) > 0 {
		end := recordEnd(records, s.Dialect)
		out = append(append(out, records[:end]...), s.LineEnd...)
		records = records[end+1:]
	}
	return out
}

// recordEnd returns the position of the first CR or LF outside quotes, or the length of text.
func recordEnd[T string | []byte](text T, dialect csv.Dialect) int {
	delimiter, quoted := cmp.Or(dialect.Delimiter, ','), false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case !quoted && (c == '\n' || c == '\r'):
			return i
		case !quoted:
			quoted = c == dialect.Quote && (i == 0 || text[i-1] == delimiter)
		case c == cmp.Or(dialect.Escape, dialect.Quote) && i+1 < len(text) && (text[i+1] == c || text[i+1] == dialect.Quote):
			i++
		case c == dialect.Quote:
			quoted = false
		}
	}
	return len(text)
}
