// Package suggest finds the name that a mistyped word most likely meant.
package suggest

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxWordBytes keeps the quadratic edit distance away from text that is no name.
const maxWordBytes = 256

var separators = strings.NewReplacer("_", "", "-", "", ".", "", " ", "")

// Nearest returns the candidate closest to word, if one is close enough to be what was meant.
// Case and separators are ignored. Failing a near spelling, a candidate that starts with word,
// or that word starts with, will do. The earliest candidate wins a tie.
func Nearest(word string, candidates []string) (string, bool) {
	if len(word) > maxWordBytes {
		return "", false
	}
	if word = fold(word); word == "" {
		return "", false
	}
	if nearest, ok := bySpelling(word, candidates); ok {
		return nearest, true
	}
	return byPrefix(word, candidates)
}

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

func bySpelling(word string, candidates []string) (nearest string, found bool) {
	limit := min(utf8.RuneCountInString(word)/3, 3)
	for _, candidate := range candidates {
		if len(candidate) > maxWordBytes {
			continue
		}
		if edits := distance(word, fold(candidate)); edits <= limit {
			nearest, found, limit = candidate, true, edits-1
		}
	}
	return nearest, found
}

// distance counts two swapped letters as one slip.
func distance(a, b string) int {
	edits := levenshtein.ComputeDistance(a, b)
	if edits == 2 && slices.Equal(sortedLetters(a), sortedLetters(b)) {
		return 1
	}
	return edits
}

func sortedLetters(word string) []rune {
	letters := []rune(word)
	slices.Sort(letters)
	return letters
}

func byPrefix(word string, candidates []string) (string, bool) {
	const shortestPrefix = 4
	for _, candidate := range candidates {
		name := fold(candidate)
		shared := min(len(name), len(word))
		if shared >= shortestPrefix && name[:shared] == word[:shared] {
			return candidate, true
		}
	}
	return "", false
}
