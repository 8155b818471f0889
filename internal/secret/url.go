package secret

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// MaskURLs masks the password of every URL in text, and the secret parameters of URLs and connection
// strings such as password=x. Where a password was not escaped and its end is in doubt, it masks too much.
func MaskURLs(text string) string { return maskSpans(text, urlSpans(text)) }

func urlSpans(text string) []span {
	spans := slices.Concat(userInfoSpans(text), parameterSpans(text))
	if len(spans) == 0 {
		return nil
	}
	for _, match := range parseErrorFragment.FindAllStringSubmatchIndex(text, -1) {
		spans = append(spans, span{match[2], match[3]})
	}
	return spans
}

// Passwords returns what [MaskURLs] would hide, both as written and percent-decoded.
func Passwords(text string) []string {
	var found []string
	for _, s := range slices.Concat(userInfoSpans(text), parameterSpans(text)) {
		password := text[s.start:s.end]
		found = append(found, password)
		if decoded, err := url.PathUnescape(password); err == nil {
			found = append(found, decoded)
		}
	}
	// A later '@', as in ?user=a@b, stretches a span past the password that a driver will use.
	if parsed, err := url.Parse(text); err == nil {
		if password, _ := parsed.User.Password(); password != "" {
			found = append(found, password)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

var (
	// parseErrorFragment is how net/url quotes the piece of an unescaped password that it stumbled on.
	parseErrorFragment = regexp.MustCompile(`invalid (?:URL escape|port|character) "((?:[^"\\]|\\.)+)"`)

	leadingScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.:-]{0,40}://`)
	port          = regexp.MustCompile(`^\d{1,5}([/?#,;:\s"')]|\.\s|\.?$)`)
	// pathOrQueryAt finds an '@' that plainly belongs to a path or a query.
	pathOrQueryAt = regexp.MustCompile(`^\d+(,[\w.:-]+)*(/[\w.~%/:=+-]*)?(/@|[?;][A-Za-z$_][\w.-]*=)`)
)

// userInfoSpans finds the password in each scheme://user:password@host.
func userInfoSpans(text string) []span {
	if leadingScheme.MatchString(text) && strings.Count(text, "://") == 1 {
		return lineUserInfoSpans(text, 0) // A value that is one URL may even have a line end in its password.
	}
	var spans []span
	offset := 0
	for line := range strings.Lines(text) {
		spans = append(spans, lineUserInfoSpans(line, offset)...)
		offset += len(line)
	}
	return spans
}

func lineUserInfoSpans(line string, offset int) []span {
	var spans []span
	leading := len(leadingScheme.FindString(line))
	for at, lastAt := 0, strings.LastIndexByte(line, '@'); at < lastAt; {
		found := strings.Index(line[at:], "://")
		if found < 0 {
			break
		}
		quote := openingQuote(line, at+found)
		at += found + len("://")
		colon := strings.IndexAny(line[at:], ":/[ \t\n")
		if colon < 0 || line[at+colon] != ':' || at+colon > lastAt {
			continue
		}
		start := at + colon + 1
		enclosed := quote != 0 || at == leading
		length := passwordLength(line[start:], quote, enclosed)
		if length > 0 {
			spans = append(spans, span{offset + start, offset + start + length})
			at = start + length
		}
	}
	return spans
}

// openingQuote returns the quote just before the scheme that ends at end, or 0.
func openingQuote(text string, end int) byte {
	head := strings.TrimRightFunc(text[:end], func(r rune) bool { return isWordRune(r) || strings.ContainsRune("+.:-", r) })
	if head != "" && isQuote(head[len(head)-1]) {
		return head[len(head)-1]
	}
	return 0
}

func isQuote(b byte) bool { return b == '\'' || b == '"' || b == '`' }

// passwordLength measures the password at the start of rest, which follows "://name:" and may hold a port instead.
// An enclosed URL is in quotes or starts its line, so a space need not end it.
func passwordLength(rest string, quote byte, enclosed bool) int {
	if port.MatchString(rest) {
		return portLikePasswordLength(before(rest, "://"), quote, enclosed)
	}
	first := strings.IndexByte(rest, '@')
	if first < 0 {
		return 0
	}
	// The password may hold '@' itself, so it runs to the last one that can belong to this URL.
	tail := rest[first : first+nextURL(rest[first:])]
	return first + strings.LastIndexByte(tail[:closingQuote(tail, quote)], '@')
}

// nextURL returns where text reaches another URL. A "://" whose next mark is '@' may still be in the password.
func nextURL(text string) int {
	for at := 0; ; {
		found := strings.Index(text[at:], "://")
		if found < 0 {
			return len(text)
		}
		at += found + len("://")
		if mark := strings.IndexAny(text[at:], "@:/ "); mark < 0 || text[at+mark] != '@' {
			return at
		}
	}
}

func portLikePasswordLength(rest string, quote byte, enclosed bool) int {
	rest = rest[:closingQuote(rest, quote)]
	if !enclosed {
		rest = before(rest, " ")
	}
	if pathOrQueryAt.MatchString(rest) {
		return 0
	}
	if head := before(rest, ": "); strings.Contains(head, "/") { // An error message goes on after the path.
		rest = head
	}
	return strings.LastIndexByte(rest, '@')
}

func before(text, mark string) string {
	head, _, _ := strings.Cut(text, mark)
	return head
}

// closingQuote returns where quoted text ends, passing over quotes that are doubled, escaped or inside a word.
func closingQuote(text string, quote byte) int {
	for i := 0; quote != 0 && i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] != quote:
		case i+1 < len(text) && (text[i+1] == quote || text[i+1] == '@' || isWordRune(rune(text[i+1]))):
			i++
		default:
			return i
		}
	}
	return len(text)
}
