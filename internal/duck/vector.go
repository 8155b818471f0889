package duck

import (
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// The layouts below are those of DuckDB's C API.

// vectorRows is the most rows of one chunk.
const vectorRows = 2048

const longestInlineString = 12

// stringValue is duckdb_string_t. A short string lies in prefix and pointer themselves.
type stringValue struct {
	length  uint32
	prefix  [4]byte
	pointer [8]byte
}

func (s *stringValue) bytes() []byte {
	if s.length <= longestInlineString {
		return unsafe.Slice(&s.prefix[0], s.length)
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&s.pointer)), s.length)
}

type listEntry struct{ offset, length uint64 }

type interval struct {
	months, days int32
	micros       int64
}

// uuidValue holds a UUID as a 128-bit number whose top bit is flipped, so that it sorts as text.
type uuidValue struct{ lower, upper uint64 }

const uuidFlip = 1 << 63

// validity is a vector's bitmap of non-NULL rows. It is nil if all are.
type validity struct{ bits unsafe.Pointer }

func validityOf(vector duckdb.Vector) validity { return validity{duckdb.VectorGetValidity(vector)} }

func (v validity) valid(row int) bool {
	return v.bits == nil || *(*byte)(unsafe.Add(v.bits, row/8))&(1<<(row%8)) != 0
}

// at returns n values of a vector's data, starting at row from.
func at[T any](data unsafe.Pointer, from, n int) []T {
	return unsafe.Slice((*T)(data), from+n)[from:]
}

// decimalWidth returns the bytes in which DuckDB keeps a decimal of this precision.
func decimalWidth(precision int) int {
	switch {
	case precision <= 4:
		return 2
	case precision <= 9:
		return 4
	case precision <= 18:
		return 8
	default:
		return 16
	}
}
