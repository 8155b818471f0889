package duck

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

var zones sync.Map // of names to *time.Location

// LoadZone returns a time zone with DuckDB's rules. Go's own come from the host and may be older
// or newer, and then a time read from a file and the same time in a query would be two instants.
func LoadZone(name string) (*time.Location, error) {
	if name == "UTC" {
		return time.UTC, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	db, err := Open(Settings{Zone: name})
	if err != nil {
		return nil, err
	}
	text, err := db.Text(transitionsQuery)
	if closeErr := db.Close(); err != nil || closeErr != nil {
		return nil, fmt.Errorf("read the rules of %s: %w", name, cmp.Or(err, closeErr))
	}
	transitions, err := parseTransitions(text)
	if err != nil {
		return nil, err
	}
	zone, err := time.LoadLocationFromTZData(name, zoneFile(repeatCycle(transitions)))
	if err == nil {
		zones.Store(name, zone)
	}
	return zone, err
}

// No zone changed before 1800. From 2100 on each follows a yearly rule, so it repeats with the calendar.
const (
	year1800     = -5364662400
	year2100     = 4102444800
	cycleSeconds = 146097 * 86400 // 400 years
	// cycles reaches past the year 9999.
	cycles = 20
)

// transitionsQuery looks at the offset every three days, and narrows each change to its second.
// It gives "second offset" pairs, the first of which is the offset in 1800.
var transitionsQuery = strings.NewReplacer("FIRST", strconv.Itoa(year1800), "LAST", strconv.Itoa(year2100+cycleSeconds)).Replace(`
	CREATE MACRO offset_at(s) AS date_part('timezone', to_timestamp(s));
	CREATE MACRO last_before(s, o, step, steps) AS
		s + step * (list_position([offset_at(s + step * i) <> o FOR i IN range(1, steps + 1)], true) - 1);
	WITH days AS (SELECT s, offset_at(s) AS o, lead(offset_at(s)) OVER (ORDER BY s) AS next FROM range(FIRST, LAST + 259200, 259200) r(s)),
		hours AS MATERIALIZED (SELECT last_before(s, o, 3600, 72) AS s, o FROM days WHERE o <> next),
		minutes AS MATERIALIZED (SELECT last_before(s, o, 60, 60) AS s, o FROM hours),
		changes AS (SELECT last_before(s, o, 1, 60) + 1 AS s FROM minutes UNION ALL SELECT FIRST)
	SELECT string_agg(s || ' ' || offset_at(s), ',' ORDER BY s) FROM changes WHERE s < LAST`)

type transition struct {
	at     int64
	offset int32
}

func parseTransitions(text string) ([]transition, error) {
	var transitions []transition
	for pair := range strings.SplitSeq(text, ",") {
		var t transition
		if _, err := fmt.Sscan(pair, &t.at, &t.offset); err != nil {
			return nil, fmt.Errorf("read DuckDB's zone rules: %w", err)
		}
		transitions = append(transitions, t)
	}
	return transitions, nil
}

func repeatCycle(transitions []transition) []transition {
	cycle := slices.DeleteFunc(slices.Clone(transitions), func(t transition) bool { return t.at < year2100 })
	for n := int64(1); n < cycles; n++ {
		for _, t := range cycle {
			transitions = append(transitions, transition{t.at + n*cycleSeconds, t.offset})
		}
	}
	return transitions
}

// zoneFile writes transitions as version 2 of the TZif format (RFC 8536).
func zoneFile(transitions []transition) []byte {
	var offsets []int32
	var times, kinds []byte
	for _, t := range transitions {
		if !slices.Contains(offsets, t.offset) {
			offsets = append(offsets, t.offset)
		}
		times = binary.BigEndian.AppendUint64(times, uint64(t.at))
		kinds = append(kinds, byte(slices.Index(offsets, t.offset)))
	}
	header := func(counts ...int) []byte {
		bytes := append([]byte("TZif2"), make([]byte, 15+3*4)...)
		for _, count := range counts {
			bytes = binary.BigEndian.AppendUint32(bytes, uint32(count))
		}
		return bytes
	}
	// An empty version 1 block comes first. The offsets share one empty abbreviation.
	file := slices.Concat(header(0, 0, 0), header(len(transitions), len(offsets), 1), times, kinds)
	for _, offset := range offsets {
		file = append(binary.BigEndian.AppendUint32(file, uint32(offset)), 0, 0)
	}
	return append(file, 0)
}
