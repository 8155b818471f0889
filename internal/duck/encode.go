package duck

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/typemap"
)

// span is n values of an array, starting at from.
type span struct {
	values  arrow.Array
	from, n int
}

// encode copies a span to the start of a vector. parent is the validity of the enclosing row:
// DuckDB needs the fields of a NULL row to be NULL too.
func encode(vector duckdb.Vector, t typemap.Type, s span, parent validity) error {
	if s.n == 0 {
		return nil
	}
	valid := encodeValidity(vector, t, s, parent)
	if t.Kind == typemap.Row {
		for i, field := range t.Children {
			fieldSpan := span{s.values.(*array.Struct).Field(i), s.from, s.n}
			if err := encode(duckdb.StructVectorGetChild(vector, duckdb.IdxT(i)), field.Type, fieldSpan, valid); err != nil {
				return err
			}
		}
		return nil
	}
	data := duckdb.VectorGetData(vector)
	switch t.Kind {
	case typemap.Null:
	case typemap.Boolean:
		values, out := s.values.(*array.Boolean), at[bool](data, 0, s.n)
		for i := range out {
			out[i] = values.Value(s.from + i)
		}
	case typemap.String, typemap.Bytes, typemap.JSON:
		encodeStrings(vector, at[stringValue](data, 0, s.n), s)
	case typemap.Decimal:
		encodeDecimals(data, t.Precision, valuesOf[decimal128.Num](s))
	case typemap.Interval:
		return encodeIntervals(at[interval](data, 0, s.n), valuesOf[arrow.MonthDayNanoInterval](s), valid)
	case typemap.UUID:
		out := at[uuidValue](data, 0, s.n)
		for i, value := range valuesOf[[16]byte](s) {
			out[i] = uuidValue{binary.BigEndian.Uint64(value[8:]), binary.BigEndian.Uint64(value[:8]) ^ uuidFlip}
		}
	case typemap.Array, typemap.Map:
		return encodeLists(vector, at[listEntry](data, 0, s.n), t, s)
	default:
		width, held := column.Width(t.Kind), s.values.Data()
		copy(at[byte](data, 0, s.n*width), held.Buffers()[1].Bytes()[(held.Offset()+s.from)*width:])
	}
	return nil
}

func valuesOf[T column.Fixed](s span) []T { return column.Values[T](s.values)[s.from:][:s.n] }

func encodeValidity(vector duckdb.Vector, t typemap.Type, s span, parent validity) validity {
	if s.values.NullN() == 0 && parent.bits == nil {
		return validity{}
	}
	duckdb.VectorEnsureValidityWritable(vector)
	valid := validityOf(vector)
	bits := at[byte](valid.bits, 0, (s.n+7)/8)
	if t.Kind == typemap.Null {
		clear(bits)
	} else if s.values.NullN() > 0 {
		bitutil.CopyBitmap(s.values.NullBitmapBytes(), s.values.Data().Offset()+s.from, s.n, bits, 0)
	}
	if parent.bits != nil {
		for i, parentBits := range at[byte](parent.bits, 0, len(bits)) {
			bits[i] &= parentBits
		}
	}
	return valid
}

// encodeStrings gives the vector one copy of all the bytes, and points each long value into it.
func encodeStrings(vector duckdb.Vector, out []stringValue, s span) {
	offsets, bytes := column.Strings(s.values)
	offsets = offsets[s.from:][:s.n+1]
	var copied []byte
	for i := range out {
		value := bytes[offsets[i]:offsets[i+1]]
		if len(value) <= longestInlineString {
			out[i] = stringValue{length: uint32(len(value))}
			copy(unsafe.Slice(&out[i].prefix[0], longestInlineString), value)
			continue
		}
		if copied == nil {
			duckdb.UnsafeVectorAssignStringElementLen(vector, duckdb.IdxT(i), bytes[offsets[i]:offsets[s.n]])
			copied = out[i].bytes()
		}
		out[i] = stringValue{length: uint32(len(value)), prefix: [4]byte(value)}
		start := len(copied) - int(offsets[s.n]-offsets[i])
		binary.NativeEndian.PutUint64(out[i].pointer[:], uint64(uintptr(unsafe.Pointer(&copied[start]))))
	}
}

func encodeDecimals(data unsafe.Pointer, precision int, values []decimal128.Num) {
	switch decimalWidth(precision) {
	case 2:
		narrow(at[int16](data, 0, len(values)), values)
	case 4:
		narrow(at[int32](data, 0, len(values)), values)
	case 8:
		narrow(at[int64](data, 0, len(values)), values)
	default:
		copy(at[decimal128.Num](data, 0, len(values)), values)
	}
}

func narrow[T int16 | int32 | int64](out []T, values []decimal128.Num) {
	for i, value := range values {
		out[i] = T(value.LowBits())
	}
}

func encodeIntervals(out []interval, values []arrow.MonthDayNanoInterval, valid validity) error {
	for i, value := range values {
		if value.Nanoseconds%nanosPerMicro != 0 && valid.valid(i) {
			return &typemap.ValueError{
				Value:  fmt.Sprintf("%d months %d days %d nanoseconds", value.Months, value.Days, value.Nanoseconds),
				Reason: "is finer than the microseconds of DuckDB's INTERVAL",
				Fix:    "declare the column as VARCHAR in CREATE SOURCE",
			}
		}
		out[i] = interval{value.Months, value.Days, value.Nanoseconds / nanosPerMicro}
	}
	return nil
}

func encodeLists(vector duckdb.Vector, out []listEntry, t typemap.Type, s span) error {
	lists := s.values.(array.ListLike)
	first, _ := lists.ValueOffsets(s.from)
	_, last := lists.ValueOffsets(s.from + s.n - 1)
	for i := range out {
		start, end := lists.ValueOffsets(s.from + i)
		out[i] = listEntry{uint64(start - first), uint64(end - start)}
	}
	size := duckdb.IdxT(last - first)
	if duckdb.ListVectorReserve(vector, size) == duckdb.StateError || duckdb.ListVectorSetSize(vector, size) == duckdb.StateError {
		return errors.New("DuckDB has no room for the elements of these lists")
	}
	element := t.Children[0].Type
	if t.Kind == typemap.Map {
		element = typemap.RowOf(t.Children...)
	}
	return encode(duckdb.ListVectorGetChild(vector), element, span{lists.ListValues(), int(first), int(size)}, validity{})
}
