package pgcopy

import (
	"bytes"
	"fmt"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/stsql/stsql/internal/postgres/types"
	"github.com/stsql/stsql/typemap"
)

// Money is how the server's lc_monetary reads an amount.
type Money struct {
	Scale int
	Point byte
}

// check finds what a logical type lets through but the server would change or refuse.
// It returns nil for a good value.
type check func(f *fieldEncoder, i int) *typemap.ValueError

func checkFor(t types.Type, money Money) check {
	switch t.OID {
	case pgtype.DateOID:
		return checkDate
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		return checkTimestamp
	case pgtype.IntervalOID:
		return checkInterval
	case pgtype.NumericOID:
		if precision, scale, _ := t.Digits(); t.Logical().Numeric || scale < 0 || scale > precision {
			return checkNumber
		}
	case pgtype.JSONBOID:
		return new(jsonbChecker).check
	case pgtype.VarcharOID, pgtype.BPCharOID:
		if t.CountsBytes && t.Logical().Length > 0 {
			return checkBytes
		}
	case pgtype.NameOID:
		return checkName
	case pgtype.QCharOID:
		return checkChar
	case pgtype.TimetzOID:
		return checkTimeWithZone
	case types.MoneyOID:
		return money.check
	}
	return nil
}

// checkRange returns the first bad value from start up to end, with its Row.
func (f *fieldEncoder) checkRange(start, end int) *typemap.ValueError {
	if start == end {
		return nil
	}
	// One search of all the text spares a search of each value.
	hasNUL := (f.form == formString || f.form == formJSONB) && bytes.IndexByte(f.bytes[f.offsets[start]:f.offsets[end]], 0) >= 0
	if !hasNUL && f.check == nil && f.element == nil {
		return nil
	}
	for i := start; i < end; i++ {
		var bad *typemap.ValueError
		switch {
		case f.isNull(i):
		case f.element != nil:
			bad = f.element.checkRange(f.elements(i))
		case hasNUL && bytes.IndexByte(f.text(i), 0) >= 0:
			bad = f.refuse(i, "holds a NUL character, which PostgreSQL text cannot",
				"remove it with replace(..., chr(0), ''), or load a BLOB into bytea")
		case f.check != nil:
			bad = f.check(f, i)
		}
		if bad != nil {
			bad.Row = i
			return bad
		}
	}
	return nil
}

func (f *fieldEncoder) refuse(i int, reason, fix string) *typemap.ValueError {
	return &typemap.ValueError{Value: string(f.appendText(nil, i)), Reason: reason, Fix: fix}
}

const loadAsText = "cast it to VARCHAR and load it into a text column"

func checkDate(f *fieldEncoder, i int) *typemap.ValueError {
	days := int32(f.bits32[i])
	if days >= firstDate && days <= lastDate || days == typemap.DateInfinity || days == -typemap.DateInfinity {
		return nil
	}
	return f.refuse(i, "is outside PostgreSQL's dates (4714-11-24 BC to 5874897-12-31)", loadAsText)
}

func checkTimestamp(f *fieldEncoder, i int) *typemap.ValueError {
	if micros := int64(f.bits64[i]); micros >= firstTimestamp || micros == -typemap.TimestampInfinity {
		return nil
	}
	return f.refuse(i, "is before PostgreSQL's first timestamp (4714-11-24 BC)", loadAsText)
}

func checkInterval(f *fieldEncoder, i int) *typemap.ValueError {
	value := f.intervals[i]
	clock := time.Duration(value.Nanoseconds)
	var unit string
	switch last := f.native.LastField(); {
	case clock%time.Microsecond != 0:
		return &typemap.ValueError{
			Value:  fmt.Sprintf("%d mons %d days %s", value.Months, value.Days, clock),
			Reason: "has nanoseconds, which PostgreSQL would drop", Fix: loadAsText,
		}
	case last == types.Minute && clock%time.Minute != 0:
		unit = "minute"
	case last == types.Hour && clock%time.Hour != 0:
		unit = "hour"
	case last == types.Day && clock != 0:
		unit = "day"
	case last == types.Month && (clock != 0 || value.Days != 0):
		unit = "month"
	case last == types.Year && (clock != 0 || value.Days != 0 || value.Months%12 != 0):
		unit = "year"
	default:
		return nil
	}
	return f.refuse(i, "has a part smaller than the column's last field, "+unit, "cut it with date_trunc('"+unit+"', ...)")
}

func checkNumber(f *fieldEncoder, i int) *typemap.ValueError {
	var text []byte
	if f.form == formDecimal {
		text = f.appendText(nil, i)
	} else {
		text = f.text(i)
	}
	number, ok := parseDigits(text)
	precision, scale, bounded := f.native.Digits()
	switch {
	case !ok:
		return f.refuse(i, "is not a number", "load it into a text column")
	case bounded && (number.infinite() || !number.fits(precision, scale)):
		return f.refuse(i, fmt.Sprintf("does not fit numeric(%d,%d)", precision, scale), "round it, or widen the column")
	case number.shown() > maxFractionDigits || !number.fits(maxWholeDigits+maxFractionDigits, maxFractionDigits):
		return f.refuse(i, "has more digits than PostgreSQL's numeric", "load it into a text column")
	}
	return nil
}

func checkBytes(f *fieldEncoder, i int) *typemap.ValueError {
	if len(f.text(i)) <= f.logical.Length {
		return nil
	}
	return f.refuse(i, fmt.Sprintf("is longer than %d bytes, which is what a SQL_ASCII database counts", f.logical.Length), "widen the column")
}

func checkName(f *fieldEncoder, i int) *typemap.ValueError {
	if len(f.text(i)) <= types.MaxNameBytes {
		return nil
	}
	return f.refuse(i, "is longer than the 63 bytes of a name", "shorten it with left(), or load it into a text column")
}

// octalByte is how the server prints a "char" that is not ASCII.
var octalByte = regexp.MustCompile(`^\\[0-3][0-7][0-7]$`)

func checkChar(f *fieldEncoder, i int) *typemap.ValueError {
	if len(f.text(i)) <= 1 || octalByte.Match(f.text(i)) {
		return nil
	}
	return f.refuse(i, `is longer than the one byte of a "char"`, "shorten it with left(), or load it into a text column")
}

func checkTimeWithZone(f *fieldEncoder, i int) *typemap.ValueError {
	precision := typemap.Micros
	if f.native.Modifier >= 0 {
		precision = int(f.native.Modifier)
	}
	if digitsAfter(f.text(i), '.') <= precision {
		return nil
	}
	return f.refuse(i, fmt.Sprintf("has more fractional digits than timetz(%d)", precision), "cut the digits, or widen the column")
}

func (m Money) check(f *fieldEncoder, i int) *typemap.ValueError {
	text := f.text(i)
	switch {
	case !bytes.ContainsAny(text, "0123456789"):
		return f.refuse(i, "has no digit, and money would read it as zero", "make it NULL with nullif()")
	case digitsAfter(text, m.Point) > m.Scale:
		return f.refuse(i, fmt.Sprintf("has more decimals than the %d of money", m.Scale), fmt.Sprintf("use round(..., %d)", m.Scale))
	case m.Point != '.' && bytes.IndexByte(text, '.') >= 0 && bytes.IndexByte(text, m.Point) < 0:
		return f.refuse(i, "has a point that the server's lc_monetary would skip as a thousands mark",
			fmt.Sprintf("write it with %q before the decimals", m.Point))
	case m.hasStrayMark(text):
		return f.refuse(i, "has a decimal mark that the server's lc_monetary would skip as a thousands mark",
			fmt.Sprintf("write it with %q before the decimals", m.Point))
	}
	return nil
}

var shortGroup = regexp.MustCompile(`\d[.,]\d{1,2}\D*$`)

// hasStrayMark reports whether the last digits before the point are too few to be thousands, as in 1,50.
func (m Money) hasStrayMark(text []byte) bool {
	whole, _, _ := bytes.Cut(text, []byte{m.Point})
	return bytes.ContainsAny(whole, ".,") && shortGroup.Match(whole)
}
