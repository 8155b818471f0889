package textual

import (
	"fmt"
	"math"
	"strconv"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/typemap"
)

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func integerParser[T integer](t typemap.Type) Parser {
	return func(b *column.Builder, text []byte) error {
		if n, ok := ScanInt(text); ok && int64(T(n)) == n && (T(n) < 0) == (n < 0) {
			column.Append(b, T(n))
			return nil
		}
		units, err := parseUnits(text, t, typemap.MaxDecimalDigits)
		if err != nil {
			return err
		}
		value, signBits := T(units.LowBits()), int64(0)
		if value < 0 {
			signBits = -1
		}
		if uint64(value) != units.LowBits() || units.HighBits() != signBits {
			return outOfRange(text, t)
		}
		column.Append(b, value)
		return nil
	}
}

func decimalParser(t typemap.Type) Parser {
	// below[s] bounds the units of a short number that was written with s decimal places.
	var below [shortDigits + 1]uint64
	for s := range below {
		if digits := min(t.Precision, shortDigits) - (t.Scale - s); s <= t.Scale && digits >= 0 {
			below[s] = powersOfTen[digits]
		}
	}
	return func(b *column.Builder, text []byte) error {
		if units, scale, negative, ok := scanShort(text); ok && units < below[scale] {
			n := int64(units * powersOfTen[t.Scale-scale])
			if negative {
				n = -n
			}
			column.Append(b, decimal128.New(n>>63, uint64(n)))
			return nil
		}
		units, err := parseUnits(text, t, t.Precision)
		if err == nil {
			column.Append(b, units)
		}
		return err
	}
}

func parseUnits(text []byte, t typemap.Type, precision int) (decimal128.Num, error) {
	number, ok := ScanNumber(text)
	if !ok {
		return decimal128.Num{}, malformed(text, t, "")
	}
	value := number.value()
	if err := checkDigits(text, value, t, precision); err != nil {
		return decimal128.Num{}, err
	}
	return value.units(t.Scale), nil
}

func checkDigits(text []byte, value significand, t typemap.Type, precision int) error {
	switch {
	case value.places() > t.Scale && t.Kind.IsInteger():
		return refuse(text, "is not a whole number, as "+t.String()+" needs", "declare the column as DECIMAL(p,s) or DOUBLE")
	case value.places() > t.Scale:
		return refuse(text, "has more decimal places than "+t.String()+" keeps", "declare a larger scale, and round() it if you wish")
	case value.integerDigits() > precision-t.Scale:
		return outOfRange(text, t)
	default:
		return nil
	}
}

// maxExponent keeps a few bytes of text from spelling out a vast run of zeros.
const maxExponent = 1000

// numberTextParser stores plain digits with no exponent, plus sign or padding.
func numberTextParser(t typemap.Type) Parser {
	return func(b *column.Builder, text []byte) error {
		var scratch [96]byte
		number, ok := ScanNumber(text)
		if !ok {
			special, ok := ScanNonFinite(text)
			if !ok {
				return malformed(text, t, "")
			}
			if t.Precision > 0 && !math.IsNaN(special) {
				return outOfRange(text, t)
			}
			b.AppendBytes(appendFloat(scratch[:0], special, 64))
			return nil
		}
		value, scale := number.value(), t.Scale
		if t.Precision == 0 {
			if scale = number.Scale(); max(number.Exponent, -number.Exponent) > maxExponent {
				return refuse(text, fmt.Sprintf("has an exponent beyond %d", maxExponent), keepAsText)
			}
		} else if err := checkDigits(text, value, t, t.Precision); err != nil {
			return err
		}
		b.AppendBytes(value.appendPlain(scratch[:0], scale))
		return nil
	}
}

func floatParser[T float32 | float64](t typemap.Type) Parser {
	bitSize := 8 * column.Width(t.Kind)
	// Within these bounds both operands of the division are exact, so it rounds correctly.
	exactUnits, exactScale := uint64(1<<53), shortDigits
	if bitSize == 32 {
		exactUnits, exactScale = 1<<24, 10
	}
	return func(b *column.Builder, text []byte) error {
		if units, scale, negative, ok := scanShort(text); ok && units <= exactUnits && scale <= exactScale {
			value := T(int64(units)) / T(int64(powersOfTen[scale]))
			if negative {
				value = -value
			}
			column.Append(b, value)
			return nil
		}
		value, err := parseFloat(text, t, bitSize)
		if err == nil {
			column.Append(b, T(value))
		}
		return err
	}
}

// longFloat is a length below which strconv keeps track of every digit before the point.
const longFloat = 700

func parseFloat(text []byte, t typemap.Type, bitSize int) (float64, error) {
	number, ok := ScanNumber(text)
	if !ok {
		if special, ok := ScanNonFinite(text); ok {
			return special, nil
		}
		return 0, malformed(text, t, "")
	}
	written := unsafe.String(unsafe.SliceData(text), len(text))
	if len(text) > longFloat {
		s := number.value()
		written = fmt.Sprintf("0.%s%se%d", s.head, s.tail, s.count()+s.exponent)
		if number.Sign == '-' {
			written = "-" + written
		}
	}
	value, err := strconv.ParseFloat(written, bitSize)
	if err != nil || value == 0 && number.value().count() > 0 {
		return 0, outOfRange(text, t)
	}
	return value, nil
}
