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

const nextKey = `['"]?[\w.-]+['"]?\s*(=|:[\s'"])`

var (
	// afterAnyValue matches what may follow even a value with broken quotes.
	afterAnyValue = regexp.MustCompile(`^(,\s+` + nextKey + `|\)\s*;(\s|$)|[,)][ \t]*([\r\n]|$))`)
	// afterLiteral matches what may follow a literal that closed where it should.
	afterLiteral = regexp.MustCompile(`^(\s*[,;)}\]]*(\s|$)|\s*,\s*` + nextKey + `)`)
	// onlyVariable matches a value that shows nothing but a variable's name.
	onlyVariable = regexp.MustCompile(`^'?\$\{[\w.-]+\}'?$`)
)

// findSecrets returns what an excerpt must not show, in order and without overlaps.
func findSecrets(text string, expressions []span) []span {
	found := slices.Concat(secretValues(text, expressions), urlSecrets(text))
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var merged []span
	for _, s := range found {
		switch last := len(merged) - 1; {
		case s.start >= s.end, onlyVariable.MatchString(text[s.start:s.end]):
		case last >= 0 && s.start <= merged[last].end:
			merged[last].end = max(merged[last].end, s.end)
		default:
			merged = append(merged, s)
		}
	}
	return merged
}

// secretValues finds the values of keys that look secret.
func secretValues(text string, expressions []span) []span {
	var found []span
	for at := 0; at < len(text); {
		key := span{at, runEnd(text, at, isKeyByte)}
		at = max(key.end, at+1)
		if key.start == key.end || !secret.IsSecretKey(text[key.start:key.end]) {
			continue
		}
		for len(expressions) > 0 && expressions[0].end <= key.start {
			expressions = expressions[1:]
		}
		value := valueOf(text, key, len(expressions) > 0 && expressions[0].start <= key.start)
		found, at = append(found, value), max(at, value.end)
	}
	return found
}

// valueOf finds the value after a key. The span is empty if there is none. In
// an expression the key may be a column, so only key = 'string' counts.
func valueOf(text string, key span, inExpression bool) span {
	at := key.end
	if strings.HasSuffix(text[:key.start], "${") {
		if !strings.HasPrefix(text[at:], ":") {
			return span{}
		}
		return span{at + 1, runEnd(text, at, func(b byte) bool { return b != '}' && b != '\n' })}
	}
	if key.start > 0 && at < len(text) && isQuote(text[at]) && text[at] == text[key.start-1] {
		at++
	}
	signs := runEnd(text, at, func(b byte) bool { return strings.IndexByte(" \t\r\n=:>", b) >= 0 })
	assigned := strings.ContainsAny(text[at:signs], "=:")
	switch {
	case signs == len(text):
		return span{}
	case inExpression && (!assigned || text[signs] != '\''):
		return span{}
	case inExpression:
		return span{signs, scan(text, signs).end()}
	case !assigned && (strings.IndexByte(",;)]}", text[signs]) >= 0 || signs == at && !isQuote(text[at])):
		return span{}
	}
	return span{signs, valueEnd(text, signs)}
}

// valueEnd finds where a value ends for certain.
func valueEnd(text string, start int) int {
	t := scan(text, start)
	for t.is("=", ":", "TO") { // a comment came between the key and its sign
		t = scan(text, t.end())
	}
	closed := t.kind == quotedString || t.kind == quotedName || t.kind == variable || t.is("[", "{")
	end := bracketsEnd(text, t)
	if closed && afterLiteral.MatchString(window(text, end)) && !hasStrayQuote(window(text, end)) {
		return end
	}
	for ; end < len(text) && text[end] != '\n'; end++ {
		if (text[end] == ',' || text[end] == ')') && afterAnyValue.MatchString(window(text, end)) {
			break
		}
	}
	return end
}

// hasStrayQuote sees in the rest of a line that a literal has closed too early, as in 'it' s'.
func hasStrayQuote(rest string) bool {
	line := rest[:lineEnd(rest, 0)]
	if next := nextOption.FindStringIndex(line); next != nil {
		line = line[:next[0]]
	}
	return strings.Contains(line, "'")
}

var nextOption = regexp.MustCompile(`[,\s]` + nextKey + `|\)\s*;\s`)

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

// urlSecrets finds what MaskURLs would change. Each URL is taken to run to the
// next one or the end of its line, since a password may hold spaces and quotes.
func urlSecrets(text string) []span {
	var found []span
	for at := 0; ; {
		i := strings.Index(text[at:], "://")
		if i < 0 {
			return found
		}
		at += i + len("://")
		rest := text[at:]
		if next := strings.Index(rest, "://"); next >= 0 {
			rest = rest[:next]
		}
		rest = rest[:lineEnd(rest, 0)]
		for _, changed := range []span{difference(rest, strings.TrimPrefix(secret.MaskURLs("x://"+rest), "x://")), userPassword(rest)} {
			found = append(found, span{at + changed.start, at + changed.end})
		}
	}
}

// userPassword finds the password in user:password@host, even if a quote or a
// space in it ends the URL for any stricter reader.
func userPassword(url string) span {
	colon := strings.IndexAny(url, ":/'")
	if colon < 0 || url[colon] != ':' {
		return span{}
	}
	if end := urlEnd.FindStringIndex(url); end != nil && strings.Contains(url[:end[0]], "@") {
		url = url[:end[0]]
	}
	return span{colon + 1, max(0, strings.LastIndexByte(url, '@'))}
}

var urlEnd = regexp.MustCompile(`'\s*(,\s*` + nextKey + `|\)\s*;)`)

// difference returns the part of original that lies between all that changed shares with it at each end.
func difference(original, changed string) span {
	shorter, prefix, suffix := min(len(original), len(changed)), 0, 0
	for prefix < shorter && original[prefix] == changed[prefix] {
		prefix++
	}
	for prefix+suffix < shorter && original[len(original)-1-suffix] == changed[len(changed)-1-suffix] {
		suffix++
	}
	return span{prefix, len(original) - suffix}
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
