package sql

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/stsql/stsql/internal/secret"
)

// Secrets are sought in the raw text, not in tokens: one missing quote turns
// every later string inside out. Where there is doubt, more is masked.

// lookahead bounds the text that is searched to see whether a value has ended.
const lookahead = 120

// strayMarks may have slipped in between a key and its sign.
const strayMarks = " \t\r\n,;()'\"`‘’“”"

const nextKey = `['"]?[\w.-]+['"]?\s*(=|:[\s'"])`

var (
	// afterAnyValue matches what may follow even a value with broken quotes.
	afterAnyValue = regexp.MustCompile(`^(,\s+` + nextKey + `|\)\s*;(\s|$)|[,)][ \t]*([\r\n]|$))`)
	// afterLiteral matches what may follow a literal that closed where it should.
	afterLiteral = regexp.MustCompile(`^(\s*[,;)}\]]*(\s|$)|\s*,\s*` + nextKey + `)`)
	// nextOption finds where the next option or statement starts.
	nextOption = regexp.MustCompile(`[,\s]` + nextKey + `|,\s*[\w.]+\s+'|\)\s*;\s`)
	// onlyVariable matches a value that shows nothing but a variable's name.
	onlyVariable = regexp.MustCompile(`^'?\$\{[\w.-]+\}'?$`)
)

// secretValues finds the values of keys that look secret.
func secretValues(text string, expressions []span) []span {
	var found []span
	for at := 0; at < len(text); {
		key := span{at, runEnd(text, at, isKeyByte)}
		at = max(key.end, at+1)
		if key.start == key.end {
			continue
		}
		for len(expressions) > 0 && expressions[0].end <= key.start {
			expressions = expressions[1:]
		}
		start, end := valueAfter(text, key, len(expressions) > 0 && expressions[0].start <= key.start)
		if end != nil && secret.IsSecretKey(text[key.start:key.end]) {
			at = end(text, start)
			found = append(found, span{start, at})
		}
	}
	return found
}

// valueAfter returns where a key's value starts, and how to find its end, or
// nil if it has none. In an expression only key = 'string' counts, since the
// key may be a column.
func valueAfter(text string, key span, inExpression bool) (start int, end func(text string, start int) int) {
	at := key.end
	if strings.HasSuffix(text[:key.start], "${") {
		if strings.HasPrefix(text[at:], ":") {
			return at + 1, defaultEnd
		}
		return 0, nil
	}
	if key.start > 0 && at < len(text) && isQuote(text[at]) && text[at] == text[key.start-1] {
		at++
	}
	if sign := len(text) - len(strings.TrimLeft(text[at:], strayMarks)); !inExpression && signAt(text, sign) {
		at = sign
	}
	start = runEnd(text, at, func(b byte) bool { return strings.IndexByte(" \t\r\n=:>", b) >= 0 })
	assigned := strings.ContainsAny(text[at:start], "=:")
	switch {
	case start == len(text):
	case inExpression:
		if assigned && text[start] == '\'' {
			return start, tokenEnd
		}
	case assigned, isQuote(text[start]), start > at && strings.IndexByte(",;)]}", text[start]) < 0:
		return start, valueEnd
	}
	return 0, nil
}

func signAt(text string, at int) bool { return at < len(text) && (text[at] == '=' || text[at] == ':') }

func defaultEnd(text string, start int) int {
	return runEnd(text, start, func(b byte) bool { return b != '}' && b != '\n' })
}

func tokenEnd(text string, start int) int { return scan(text, start).end() }

// valueEnd finds where a value ends for certain.
func valueEnd(text string, start int) int {
	t := scan(text, start)
	for t.is("=", ":", "TO", ";", ",", ")") { // a comment or a stray mark comes before the value
		t = scan(text, t.end())
	}
	closed := t.kind == quotedString || t.kind == quotedName || t.kind == variable || t.is("[", "{")
	end := bracketsEnd(text, t)
	// A further quote shows that the literal closed too early, as in 'it' s'.
	if rest := window(text, end); closed && afterLiteral.MatchString(rest) && !strings.Contains(untilNextOption(rest), "'") {
		return end
	}
	for ; end < len(text) && text[end] != '\n'; end++ {
		if (text[end] == ',' || text[end] == ')') && afterAnyValue.MatchString(window(text, end)) {
			break
		}
	}
	return end
}

// untilNextOption returns the start of s that still belongs to the option before it.
func untilNextOption(s string) string {
	s = s[:lineEnd(s, 0)]
	if next := nextOption.FindStringIndex(s); next != nil {
		return s[:next[0]]
	}
	return s
}

// bracketsEnd returns the end of t, or of the list or map that t opens.
func bracketsEnd(text string, t token) int {
	for depth := 0; ; t = scan(text, t.end()) {
		if t.is("[", "{") {
			depth++
		} else if t.is("]", "}") {
			depth--
		}
		if depth <= 0 || t.kind == endOfText {
			return t.end()
		}
	}
}

// urlSecrets finds what secret.MaskURLs hides in a part of text.
func urlSecrets(text string, part span) []span {
	kept := strings.Split(secret.MaskURLs(text[part.start:part.end]), secret.Mask)
	var found []span
	at := part.start + len(kept[0])
	for i, piece := range kept[1:] {
		hidden := strings.Index(text[at:part.end], piece)
		if i == len(kept)-2 {
			hidden = part.end - at - len(piece)
		}
		if hidden < 0 {
			return append(found, span{at, part.end})
		}
		found = append(found, span{at, passwordEnd(text[:part.end], at+hidden)})
		at += hidden + len(piece)
	}
	return found
}

// passwordEnd goes on to a URL's last @, in case a quote in the password has
// made the URL seem to end before that.
func passwordEnd(text string, end int) int {
	rest, _, _ := strings.Cut(untilNextOption(window(text, end)), "://")
	if !strings.HasPrefix(rest, "@") {
		return end
	}
	return end + strings.LastIndexByte(rest, '@')
}

// secretsIn returns what must not be shown of a part of a line, in order and
// without overlaps.
func (s *script) secretsIn(part span) []span {
	found := urlSecrets(s.text, part)
	for _, value := range s.secretValues() {
		if value.start < part.end && part.start < value.end {
			found = append(found, span{max(value.start, part.start), min(value.end, part.end)})
		}
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var merged []span
	for _, next := range found {
		switch last := len(merged) - 1; {
		case next.start >= next.end, onlyVariable.MatchString(s.text[next.start:next.end]):
		case last >= 0 && next.start <= merged[last].end:
			merged[last].end = max(merged[last].end, next.end)
		default:
			merged = append(merged, next)
		}
	}
	return merged
}

func window(text string, at int) string { return text[at:min(at+lookahead, len(text))] }

func runEnd(text string, at int, in func(byte) bool) int {
	for at < len(text) && in(text[at]) {
		at++
	}
	return at
}

func isKeyByte(b byte) bool {
	return b == '.' || b == '-' || b == '_' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

func isQuote(b byte) bool { return b == '\'' || b == '"' || b == '`' }
