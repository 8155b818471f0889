package textual

import (
	"bytes"
	"encoding/hex"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
)

// The functions of this file take JSON that is known to be valid.

var scratches = sync.Pool{New: func() any { return new([]byte) }}

// borrow returns an empty buffer, to be put back into scratches.
func borrow() *[]byte {
	scratch := scratches.Get().(*[]byte)
	*scratch = (*scratch)[:0]
	return scratch
}

// nextToken skips space, commas and colons.
func nextToken(text []byte) []byte {
	for text[0] <= ' ' || text[0] == ',' || text[0] == ':' {
		text = text[1:]
	}
	return text
}

// cutValue splits off the value that text starts with.
func cutValue(text []byte) (value, rest []byte) {
	end := 0
	switch text[0] {
	case '"':
		end = closingQuote(text, 0) + 1
	case '[', '{':
		for depth := 0; end == 0 || depth > 0; end++ {
			switch text[end] {
			case '"':
				end = closingQuote(text, end)
			case '[', '{':
				depth++
			case ']', '}':
				depth--
			}
		}
	default:
		for end < len(text) && text[end] > ' ' && text[end] != ',' && text[end] != ']' && text[end] != '}' {
			end++
		}
	}
	return text[:end], text[end:]
}

func closingQuote(text []byte, opening int) int {
	at := opening + 1
	for ; text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at
}

var escapedBytes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// appendUnquoted appends the text of a JSON string.
func appendUnquoted(dst, literal []byte) ([]byte, error) {
	rest := literal[1 : len(literal)-1]
	for {
		plain, escape, found := bytes.Cut(rest, []byte(`\`))
		if dst = append(dst, plain...); !found {
			return dst, nil
		}
		if escape[0] != 'u' {
			dst, rest = append(dst, escapedBytes[escape[0]]), escape[1:]
			continue
		}
		r := codeUnit(escape[1:])
		if rest = escape[5:]; utf16.IsSurrogate(r) {
			var low rune
			if bytes.HasPrefix(rest, []byte(`\u`)) {
				low, rest = codeUnit(rest[2:]), rest[6:]
			}
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				return dst, refuse(literal, "has half of a surrogate pair, which is no character", "correct it, or declare the column as JSON")
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

func codeUnit(digits []byte) rune {
	var unit [2]byte
	_, _ = hex.Decode(unit[:], digits[:4]) // Valid JSON has four hexadecimal digits here.
	return rune(unit[0])<<8 | rune(unit[1])
}
