package sql

import (
	"strconv"
	"strings"
)

// QuoteName returns name as a quoted identifier in DuckDB's SQL.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteString returns s as a string literal in DuckDB's SQL. In a script for
// Parse, each "${" in the result must also be written as "$${".
func QuoteString(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// quoting is the way in which a token escapes its content.
type quoting struct {
	doubled   byte // the quote that is written twice, or 0
	backslash bool
}

// content returns what stands between a token's quotes, and its offset.
func (t token) content() (raw string, offset int, style quoting) {
	opening, closing := 0, 0
	switch {
	case t.kind != quotedString && t.kind != quotedName:
	case t.isEscapeString():
		opening, closing, style = 2, 1, quoting{doubled: '\'', backslash: true}
	case t.text[0] == '$':
		opening = len(dollarTag(t.text))
		closing = opening
	default:
		opening, closing, style = 1, 1, quoting{doubled: t.text[0]}
	}
	return t.text[opening : len(t.text)-closing], t.start + opening, style
}

// unquoted returns a token's value, with no variable filled in.
func (t token) unquoted() string {
	raw, _, style := t.content()
	return style.decode(raw)
}

func (q quoting) decode(raw string) string {
	value := make([]byte, 0, len(raw))
	for raw != "" {
		b, size := q.decodeByte(raw)
		value, raw = append(value, b), raw[size:]
	}
	return string(value)
}

// decodeByte returns the first byte of the value, and how much of raw spells it.
func (q quoting) decodeByte(raw string) (b byte, size int) {
	switch {
	case len(raw) == 1:
	case raw[0] == q.doubled:
		return raw[0], 2
	case raw[0] == '\\' && q.backslash:
		return decodeEscape(raw)
	}
	return raw[0], 1
}

// decodeEscape follows DuckDB, which unlike PostgreSQL has no \u.
func decodeEscape(raw string) (b byte, size int) {
	if i := strings.IndexByte("bfnrt", raw[1]); i >= 0 {
		return "\b\f\n\r\t"[i], 2
	}
	start, base := 1, 8
	if raw[1] == 'x' {
		start, base = 2, 16
	}
	for end := min(len(raw), len(`\377`)); end > start; end-- {
		if code, err := strconv.ParseUint(raw[start:end], base, 16); err == nil {
			return byte(code), end
		}
	}
	return raw[1], 2
}
