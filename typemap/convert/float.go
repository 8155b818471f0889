package convert

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/internal/textual"
	"github.com/stsql/stsql/typemap"
)

// safeDigits returns how many digits of any decimal come back from a float as its shortest text.
func safeDigits(float typemap.Type) int {
	if float.Kind == typemap.Float {
		return 6
	}
	return 15
}

// allDigits is enough digits to spell any float in full.
const allDigits = 770

func widenFloats(values arrow.Array) span {
	floats := column.Values[float32](values)
	return func(b *column.Builder, start, end int) error {
		doubles := column.Extend[float64](b, end-start)
		for i, value := range floats[start:end] {
			doubles[i] = float64(value)
		}
		return nil
	}
}

// toFloat takes a number that the nearest float either is or prints as.
func (p pair) toFloat() rule {
	formatter, bitSize := textual.NewFormatter(p.from, p.zone), 8*column.Width(p.to.Kind)
	return rule{checked: true, bind: func(values arrow.Array) span {
		format := formatter(values)
		doubles, _ := values.(*array.Float64)
		var text []byte
		return eachRow(func(b *column.Builder, row int) error {
			if doubles != nil && float64(float32(doubles.Value(row))) == doubles.Value(row) {
				column.Append(b, float32(doubles.Value(row)))
				return nil
			}
			text = format(text[:0], row)
			value, ok := sameFloat(text, bitSize)
			switch {
			case math.IsInf(value, 0) && !ok:
				return p.refuse(values, row, "does not fit "+p.to.String(), p.widenOrNull())
			case !ok:
				return p.refuseRounding(values, row, value)
			case bitSize == 32:
				column.Append(b, float32(value))
			default:
				column.Append(b, value)
			}
			return nil
		})
	}}
}

func (p pair) refuseRounding(values arrow.Array, row int, rounded float64) error {
	printed := strconv.FormatFloat(rounded, 'g', -1, 8*column.Width(p.to.Kind))
	return p.refuse(values, row, "would become "+printed+" as "+p.to.String(), allowWith(p.cast()))
}

// keepingDigits makes a rule that parses text or JSON refuse a number whose digits the float
// would not give back. A float printed with more digits than it needs, as by %.17g, passes.
func (p pair) keepingDigits(parsing rule) rule {
	bitSize, safe := 8*column.Width(p.to.Kind), safeDigits(p.to)
	return rule{checked: true, bind: func(values arrow.Array) span {
		parse := parsing.bind(values)
		offsets, data := column.Strings(values)
		return eachRow(func(b *column.Builder, row int) error {
			if err := parse(b, row, row+1); err != nil {
				return err
			}
			if text := bytes.Trim(data[offsets[row]:offsets[row+1]], "\" \t\r\n"); len(text) > safe {
				if rounded, lost := losesDigits(text, bitSize); lost {
					return p.refuseRounding(values, row, rounded)
				}
			}
			return nil
		})
	}}
}

func losesDigits(text []byte, bitSize int) (rounded float64, lost bool) {
	number, ok := textual.ScanNumber(text)
	if !ok {
		return 0, false
	}
	if rounded, ok = sameFloat(text, bitSize); ok {
		return rounded, false
	}
	digits := len(bytes.Trim(slices.Concat(number.Whole, number.Fraction), "0"))
	printed, _ := textual.ScanNumber(strconv.AppendFloat(nil, rounded, 'e', min(digits-1, allDigits), bitSize))
	return rounded, !printed.Equal(number)
}

func sameFloat(text []byte, bitSize int) (float64, bool) {
	number, ok := textual.ScanNumber(text)
	if !ok {
		return textual.ScanNonFinite(text)
	}
	value, err := strconv.ParseFloat(string(text), bitSize)
	if err != nil {
		return value, false
	}
	var scratch [32]byte
	for _, digits := range [...]int{-1, allDigits} {
		if printed, _ := textual.ScanNumber(strconv.AppendFloat(scratch[:0], value, 'e', digits, bitSize)); printed.Equal(number) {
			return value, true
		}
	}
	return value, false
}
