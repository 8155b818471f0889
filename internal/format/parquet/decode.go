package parquet

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	pq "github.com/apache/arrow-go/v18/parquet"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/typemap"
)

const (
	microsPerDay  = 24 * 60 * 60 * 1_000_000
	julianEpoch   = 2_440_588
	rewriteTheRow = "correct it in the program that wrote the file"
)

// decoder appends stored values, none of them NULL. After an error, the builder's length is the
// position of the bad value.
type decoder[T any] func(b *column.Builder, stored []T) error

func badValue(value, reason string) error {
	return &typemap.ValueError{Value: value, Reason: reason, Fix: rewriteTheRow}
}

func decodeSame[T column.Fixed](b *column.Builder, stored []T) error {
	copy(column.Extend[T](b, len(stored)), stored)
	return nil
}

func decodeNulls(b *column.Builder, stored []int32) error {
	for range stored {
		b.AppendNull()
	}
	return nil
}

func decodeNarrow[T int8 | int16 | uint8 | uint16](b *column.Builder, stored []int32) error {
	for _, value := range stored {
		if int32(T(value)) != value {
			return badValue(strconv.Itoa(int(value)), "is out of the range that the file declares")
		}
		column.Append(b, T(value))
	}
	return nil
}

func decodeTimes[T int32 | int64](day, factor int64) decoder[T] {
	return func(b *column.Builder, stored []T) error {
		for _, value := range stored {
			if value < 0 || int64(value) > day {
				return badValue(fmt.Sprint(value), "is not a time of day")
			}
			column.Append(b, int64(value)*factor)
		}
		return nil
	}
}

func decodeMillis(b *column.Builder, stored []int64) error {
	for _, value := range stored {
		switch {
		case value == typemap.TimestampInfinity || value == -typemap.TimestampInfinity:
			column.Append(b, value)
		case value > math.MaxInt64/1000 || value < math.MinInt64/1000:
			return badValue(fmt.Sprint(value), "milliseconds from 1970 is out of the range of TIMESTAMP")
		default:
			column.Append(b, value*1000)
		}
	}
	return nil
}

// decodeInt96 gives microseconds, since nanoseconds end in 2262 and these files often hold 9999-12-31.
func decodeInt96(b *column.Builder, stored []pq.Int96) error {
	const lastDay = math.MaxInt64 / microsPerDay
	for _, value := range stored {
		nanos := int64(binary.LittleEndian.Uint64(value[:]))
		day := int64(int32(binary.LittleEndian.Uint32(value[8:])))
		if max(day, -day) > lastDay || nanos > microsPerDay*1000 || nanos < -microsPerDay*1000 {
			return badValue(fmt.Sprintf("Julian day %d and %d ns", day, nanos), "is out of the range of TIMESTAMP")
		}
		// Spark's own sum wraps around past the year 287,000, and this one wraps back.
		micros := (day-julianEpoch)*microsPerDay + nanos/1000
		if nanos%1000 != 0 {
			return &typemap.ValueError{
				Value:  time.Unix((day-julianEpoch)*24*60*60, nanos).UTC().Format("2006-01-02 15:04:05.999999999"),
				Reason: "has nanoseconds, and INT96 is read in microseconds",
				Fix:    "write the file with nanosecond timestamps in place of INT96",
			}
		}
		column.Append(b, micros)
	}
	return nil
}

func decodeBytes[T ~[]byte](b *column.Builder, stored []T) error {
	for _, value := range stored {
		b.AppendBytes(value)
	}
	return nil
}

func decodeStrings(b *column.Builder, stored []pq.ByteArray) error {
	for _, value := range stored {
		if !utf8.Valid(value) {
			return badValue(string(value), "is not valid UTF-8")
		}
		b.AppendBytes(value)
	}
	return nil
}

func decodeJSON(b *column.Builder, stored []pq.ByteArray) error {
	for _, value := range stored {
		if !utf8.Valid(value) || !json.Valid(value) {
			return badValue(string(value), "is not valid JSON")
		}
		b.AppendBytes(value)
	}
	return nil
}

func decodeUUIDs(b *column.Builder, stored []pq.FixedLenByteArray) error {
	for _, value := range stored {
		column.Append(b, [16]byte(value))
	}
	return nil
}

// decodeHalves widens IEEE half-precision numbers, subnormal ones included.
func decodeHalves(b *column.Builder, stored []pq.FixedLenByteArray) error {
	for _, value := range stored {
		bits := uint32(binary.LittleEndian.Uint16(value))
		magnitude := bits & 0x7fff << 13
		if bits&0x7c00 == 0x7c00 {
			magnitude |= 0x7f800000
		} else {
			magnitude = math.Float32bits(math.Float32frombits(magnitude) * 0x1p112)
		}
		column.Append(b, math.Float32frombits(bits&0x8000<<16|magnitude))
	}
	return nil
}

func decodeIntervals(b *column.Builder, stored []pq.FixedLenByteArray) error {
	for _, value := range stored {
		months, days := binary.LittleEndian.Uint32(value), binary.LittleEndian.Uint32(value[4:])
		if max(months, days) > math.MaxInt32 {
			return badValue(fmt.Sprintf("%d months %d days", months, days), "is out of the range of INTERVAL")
		}
		column.Append(b, arrow.MonthDayNanoInterval{
			Months:      int32(months),
			Days:        int32(days),
			Nanoseconds: int64(binary.LittleEndian.Uint32(value[8:])) * int64(time.Millisecond),
		})
	}
	return nil
}

func decodeIntegerDecimals[T int32 | int64](t typemap.Type) decoder[T] {
	limit := int64(math.Pow10(t.Precision)) // Exact, since there are at most 18 digits.
	return func(b *column.Builder, stored []T) error {
		fitting := 0
		for fitting < len(stored) && int64(stored[fitting]) < limit && int64(stored[fitting]) > -limit {
			fitting++
		}
		decimals := column.Extend[decimal128.Num](b, fitting)
		for i, value := range stored[:fitting] {
			decimals[i] = decimal128.New(int64(value)>>63, uint64(value))
		}
		if fitting < len(stored) {
			return tooManyDigits(big.NewInt(int64(stored[fitting])), t)
		}
		return nil
	}
}

func decodeByteDecimals[T ~[]byte](t typemap.Type) decoder[T] {
	limit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Precision)), nil)
	return func(b *column.Builder, stored []T) error {
		for _, value := range stored {
			if len(value) == 0 || len(value) > maxNumberDigits {
				return corrupt("a decimal takes %d bytes", len(value))
			}
			if !t.Numeric && len(value) <= 16 {
				if number := shortDecimal(value); fitsDigits(number, t.Precision) {
					column.Append(b, number)
					continue
				}
			}
			switch number := longDecimal(value); {
			case number.CmpAbs(limit) >= 0:
				return tooManyDigits(number, t)
			case t.Numeric:
				b.AppendBytes([]byte(decimalText(number, t.Scale)))
			default:
				column.Append(b, decimal128.FromBigInt(number))
			}
		}
		return nil
	}
}

// shortDecimal and longDecimal read a big-endian two's complement number.
func shortDecimal(stored []byte) decimal128.Num {
	var wide [16]byte
	sign := uint64(int64(int8(stored[0])) >> 7)
	binary.BigEndian.PutUint64(wide[:], sign)
	binary.BigEndian.PutUint64(wide[8:], sign)
	copy(wide[16-len(stored):], stored)
	return decimal128.New(int64(binary.BigEndian.Uint64(wide[:])), binary.BigEndian.Uint64(wide[8:]))
}

func longDecimal(stored []byte) *big.Int {
	number := new(big.Int).SetBytes(stored)
	if int8(stored[0]) < 0 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
	}
	return number
}

func decimalText(unscaled *big.Int, scale int) string {
	text := new(big.Int).Abs(unscaled).String()
	if scale > 0 {
		text = strings.Repeat("0", max(scale+1-len(text), 0)) + text
		text = text[:len(text)-scale] + "." + text[len(text)-scale:]
	}
	if unscaled.Sign() < 0 {
		return "-" + text
	}
	return text
}

func tooManyDigits(unscaled *big.Int, t typemap.Type) error {
	return badValue(decimalText(unscaled, t.Scale), "does not fit the "+t.String()+" that the file declares")
}
