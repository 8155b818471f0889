package convert

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/internal/textual"
	"github.com/stsql/stsql/typemap"
)

const secondsPerDay = 86400

func (p pair) times() rule {
	from, to := p.from, p.to
	switch {
	case from.Kind != to.Kind || from.Kind != typemap.Interval && from.InNanos() != to.InNanos():
		return p.recount()
	case to.Precision >= from.Precision:
		return p.keep(nil)
	case to.Kind == typemap.Interval:
		return p.keep(p.checkIntervals)
	default:
		return p.keep(p.checkTicks)
	}
}

func (p pair) tooFine() string {
	return "has more fractional-second digits than " + p.to.String() + " keeps"
}

func (p pair) checkIntervals(values arrow.Array) span {
	intervals, step := column.Values[arrow.MonthDayNanoInterval](values), powerOfTen(typemap.Nanos-p.to.Precision)
	return eachRow(func(_ *column.Builder, row int) error {
		if intervals[row].Nanoseconds%step != 0 {
			return p.refuse(values, row, p.tooFine(), p.cutFraction())
		}
		return nil
	})
}

func (p pair) checkTicks(values arrow.Array) span {
	digits := typemap.Micros
	if p.from.InNanos() {
		digits = typemap.Nanos
	}
	ticks, step := column.Values[int64](values), powerOfTen(digits-p.to.Precision)
	return func(_ *column.Builder, start, end int) error {
		for i, tick := range ticks[start:end] {
			if tick%step != 0 && tick != typemap.TimestampInfinity && tick != -typemap.TimestampInfinity {
				return p.refuse(values, start+i, p.tooFine(), p.cutFraction())
			}
		}
		return nil
	}
}

// moment is a date, a time or a timestamp in no particular unit.
type moment struct {
	seconds, nanos int64
	// infinite is 1 or -1 for the infinities.
	infinite int64
}

// objection is a refusal's reason and fix; the zero one is none.
type objection struct{ reason, fix string }

// recount converts between units, and between dates, timestamps and instants.
func (p pair) recount() rule {
	step, inNanos := powerOfTen(typemap.Nanos-p.to.Precision), p.to.InNanos()
	checked := p.to.Precision < p.from.Precision
	if p.to.Kind != typemap.Time {
		checked = checked || p.from.Kind == typemap.Date || p.to.Kind == typemap.Date || inNanos && !p.from.InNanos() ||
			p.from.Kind != p.to.Kind && p.zone != time.UTC
	}
	return rule{checked: checked, bind: func(values arrow.Array) span {
		read := moments(p.from, values)
		return eachRow(func(b *column.Builder, row int) error {
			m, no := p.rezone(read(row))
			switch {
			case no.reason != "":
			case p.to.Kind == typemap.Date:
				no = p.appendDate(b, m)
			case m.nanos%step != 0:
				no = objection{p.tooFine(), p.cutFraction()}
			default:
				no = p.appendTicks(b, m, inNanos)
			}
			if no.reason != "" {
				return p.refuse(values, row, no.reason, no.fix)
			}
			return nil
		})
	}}
}

func moments(t typemap.Type, values arrow.Array) func(row int) moment {
	if t.Kind == typemap.Date {
		dates := column.Values[int32](values)
		return func(row int) moment {
			if infinite := dates[row] / typemap.DateInfinity; infinite != 0 {
				return moment{infinite: int64(infinite)}
			}
			return moment{seconds: int64(dates[row]) * secondsPerDay}
		}
	}
	ticks, inNanos := column.Values[int64](values), t.InNanos()
	return func(row int) moment {
		if tick := ticks[row]; tick == typemap.TimestampInfinity || tick == -typemap.TimestampInfinity {
			return moment{infinite: tick / typemap.TimestampInfinity}
		}
		seconds, nanos := textual.SplitTicks(ticks[row], inNanos)
		return moment{seconds: seconds, nanos: nanos}
	}
}

// rezone goes between an instant and the zone's clock, where each stands for just one of the other.
func (p pair) rezone(m moment) (moment, objection) {
	fromInstant, toInstant := p.from.Kind == typemap.TimestampTZ, p.to.Kind == typemap.TimestampTZ
	if fromInstant == toInstant || m.infinite != 0 {
		return m, objection{}
	}
	if fromInstant {
		m.seconds += textual.OffsetAt(m.seconds, p.zone)
	}
	offset, times := textual.OffsetOfLocal(m.seconds, p.zone)
	if times != 1 {
		reason := "is a local time that happens twice in "
		if times == 0 {
			reason = "is a local time that does not exist in "
		}
		return m, objection{reason + p.zone.String(), "SET another timezone, or " + allowWith(p.cast())}
	}
	if toInstant {
		m.seconds -= offset
	}
	return m, objection{}
}

func (p pair) appendDate(b *column.Builder, m moment) objection {
	if m.nanos != 0 || m.seconds%secondsPerDay != 0 {
		return objection{"has a time of day, which DATE does not keep", allowWith(p.cast())}
	}
	column.Append(b, int32(m.seconds/secondsPerDay)+int32(m.infinite)*typemap.DateInfinity)
	return objection{}
}

func (p pair) appendTicks(b *column.Builder, m moment, inNanos bool) objection {
	ticks, ok := textual.Ticks(m.seconds, m.nanos, inNanos)
	if !ok {
		return objection{"does not fit " + p.to.String(), p.widenOrNull()}
	}
	column.Append(b, ticks+m.infinite*typemap.TimestampInfinity)
	return objection{}
}
