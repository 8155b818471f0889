package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

const (
	// detectable are the delimiters that are found with no option. The first is the usual one.
	detectable       = ",;\t|"
	detectionBytes   = 128 << 10
	detectionRecords = 200
)

// candidate is how well a delimiter splits a sample.
type candidate struct {
	delimiter byte
	// strayQuotes says that it leaves quotes within the bare fields of the first record.
	strayQuotes bool
	// agreeing counts the records, from the first on, that have the same number of fields.
	agreeing int
}

func (c candidate) compare(other candidate) int {
	switch {
	case c.strayQuotes == other.strayQuotes:
		return other.agreeing - c.agreeing
	case c.strayQuotes:
		return 1
	default:
		return -1
	}
}

// detect returns the delimiter that splits the first record, and as many more as possible alike.
// It refuses to choose between two that do equally well.
func detect(dialect Dialect, sample []byte, ended bool) (byte, error) {
	sample = bytes.TrimLeft(sample, "\r\n")
	var candidates []candidate
	for _, delimiter := range []byte(detectable) {
		if dialect.Delimiter = delimiter; delimiter == dialect.Quote || delimiter == dialect.Escape {
			continue
		}
		if c := try(dialect, sample, ended); c.agreeing > 0 {
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, candidate.compare)
	switch {
	case len(candidates) == 0:
		return detectable[0], nil
	case len(candidates) > 1 && candidates[0].compare(candidates[1]) == 0:
		return 0, fmt.Errorf("both %s and %s could separate the fields; set delimiter to the one that does",
			Spell(candidates[0].delimiter), Spell(candidates[1].delimiter))
	default:
		return candidates[0].delimiter, nil
	}
}

func try(dialect Dialect, sample []byte, ended bool) candidate {
	c, t, width := candidate{delimiter: dialect.Delimiter}, tokenizer{Dialect: dialect}, 0
	for len(sample) > 0 && c.agreeing < detectionRecords {
		// A first record that is longer than the sample is judged by its start.
		_, next, err := t.split(sample, ended || width == 0)
		if width == 0 && errors.Is(err, errUnclosed) {
			_, next, err = t.split(sample[:bytes.LastIndex(sample, []byte{t.Delimiter, t.Quote})+1], true)
			sample = sample[:next]
		}
		if err != nil || len(t.fields) == 1 || width > 0 && len(t.fields) != width {
			break
		}
		if width == 0 {
			width = len(t.fields)
			c.strayQuotes = t.Quote != 0 && slices.ContainsFunc(t.fields, func(f field) bool {
				return !f.quoted && bytes.IndexByte(sample[f.start:f.end], t.Quote) >= 0
			})
		}
		c.agreeing++
		sample = bytes.TrimLeft(sample[next:], "\r\n")
	}
	return c
}
