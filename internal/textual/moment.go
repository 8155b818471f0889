package textual

import (
	"bytes"

	"github.com/stsql/stsql/typemap"
)

// Clock is a time of day as it was written.
type Clock struct {
	// Nanos counts from midnight.
	Nanos int64
	// Digits is the fractional-second precision that the value needs, so trailing zeros do not
	// count. Above 9, no type holds the value.
	Digits int
}

// Moment is a date, with or without a time of day and an offset, as it was written.
type Moment struct {
	// Days counts from 1970-01-01.
	Days int64
	Clock
	// Offset is in seconds ahead of UTC.
	Offset             int64
	HasTime, HasOffset bool
	// Infinite is 1 for infinity and -1 for -infinity; the other fields are then zero.
	Infinite int8
}

// ScanDate reads a date with no time of day, as days since 1970-01-01. It takes infinity too.
func ScanDate(text []byte) (int32, bool) {
	if len(text) == len("2024-01-31") {
		if days, ok := scanISODate(text); ok {
			return int32(days), true
		}
	}
	m, ok := ScanTimestamp(text)
	days, fits := m.date()
	return days, ok && fits && !m.HasTime
}

func (m Moment) date() (int32, bool) {
	if m.Infinite != 0 {
		return int32(m.Infinite) * typemap.DateInfinity, true
	}
	return int32(m.Days), max(m.Days, -m.Days) < int64(typemap.DateInfinity)
}

// ScanTime reads 08:00, 08:00:00 or 08:00:00.5, up to 24:00:00.
func ScanTime(text []byte) (Clock, bool) {
	clock, rest, ok := cutClock(text)
	return clock, ok && len(rest) == 0 && clock.Nanos <= secondsPerDay*nanosPerSecond
}

// ScanTimestamp reads infinity, -infinity, or a date that may go on with a space or T, a time of
// day and an offset: Z, UTC, +05, +0545, +05:45 or +05:45:30. It does not check any type's range.
func ScanTimestamp(text []byte) (Moment, bool) {
	var m Moment
	rest, ok := text, false
	if len(text) >= 10 && text[len(text)-1] != 'C' && (len(text) < 12 || text[11] != '(') {
		m.Days, ok = scanISODate(text)
		rest = text[10:]
	}
	if !ok {
		if sign, word := cutSign(text); isWord(word, "infinity") {
			if sign == '-' {
				return Moment{Infinite: -1}, true
			}
			return Moment{Infinite: 1}, true
		}
		m.Days, rest, ok = cutAnyDate(text)
	}
	if !ok || len(rest) == 0 {
		return m, ok
	}
	if rest[0] != ' ' && rest[0]|0x20 != 't' {
		return m, false
	}
	m.Clock, rest, m.HasTime = cutClock(rest[1:])
	if m.HasOffset = len(rest) > 0; m.HasOffset {
		m.Offset, ok = scanOffset(rest)
	}
	return m, ok && m.HasTime && m.Nanos < secondsPerDay*nanosPerSecond
}

// twoDigits returns a negative number, even when it is scaled and added to others, for anything else.
func twoDigits(text []byte) int {
	tens, ones := text[0]-'0', text[1]-'0'
	if tens > 9 || ones > 9 {
		return -1_000_000
	}
	return int(tens)*10 + int(ones)
}

// scanISODate reads the first ten bytes.
func scanISODate(text []byte) (int64, bool) {
	year, month, day := twoDigits(text)*100+twoDigits(text[2:]), twoDigits(text[5:]), twoDigits(text[8:])
	if text[4] != '-' || text[7] != '-' || year < 1 || !isDate(year, month, day) {
		return 0, false
	}
	return daysFromCivil(year, month, day), true
}

// cutAnyDate also takes long years, DuckDB's (BC) after the date and PostgreSQL's BC after everything.
func cutAnyDate(text []byte) (days int64, rest []byte, ok bool) {
	digits, rest := cutDigits(text)
	if len(digits) < 4 || len(digits) > 7 || len(digits) > 4 && digits[0] == '0' ||
		len(rest) < 6 || rest[0] != '-' || rest[3] != '-' {
		return 0, nil, false
	}
	written, _ := scanDigits(digits)
	year, month, day := int(written), twoDigits(rest[1:]), twoDigits(rest[4:])
	rest, isBC := bytes.CutPrefix(rest[6:], []byte(" (BC)"))
	if !isBC {
		rest, isBC = bytes.CutSuffix(rest, []byte(" BC"))
	}
	if isBC {
		year = 1 - year
	}
	if written == 0 || !isDate(year, month, day) {
		return 0, nil, false
	}
	return daysFromCivil(year, month, day), rest, true
}

func cutClock(text []byte) (clock Clock, rest []byte, ok bool) {
	if len(text) < 2 {
		return Clock{}, nil, false
	}
	hours := twoDigits(text)
	clock, rest, ok = cutMinutes(text[2:])
	clock.Nanos += int64(hours) * 3600 * nanosPerSecond
	return clock, rest, ok && hours >= 0
}

// cutMinutes reads what follows the hours, from the colon on.
func cutMinutes(text []byte) (clock Clock, rest []byte, ok bool) {
	if len(text) < 3 || text[0] != ':' {
		return Clock{}, nil, false
	}
	minutes, seconds, rest := twoDigits(text[1:]), 0, text[3:]
	if len(rest) >= 3 && rest[0] == ':' {
		seconds, rest = twoDigits(rest[1:]), rest[3:]
		if len(rest) >= 2 && rest[0] == '.' && rest[1]-'0' <= 9 {
			clock, rest = cutFraction(rest[1:])
		}
	}
	clock.Nanos += int64(minutes*60+seconds) * nanosPerSecond
	return clock, rest, uint(minutes) < 60 && uint(seconds) < 60
}

func cutFraction(text []byte) (clock Clock, rest []byte) {
	digits, rest := cutDigits(text)
	for i, c := range digits {
		if c != '0' {
			clock.Digits = i + 1
		}
		if i < typemap.Nanos {
			clock.Nanos += int64(c-'0') * int64(powersOfTen[typemap.Nanos-1-i])
		}
	}
	return clock, rest
}

func scanOffset(text []byte) (int64, bool) {
	if text[0] == ' ' {
		text = text[1:]
	}
	if isWord(text, "z") || string(text) == "UTC" {
		return 0, true
	}
	sign, text := cutSign(text)
	var minutes, seconds int
	switch {
	case len(text) == 2:
	case len(text) == 4:
		minutes = twoDigits(text[2:])
	case len(text) == 5 && text[2] == ':':
		minutes = twoDigits(text[3:])
	case len(text) == 8 && text[2] == ':' && text[5] == ':':
		minutes, seconds = twoDigits(text[3:]), twoDigits(text[6:])
	default:
		return 0, false
	}
	hours := twoDigits(text)
	offset := int64(hours*3600 + minutes*60 + seconds)
	if sign == '-' {
		offset = -offset
	}
	return offset, sign != 0 && uint(hours) < 24 && uint(minutes) < 60 && uint(seconds) < 60
}
