package textual

import (
	"math"
	"time"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/typemap"
)

func tooFine(text []byte, t typemap.Type) error {
	return refuse(text, "has more fractional-second digits than "+t.String()+" keeps",
		"declare a greater precision, up to "+t.Kind.String()+"(9), or VARCHAR")
}

func hasOffset(text []byte, t typemap.Type) error {
	return refuse(text, "has a time zone offset, which "+t.String()+" does not keep", "declare the column as TIMESTAMPTZ")
}

func parseDate(b *column.Builder, text []byte) error {
	days, ok := ScanDate(text)
	if !ok {
		t := typemap.Of(typemap.Date)
		m, ok := ScanTimestamp(text)
		switch {
		case !ok:
			return malformed(text, t, "2024-01-31")
		case m.HasOffset:
			return hasOffset(text, t)
		case m.Clock != Clock{}:
			return refuse(text, "has a time of day, which DATE does not keep", "declare the column as TIMESTAMP")
		}
		if days, ok = m.date(); !ok {
			return outOfRange(text, t)
		}
	}
	column.Append(b, days)
	return nil
}

func timeParser(t typemap.Type) Parser {
	inNanos := t.InNanos()
	return func(b *column.Builder, text []byte) error {
		clock, ok := ScanTime(text)
		switch {
		case !ok:
			return malformed(text, t, "08:00:00")
		case clock.Digits > t.Precision:
			return tooFine(text, t)
		case inNanos:
			column.Append(b, clock.Nanos)
		default:
			column.Append(b, clock.Nanos/1000)
		}
		return nil
	}
}

func timestampParser(t typemap.Type, zone *time.Location) Parser {
	inNanos := t.InNanos()
	return func(b *column.Builder, text []byte) error {
		m, ok := ScanTimestamp(text)
		switch {
		case !ok:
			return malformed(text, t, "2024-01-31 08:00:00")
		case m.Infinite != 0:
			column.Append(b, int64(m.Infinite)*typemap.TimestampInfinity)
			return nil
		case m.Digits > t.Precision:
			return tooFine(text, t)
		case m.HasOffset && t.Kind == typemap.Timestamp:
			return hasOffset(text, t)
		}
		seconds := m.Days*secondsPerDay + m.Nanos/nanosPerSecond
		if !m.HasOffset && t.Kind == typemap.TimestampTZ {
			var times int
			if m.Offset, times = OffsetOfLocal(seconds, zone); times != 1 {
				return noOneInstant(text, zone, times)
			}
		}
		ticks, ok := Ticks(seconds-m.Offset, m.Nanos%nanosPerSecond, inNanos)
		if !ok {
			return outOfRange(text, t)
		}
		column.Append(b, ticks)
		return nil
	}
}

func noOneInstant(text []byte, zone *time.Location, times int) error {
	reason := "happens twice in " + zone.String() + ", whose clocks are set back then"
	if times == 0 {
		reason = "does not exist in " + zone.String() + ", whose clocks skip it"
	}
	return refuse(text, reason, "write its offset, SET another timezone, or declare the column as TIMESTAMP")
}

// Ticks joins seconds since 1970 and nanoseconds below a second into a finite timestamp that
// counts nanoseconds or microseconds. It reports whether that can be done.
func Ticks(seconds, nanos int64, inNanos bool) (int64, bool) {
	perSecond, fraction, most := int64(nanosPerSecond), nanos, int64(math.MaxInt64/nanosPerSecond)
	if !inNanos {
		perSecond, fraction, most = 1e6, nanos/1000, math.MaxInt64/1_000_000
	}
	// Within these bounds an overflow shows as a change of sign.
	ticks := seconds*perSecond + fraction
	return ticks, seconds >= -most-1 && seconds <= most && (ticks < 0) == (seconds < 0) &&
		ticks > -typemap.TimestampInfinity && ticks < typemap.TimestampInfinity
}
