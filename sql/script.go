package sql

import (
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"
)

// Position is a place in a script. Lines and columns count from 1, and a
// column is a count of characters.
type Position struct {
	File         string
	Line, Column int
}

// String returns "file:line:column", or "line:column" when there is no file.
func (p Position) String() string {
	if p.File == "" {
		return fmt.Sprintf("%d:%d", p.Line, p.Column)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Error is a mistake at a place in a script.
type Error struct {
	Position
	Message string

	excerpt string
}

// Error returns the position and message, then the script's line with its
// secrets masked, and a caret.
func (e *Error) Error() string { return fmt.Sprintf("%s: %s%s", e.Position, e.Message, e.excerpt) }

// span is a range of byte offsets.
type span struct{ start, end int }

// checkpointGap bounds the work of finding a position, however long the line.
const checkpointGap = 128

// script is a text that can say where an offset lies. It does not change once
// it has been parsed.
type script struct {
	text        string
	checkpoints []Position
	// expressions are the queries and column lists, in order. There a word such
	// as "password" is likely to be a column.
	expressions  []span
	secretValues func() []span
}

func newScript(file, text string) *script {
	s := &script{text: text}
	s.secretValues = sync.OnceValue(func() []span { return secretValues(text, s.expressions) })
	position := Position{file, 1, 1}
	for at := 0; at <= len(text); at += checkpointGap {
		s.checkpoints = append(s.checkpoints, position)
		position = s.walk(position, at, min(at+checkpointGap, len(text)))
	}
	return s
}

func (s *script) position(offset int) Position {
	return s.walk(s.checkpoints[offset/checkpointGap], offset-offset%checkpointGap, offset)
}

func (s *script) walk(position Position, from, to int) Position {
	for i := from; i < to; i++ {
		switch b := s.text[i]; {
		case b == '\n', b == '\r' && !strings.HasPrefix(s.text[i:], "\r\n"):
			position.Line++
			position.Column = 1
		case utf8.RuneStart(b):
			position.Column++
		}
	}
	return position
}

func (s *script) errorAt(offset int, message string) *Error {
	return &Error{Position: s.position(offset), Message: message, excerpt: s.excerpt(offset)}
}

// checkEncoding refuses a script that is not UTF-8 text.
func (s *script) checkEncoding() *Error {
	head := s.text[:min(len(s.text), 4)]
	if strings.HasPrefix(head, "\xff\xfe") || strings.HasPrefix(head, "\xfe\xff") || strings.Count(head, "\x00") > 1 {
		return &Error{Position: s.position(0), Message: "the script is in UTF-16 or UTF-32; save it as UTF-8"}
	}
	// There is no excerpt, since secrets cannot be told in text that cannot be read.
	for i, r := range s.text {
		switch {
		case r == 0:
			return &Error{Position: s.position(i), Message: "the script holds a NUL byte; it must be UTF-8 text"}
		case r == utf8.RuneError && !strings.HasPrefix(s.text[i:], string(utf8.RuneError)):
			return &Error{Position: s.position(i), Message: "the script is not valid UTF-8 here; save it as UTF-8"}
		}
	}
	return nil
}
