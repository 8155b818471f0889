package sql

import (
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endOfText tokenKind = iota
	word
	number
	quotedName
	quotedString
	variable
	symbol // one character
	invalid
)

// token is a stretch of text. Its borders are DuckDB's wherever strings, names
// and comments are concerned.
type token struct {
	kind    tokenKind
	start   int
	text    string
	problem string // why an invalid token is invalid
}

func (t token) end() int { return t.start + len(t.text) }

// is reports whether t is one of the keywords or symbols.
func (t token) is(texts ...string) bool {
	if t.kind != word && t.kind != symbol {
		return false
	}
	for _, text := range texts {
		if len(text) == len(t.text) && strings.EqualFold(text, t.text) {
			return true
		}
	}
	return false
}

func (t token) isName() bool { return t.kind == word || t.kind == quotedName }

func (t token) isEscapeString() bool {
	return t.kind == quotedString && (t.text[0] == 'E' || t.text[0] == 'e')
}

func (t token) endsStatement() bool { return t.kind == endOfText || t.is(";") }

// scan returns the first token of text at or after an offset.
func scan(text string, at int) token {
	for at < len(text) {
		size, closed := blankSize(text[at:])
		switch {
		case !closed:
			return token{invalid, at, text[at:], "this comment never ends; close it with */ (comments nest)"}
		case size == 0:
			kind, size, problem := measure(text[at:])
			return token{kind, at, text[at : at+size], problem}
		}
		at += size
	}
	return token{kind: endOfText, start: len(text)}
}

// blankSize measures the space or comment that s starts with, if any.
func blankSize(s string) (size int, closed bool) {
	switch r, size := utf8.DecodeRuneInString(s); {
	case isSpace(r):
		return size, true
	case strings.HasPrefix(s, "--"):
		return lineEnd(s, 0), true
	case strings.HasPrefix(s, "/*"):
		return blockCommentSize(s)
	}
	return 0, true
}

func blockCommentSize(s string) (size int, closed bool) {
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
			if depth == 0 {
				return i + 1, true
			}
		}
	}
	return len(s), false
}

// measure classifies the token that s starts with.
func measure(s string) (kind tokenKind, size int, problem string) {
	switch r, size := utf8.DecodeRuneInString(s); {
	case r == '\'':
		return measureQuoted(s, 0, quotedString)
	case strings.HasPrefix(s, "E'"), strings.HasPrefix(s, "e'"):
		return measureQuoted(s, 1, quotedString)
	case r == '"', r == '`':
		return measureQuoted(s, 0, quotedName)
	case r == '$':
		return measureDollar(s)
	case isDigit(s, 0), r == '.' && isDigit(s, 1):
		return number, numberSize(s), ""
	case isTypographicQuote(r):
		return invalid, size, `this is a typographic quote; write ' around a string and " around a name`
	case isLetter(r):
		return word, wordSize(s), ""
	default:
		return symbol, size, ""
	}
}

// measureQuoted measures a string or name whose quote comes after a prefix.
// The only prefix is E, which turns on backslash escapes.
func measureQuoted(s string, prefix int, kind tokenKind) (tokenKind, int, string) {
	quote := s[prefix]
	for i := prefix + 1; i < len(s); i++ {
		switch {
		case s[i] == '\\' && prefix > 0, s[i] == quote && i+1 < len(s) && s[i+1] == quote:
			i++
		case s[i] == quote:
			return kind, i + 1, ""
		}
	}
	problem := "this string never ends; close it with ', and write '' for a quote inside it"
	if kind == quotedName {
		problem = "this quoted name never ends; close it with " + string(quote)
	}
	if strings.ContainsFunc(s[:lineEnd(s, 0)], isTypographicQuote) {
		problem += " (a typographic quote does not close it)"
	}
	return invalid, len(s), problem
}

func measureDollar(s string) (tokenKind, int, string) {
	if strings.HasPrefix(s, "${") {
		if size := referenceSize(s); size > 0 {
			return variable, size, ""
		}
		return invalid, len("${"), malformedVariable
	}
	tag := dollarTag(s)
	if tag == "" {
		return symbol, 1, ""
	}
	body := strings.Index(s[len(tag):], tag)
	if body < 0 {
		return invalid, len(s), "this dollar-quoted string never ends; close it with the tag that opens it"
	}
	return quotedString, body + 2*len(tag), ""
}

// dollarTag returns the $$ or $tag$ that s starts with, if any.
func dollarTag(s string) string {
	for i, r := range s[1:] {
		if r == '$' {
			return s[:i+2]
		}
		if !isLetter(r) && (i == 0 || !isDigit(s, i+1)) {
			break
		}
	}
	return ""
}

func wordSize(s string) int {
	for i, r := range s {
		if !isLetter(r) && !isDigit(s, i) && (r != '$' || strings.HasPrefix(s[i:], "${")) {
			return i
		}
	}
	return len(s)
}

func numberSize(s string) int {
	i := digitsEnd(s, 0)
	if strings.HasPrefix(s[i:], ".") {
		i = digitsEnd(s, i+1)
	}
	if i+1 < len(s) && (s[i] == 'e' || s[i] == 'E') {
		exponent := i + 1
		if s[exponent] == '+' || s[exponent] == '-' {
			exponent++
		}
		if isDigit(s, exponent) {
			return digitsEnd(s, exponent)
		}
	}
	return i
}

func digitsEnd(s string, from int) int {
	i := from
	for isDigit(s, i) || i > from && isDigit(s, i+1) && s[i] == '_' {
		i++
	}
	return i
}

func lineEnd(s string, from int) int {
	if i := strings.IndexAny(s[from:], "\r\n"); i >= 0 {
		return from + i
	}
	return len(s)
}

func isDigit(s string, i int) bool { return i < len(s) && '0' <= s[i] && s[i] <= '9' }

func isLetter(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || r == '_'
	}
	return !isSpace(r) && !isTypographicQuote(r)
}

// isSpace knows the Unicode spaces that DuckDB does.
func isSpace(r rune) bool {
	switch r {
	case ' ', '\t', '\n', '\v', '\f', '\r', 0xA0, 0x202F, 0x205F, 0x2060, 0x3000, 0xFEFF:
		return true
	}
	return 0x2000 <= r && r <= 0x200F
}

func isTypographicQuote(r rune) bool { return '‘' <= r && r <= '‟' }
