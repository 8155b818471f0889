package convert

import (
	"math"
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
				return p.refuse(values, row, "would become "+strconv.FormatFloat(value, 'g', -1, bitSize)+" as "+p.to.String(), allowWith(p.cast()))
			case bitSize == 32:
				column.Append(b, float32(value))
			default:
				column.Append(b, value)
			}
			return nil
		})
	}}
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
