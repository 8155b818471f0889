// Package secret keeps passwords and tokens out of text that people and logs will see.
package secret

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Mask stands in for a secret.
const Mask = "***"

var (
	secretParts = []string{
		"password", "passwd", "passphrase", "secret", "token", "credential", "authorization", "cookie",
		"jaas", "signature", "apikey", "accesskey", "accountkey", "privatekey", "encryptionkey",
		"subscriptionkey", "keystorekey", "keypem", "authuserinfo",
	}
	// These are too short to look for inside other words.
	secretLastWords = []string{"pwd", "pw", "pass", "auth", "sig", "bearer", "jwt"}
	// A key that ends so says where a secret is kept.
	placeLastWords = []string{"file", "path", "location"}
)

// IsSecretKey reports whether a key's name suggests that its value is a secret.
// It knows misspellings of "password", since a mistyped key is what error messages quote.
func IsSecretKey(key string) bool {
	words := strings.FieldsFunc(strings.ToLower(key), func(r rune) bool { return !isWordRune(r) })
	if len(words) == 0 || slices.Contains(placeLastWords, words[len(words)-1]) {
		return false
	}
	joined := strings.Join(words, "")
	return slices.Contains(secretLastWords, words[len(words)-1]) ||
		slices.ContainsFunc(secretParts, func(part string) bool { return strings.Contains(joined, part) }) ||
		slices.ContainsFunc(words, resemblesPassword)
}

func resemblesPassword(word string) bool {
	const password, slips = "password", 2
	return len(word) >= len(password)-slips && len(word) <= len(password)+slips &&
		word != "passport" && levenshtein.ComputeDistance(word, password) <= slips
}

// span is the bytes of a text from start up to end.
type span struct{ start, end int }

// maskSpans replaces each run of overlapping or touching spans with one mask.
func maskSpans(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for i, s := range spans {
		if i == 0 || s.start > done {
			out.WriteString(text[done:s.start])
			out.WriteString(Mask)
		}
		done = max(done, s.end)
	}
	out.WriteString(text[done:])
	return out.String()
}
