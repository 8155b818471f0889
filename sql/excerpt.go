package sql

import (
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
)

const (
	excerptIndent = "\n  "
	ellipsis      = "..."
	mask          = "***"

	// The most characters that an excerpt shows on each side of the caret.
	shownBefore = 80
	shownAfter  = 60
)

// widths does not depend on the locale, so an error reads the same everywhere.
var widths = &runewidth.Condition{StrictEmojiNeutral: true}

// excerpt draws the line that holds an offset, with a caret under that place.
func (s *script) excerpt(offset int) string {
	line := span{strings.LastIndexAny(s.text[:offset], "\r\n") + 1, lineEnd(s.text, offset)}
	for _, secret := range s.secrets() {
		if secret.start < offset && offset < secret.end {
			offset = max(secret.start, line.start)
		}
	}
	before := printable(clipStart(s.masked(span{line.start, offset})))
	after := printable(clipEnd(s.masked(span{offset, line.end})))
	var padding []string
	for piece := range strings.SplitSeq(before, "\t") {
		padding = append(padding, strings.Repeat(" ", widths.StringWidth(piece)))
	}
	return excerptIndent + strings.TrimRight(before+after, " \t") + excerptIndent + strings.Join(padding, "\t") + "^"
}

// masked returns a part of the script. A mask hides a secret's length too.
func (s *script) masked(part span) string {
	var out strings.Builder
	for _, secret := range s.secrets() {
		if start, end := max(secret.start, part.start), min(secret.end, part.end); start < end {
			out.WriteString(s.text[part.start:start])
			out.WriteString(mask)
			part.start = end
		}
	}
	out.WriteString(s.text[part.start:part.end])
	return out.String()
}

func clipStart(s string) string {
	runes := []rune(s[max(0, len(s)-4*(shownBefore+1)):])
	if len(runes) <= shownBefore {
		return s
	}
	return ellipsis + string(runes[len(runes)-shownBefore:])
}

func clipEnd(s string) string {
	runes := []rune(s[:min(len(s), 4*(shownAfter+1))])
	if len(runes) <= shownAfter {
		return s
	}
	return string(runes[:shownAfter]) + ellipsis
}

// printable keeps a script's control characters away from the terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
