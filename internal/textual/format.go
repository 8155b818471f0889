package textual

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/bits"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/typemap"
)

// Formatter appends the text of one value of the array that it was made for, which must stay
// alive. It is safe for concurrent use.
type Formatter func(dst []byte, row int) []byte

// NewFormatter returns what makes the Formatter of an array of type t, for values other than NULL.
// Instants are written in zone, with their offset; nil means UTC.
func NewFormatter(t typemap.Type, zone *time.Location) func(values arrow.Array) Formatter {
	switch t.Kind {
	case typemap.Boolean:
		return booleanFormatter
	case typemap.Int8:
		return signedFormatter[int8]
	case typemap.Int16:
		return signedFormatter[int16]
	case typemap.Int32:
		return signedFormatter[int32]
	case typemap.Int64:
		return signedFormatter[int64]
	case typemap.Uint8:
		return unsignedFormatter[uint8]
	case typemap.Uint16:
		return unsignedFormatter[uint16]
	case typemap.Uint32:
		return unsignedFormatter[uint32]
	case typemap.Uint64:
		return unsignedFormatter[uint64]
	case typemap.Float:
		return fixedFormatter(func(dst []byte, value float32) []byte { return appendFloat(dst, float64(value), 32) })
	case typemap.Double:
		return fixedFormatter(func(dst []byte, value float64) []byte { return appendFloat(dst, value, 64) })
	case typemap.Decimal:
		return decimalFormatter(t.Scale)
	case typemap.String, typemap.JSON:
		return stringFormatter
	case typemap.Bytes:
		return variableFormatter(func(dst, value []byte) []byte { return hex.AppendEncode(append(dst, `\x`...), value) })
	case typemap.Date:
		return dateFormatter
	case typemap.Time:
		return timeFormatter(t)
	case typemap.Timestamp, typemap.TimestampTZ:
		return timestampFormatter(t, zone)
	case typemap.Interval:
		return fixedFormatter(appendInterval)
	case typemap.UUID:
		return fixedFormatter(appendUUID)
	default:
		return NewJSONFormatter(t, zone)
	}
}

// IsNull is values.IsNull, but right for the Null type too, whose arrays have no bitmap to say so.
func IsNull(values arrow.Array, row int) bool {
	return values.IsNull(row) || values.NullN() == values.Len()
}

func fixedFormatter[T column.Fixed](format func(dst []byte, value T) []byte) func(arrow.Array) Formatter {
	return func(values arrow.Array) Formatter {
		fixed := column.Values[T](values)
		return func(dst []byte, row int) []byte { return format(dst, fixed[row]) }
	}
}

func variableFormatter(format func(dst, value []byte) []byte) func(arrow.Array) Formatter {
	return func(values arrow.Array) Formatter {
		offsets, data := column.Strings(values)
		return func(dst []byte, row int) []byte { return format(dst, data[offsets[row]:offsets[row+1]]) }
	}
}

func stringFormatter(values arrow.Array) Formatter {
	offsets, data := column.Strings(values)
	return func(dst []byte, row int) []byte { return append(dst, data[offsets[row]:offsets[row+1]]...) }
}

func booleanFormatter(values arrow.Array) Formatter {
	booleans := values.(*array.Boolean)
	return func(dst []byte, row int) []byte { return strconv.AppendBool(dst, booleans.Value(row)) }
}

func signedFormatter[T int8 | int16 | int32 | int64](values arrow.Array) Formatter {
	numbers := column.Values[T](values)
	return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, int64(numbers[row]), 10) }
}

func unsignedFormatter[T uint8 | uint16 | uint32 | uint64](values arrow.Array) Formatter {
	numbers := column.Values[T](values)
	return func(dst []byte, row int) []byte { return strconv.AppendUint(dst, uint64(numbers[row]), 10) }
}

func appendFloat(dst []byte, value float64, bitSize int) []byte {
	smallest := 1e-4
	if bitSize == 32 {
		smallest = float64(float32(smallest))
	}
	switch size := math.Abs(value); {
	case math.IsNaN(value):
		return append(dst, "NaN"...)
	case math.IsInf(value, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(value, -1):
		return append(dst, "-Infinity"...)
	case size >= 1e16 || size != 0 && size < smallest:
		return strconv.AppendFloat(dst, value, 'e', -1, bitSize)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, value, 'f', -1, bitSize)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

func decimalFormatter(scale int) func(arrow.Array) Formatter {
	return func(values arrow.Array) Formatter {
		numbers := column.Values[decimal128.Num](values)
		return func(dst []byte, row int) []byte { return appendDecimal(dst, numbers[row], scale) }
	}
}

func appendDecimal(dst []byte, units decimal128.Num, scale int) []byte {
	if units.HighBits() < 0 {
		dst, units = append(dst, '-'), units.Negate()
	}
	var text [typemap.MaxDecimalDigits + 3]byte
	at, high, low := len(text), uint64(units.HighBits()), units.LowBits()
	for written := 0; high|low != 0 || written <= scale; written++ {
		if written == scale && scale > 0 {
			at--
			text[at] = '.'
		}
		var digit uint64
		if high == 0 {
			low, digit = low/10, low%10
		} else {
			low, digit = bits.Div64(high%10, low, 10)
			high /= 10
		}
		at--
		text[at] = byte('0' + digit)
	}
	return append(dst, text[at:]...)
}

func appendUUID(dst []byte, id [16]byte) []byte {
	for _, group := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		dst = append(hex.AppendEncode(dst, group), '-')
	}
	return hex.AppendEncode(dst, id[10:])
}
