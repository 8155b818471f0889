package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/stsql/stsql/typemap"
)

// encoder turns the values of one leaf column into bytes, and keeps their bounds.
type encoder interface {
	// load takes the values at these positions, none of which is NULL.
	load(values arrow.Array, positions []int32) error
	// appendPlain appends the loaded values in the PLAIN encoding.
	appendPlain(out []byte) []byte
	// bounds returns the least and greatest value since reset in the form of statistics, or nils.
	bounds() (least, greatest []byte)
	reset()
}

// dictionaryEncoder is an encoder that can also give values as indices into a dictionary.
type dictionaryEncoder interface {
	encoder
	// index sets the index of each loaded value.
	index(indices []uint16)
	// dictionarySize returns the number of entries and the memory that they take.
	dictionarySize() (entries, bytes int)
	// loadDictionary loads the entries as values, and empties the dictionary.
	loadDictionary()
}

// scratch is room that a writer's columns use in turn.
type scratch struct {
	numbers            []int64
	fixed              []byte
	offsets, positions []int32
	page, compressed   []byte
}

// resized returns a slice of n elements with undefined contents, reusing the old one's memory.
func resized[T any](old []T, n int) []T {
	if n > cap(old) {
		return make([]T, n, max(n, 2*cap(old)))
	}
	return old[:n]
}

// countFrom fills positions with first, first+1 and so on.
func countFrom(positions []int32, first int) []int32 {
	for i := range positions {
		positions[i] = int32(first + i)
	}
	return positions
}

func encoderOf(t typemap.Type, room *scratch) encoder {
	switch {
	case t.Kind == typemap.Boolean || t.Kind == typemap.Null:
		return &booleanEncoder{}
	case t.Kind == typemap.String, t.Kind == typemap.Bytes, t.Kind == typemap.JSON, t.Kind == typemap.UUID,
		t.Kind == typemap.Decimal && t.Precision > int64Digits:
		return &bytesEncoder{t: t, room: room}
	default:
		return newNumberEncoder(t, room)
	}
}

// booleanEncoder gives a byte a value, which the chunk packs into bits when it ends a page.
// It also serves a Null column, which has no values.
type booleanEncoder struct {
	values    *array.Boolean
	positions []int32
	seen      [2]bool
}

func (e *booleanEncoder) load(values arrow.Array, positions []int32) error {
	e.values, _ = values.(*array.Boolean)
	e.positions = positions
	return nil
}

func (e *booleanEncoder) appendPlain(out []byte) []byte {
	for _, position := range e.positions {
		bit := bitOf(e.values.Value(int(position)))
		e.seen[bit] = true
		out = append(out, bit)
	}
	e.values = nil
	return out
}

func (e *booleanEncoder) bounds() (least, greatest []byte) {
	if !e.seen[0] && !e.seen[1] {
		return nil, nil
	}
	return []byte{bitOf(!e.seen[0])}, []byte{bitOf(e.seen[1])}
}

func (e *booleanEncoder) reset() { e.seen = [2]bool{} }

func bitOf(value bool) byte {
	if value {
		return 1
	}
	return 0
}
