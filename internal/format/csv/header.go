package csv

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stsql/stsql/internal/format"
)

// header holds the names of a file's columns.
type header struct {
	// written are the names as the file has them.
	written []string
	// names differ from each other even ignoring case and padding, and none is blank.
	names []string
}

func newHeader(written []string) header {
	h := header{written: written, names: make([]string, len(written))}
	taken := make(map[string]bool, len(written))
	// Names that the file spells out come first, so that no made-up name takes the place of one.
	for i, name := range written {
		if key := format.Fold(name); key != "" && !taken[key] {
			h.names[i], taken[key] = name, true
		}
	}
	copies := map[string]int{}
	for i, stem := range written {
		if h.names[i] != "" {
			continue
		}
		if format.Fold(stem) == "" {
			stem = "column" + strconv.Itoa(i+1)
		}
		name, stemKey := stem, format.Fold(stem)
		for taken[format.Fold(name)] {
			copies[stemKey]++
			name = stem + "_" + strconv.Itoa(copies[stemKey]+1)
		}
		h.names[i], taken[format.Fold(name)] = name, true
	}
	return h
}

func (h header) renamings() []string {
	var notes []string
	for i, name := range h.names {
		switch written := h.written[i]; {
		case strings.TrimSpace(written) == "":
			notes = append(notes, fmt.Sprintf("column %d has no name and is read as %q", i+1, name))
		case written != name:
			notes = append(notes, fmt.Sprintf("column %d repeats the name %q and is read as %q", i+1, written, name))
		}
	}
	return notes
}
