// Package column builds Arrow arrays from decoded values with no allocation and no interface
// call a value. Every decoder (CSV, JSON, PostgreSQL, DuckDB) appends through it.
package column

import (
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/stsql/stsql/typemap"
)

// Fixed lists the Go types of fixed-width values: int32 for Date, int64 for Time and the
// timestamps, bool for Boolean, and [16]byte for UUID.
type Fixed interface {
	bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64 |
		decimal128.Num | arrow.MonthDayNanoInterval | [16]byte
}

// Builder collects the values of one column. It is reused after Finish.
type Builder struct {
	kind      typemap.Kind
	arrowType arrow.DataType
	mem       memory.Allocator
	// width is the size of a fixed-width value, or 0.
	width  int
	length int
	values buffer
	// ends holds int32 offsets into values or the children, starting with a 0.
	ends buffer
	// nulls is a bitmap that reaches only as far as the last NULL, so other values cost nothing.
	nulls     []byte
	nullCount int
	children  []*Builder
}

// New returns an empty builder for values of type t.
func New(mem memory.Allocator, t typemap.Type) *Builder {
	b := &Builder{kind: t.Kind, arrowType: t.Arrow(), mem: mem, width: Width(t.Kind)}
	for _, child := range t.Children {
		b.children = append(b.children, New(mem, child.Type))
	}
	return b
}

// Width returns the size in bytes of the kind's Fixed type, or 0 if it has none.
func Width(kind typemap.Kind) int {
	switch kind {
	case typemap.Boolean, typemap.Int8, typemap.Uint8:
		return 1
	case typemap.Int16, typemap.Uint16:
		return 2
	case typemap.Int32, typemap.Uint32, typemap.Float, typemap.Date:
		return 4
	case typemap.Int64, typemap.Uint64, typemap.Double, typemap.Time, typemap.Timestamp, typemap.TimestampTZ:
		return 8
	case typemap.Decimal, typemap.Interval, typemap.UUID:
		return 16
	default:
		return 0
	}
}

// Len returns the number of values appended since the last Finish.
func (b *Builder) Len() int { return b.length }

// Child returns the builder of an array's elements (0), a map's keys (0) or values (1), or a row's field.
func (b *Builder) Child(i int) *Builder { return b.children[i] }

// Append adds a fixed-width value. T must be the Fixed type of the builder's kind.
func Append[T Fixed](b *Builder, value T) {
	*(*T)(unsafe.Pointer(&b.values.extend(b.mem, int(unsafe.Sizeof(value)))[0])) = value
	b.length++
}

// Extend adds n fixed-width values and returns them for the caller to fill in.
func Extend[T Fixed](b *Builder, n int) []T {
	var value T
	b.length += n
	return view[T](b.values.extend(b.mem, n*int(unsafe.Sizeof(value))))
}

// ExtendBytes is Extend for a caller that has the values' bytes.
func (b *Builder) ExtendBytes(n int) []byte {
	b.length += n
	return b.values.extend(b.mem, n*b.width)
}

// AppendBytes adds a copy of a String, Bytes or JSON value.
func (b *Builder) AppendBytes(value []byte) {
	copy(b.values.extend(b.mem, len(value)), value)
	b.appendEnd(b.values.used)
}

// EndNested adds an array, map or row made of what was appended to the children since the last one.
func (b *Builder) EndNested() {
	if b.kind == typemap.Row {
		b.length++
		return
	}
	b.appendEnd(b.children[0].length)
}

func (b *Builder) appendEnd(end int) {
	if b.ends.used == 0 {
		clear(b.ends.extend(b.mem, 4))
	}
	*(*int32)(unsafe.Pointer(&b.ends.extend(b.mem, 4)[0])) = int32(end)
	b.length++
}

// AppendNull adds a NULL.
func (b *Builder) AppendNull() {
	b.SetNull(b.length)
	switch {
	case b.width > 0:
		clear(b.ExtendBytes(1))
	case b.kind == typemap.Null:
		b.length++
	case b.kind == typemap.Row:
		for _, child := range b.children {
			child.AppendNull()
		}
		b.length++
	case b.kind.IsNested():
		b.EndNested()
	default:
		b.appendEnd(b.values.used)
	}
}

// SetNull marks the value at index as NULL. Call it at most once for an index.
func (b *Builder) SetNull(index int) {
	if missing := index/8 + 1 - len(b.nulls); missing > 0 {
		b.nulls = append(b.nulls, make([]byte, missing)...)
	}
	b.nulls[index/8] |= 1 << (index % 8)
	b.nullCount++
}

// Size returns the bytes that the appended values take.
func (b *Builder) Size() int {
	size := b.values.used + b.ends.used
	for _, child := range b.children {
		size += child.Size()
	}
	return size
}

// MaxSize is the most bytes that a builder may hold, since Arrow's offsets are 32 bits.
// Decoders keep below it by limiting a record's size.
const MaxSize = math.MaxInt32

// Release drops the appended values.
func (b *Builder) Release() {
	b.values.free(b.mem)
	b.ends.free(b.mem)
	b.length, b.nullCount, b.nulls = 0, 0, b.nulls[:0]
	for _, child := range b.children {
		child.Release()
	}
}
