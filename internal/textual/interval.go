package textual

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/typemap"
)

// intervalSum adds up the parts of an interval in numbers too wide to overflow.
type intervalSum struct {
	months, days, nanos decimal128.Num
	digits              int
}

var intervalUnits = [...]struct {
	name                string
	months, days, nanos int64
}{
	{name: "year", months: 12}, {name: "month", months: 1}, {name: "mon", months: 1},
	{name: "week", days: 7}, {name: "day", days: 1},
	{name: "hour", nanos: 3600e9}, {name: "minute", nanos: 60e9}, {name: "second", nanos: 1e9},
}

func intervalParser(t typemap.Type) Parser {
	return func(b *column.Builder, text []byte) error {
		sum, ok := scanInterval(text)
		switch {
		case !ok:
			return malformed(text, t, "1 year 2 months 3 days 04:05:06")
		case sum.digits > t.Precision:
			return tooFine(text, t)
		case !within(sum.months, math.MaxInt32) || !within(sum.days, math.MaxInt32) || !within(sum.nanos, math.MaxInt64):
			return outOfRange(text, t)
		}
		column.Append(b, arrow.MonthDayNanoInterval{
			Months: int32(sum.months.LowBits()), Days: int32(sum.days.LowBits()), Nanoseconds: int64(sum.nanos.LowBits()),
		})
		return nil
	}
}

func within(n decimal128.Num, most int64) bool {
	low := int64(n.LowBits())
	return n.HighBits() == low>>63 && low <= most && low >= -most-1
}

func scanInterval(text []byte) (sum intervalSum, ok bool) {
	for range len(intervalUnits) + 1 {
		word, rest, more := bytes.Cut(text, []byte(" "))
		count, isCount := ScanInt(word)
		if !isCount {
			ok = !more && sum.addClock(word)
			return sum, ok
		}
		word, text, more = bytes.Cut(rest, []byte(" "))
		if ok = sum.addUnits(count, word); !ok || !more {
			return sum, ok
		}
	}
	return sum, false
}

func addProduct(sum *decimal128.Num, count, size int64) {
	high, low := bits.Mul64(magnitude(count), uint64(size))
	product := decimal128.New(int64(high), low)
	if count < 0 {
		product = product.Negate()
	}
	*sum = sum.Add(product)
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

func (s *intervalSum) addUnits(count int64, name []byte) bool {
	if last := len(name) - 1; last > 0 && name[last]|0x20 == 's' {
		name = name[:last]
	}
	for _, unit := range intervalUnits {
		if isWord(name, unit.name) {
			addProduct(&s.months, count, unit.months)
			addProduct(&s.days, count, unit.days)
			addProduct(&s.nanos, count, unit.nanos)
			return true
		}
	}
	return false
}

func (s *intervalSum) addClock(text []byte) bool {
	sign, text := cutSign(text)
	digits, text := cutDigits(text)
	hours, hasHours := ScanInt(digits)
	clock, rest, ok := cutMinutes(text)
	if sign == '-' {
		hours, clock.Nanos = -hours, -clock.Nanos
	}
	addProduct(&s.nanos, hours, 3600e9)
	addProduct(&s.nanos, clock.Nanos, 1)
	s.digits = clock.Digits
	return ok && hasHours && len(rest) == 0
}

func appendInterval(dst []byte, value arrow.MonthDayNanoInterval) []byte {
	start := len(dst)
	dst = appendCount(dst, value.Months/12, " year")
	dst = appendCount(dst, value.Months%12, " month")
	dst = appendCount(dst, value.Days, " day")
	if value.Nanoseconds == 0 && len(dst) > start {
		return dst[:len(dst)-1]
	}
	if value.Nanoseconds < 0 {
		dst = append(dst, '-')
	}
	return appendClock(dst, magnitude(value.Nanoseconds))
}

func appendCount(dst []byte, count int32, unit string) []byte {
	if count == 0 {
		return dst
	}
	dst = append(strconv.AppendInt(dst, int64(count), 10), unit...)
	if count != 1 && count != -1 {
		dst = append(dst, 's')
	}
	return append(dst, ' ')
}
