package format

import (
	"fmt"
	"slices"
	"strings"
)

// Fold returns the form in which names are equal that differ only in case and padding.
func Fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// List joins the names of columns for a message, and cuts a very long list short.
func List(names []string) string {
	const mostShown = 100
	var shown []string
	for _, name := range names[:min(len(names), mostShown)] {
		shown = append(shown, fmt.Sprintf("%.80q", name))
	}
	if len(names) > mostShown {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-mostShown))
	}
	return strings.Join(shown, ", ")
}

// MatchNames returns the position of each wanted name among a file's columns, or -1. A name
// matches the first column that has it in exact or, failing that, in loose ignoring case and padding.
// No column is matched twice.
func MatchNames(wanted, exact, loose []string) []int {
	positions, used := slices.Repeat([]int{-1}, len(wanted)), make([]bool, len(loose))
	match := func(names []string, key func(string) string) {
		free := make(map[string][]int, len(names))
		for position, name := range names {
			if !used[position] {
				free[key(name)] = append(free[key(name)], position)
			}
		}
		for i, name := range wanted {
			if found := free[key(name)]; positions[i] < 0 && len(found) > 0 {
				positions[i], used[found[0]], free[key(name)] = found[0], true, found[1:]
			}
		}
	}
	match(exact, func(name string) string { return name })
	match(loose, Fold)
	return positions
}
