package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/stsql/stsql/typemap"
)

// Finish returns the appended values as an array, which the caller releases, and starts afresh.
func (b *Builder) Finish() arrow.Array {
	data := b.finishData()
	defer data.Release()
	return array.MakeFromData(data)
}

func (b *Builder) finishData() arrow.ArrayData {
	defer b.Release()
	if b.kind == typemap.Null {
		return array.NewData(arrow.Null, b.length, []*memory.Buffer{nil}, nil, b.length, 0)
	}
	buffers := []*memory.Buffer{b.validity()}
	switch {
	case b.kind == typemap.Boolean:
		buffers = append(buffers, b.packedBooleans())
	case b.width > 0:
		buffers = append(buffers, b.values.take(b.mem))
	case b.kind == typemap.Row:
	case b.kind.IsNested():
		buffers = append(buffers, b.takeEnds())
	default:
		buffers = append(buffers, b.takeEnds(), b.values.take(b.mem))
	}
	children := b.finishChildren()
	data := array.NewData(b.arrowType, b.length, buffers, children, b.nullCount, 0)
	for _, held := range buffers {
		if held != nil {
			held.Release()
		}
	}
	releaseAll(children)
	return data
}

func (b *Builder) finishChildren() []arrow.ArrayData {
	children := make([]arrow.ArrayData, len(b.children))
	for i, child := range b.children {
		children[i] = child.finishData()
	}
	mapType, isMap := b.arrowType.(*arrow.MapType)
	if !isMap {
		return children
	}
	defer releaseAll(children)
	return []arrow.ArrayData{array.NewData(mapType.Elem(), children[0].Len(), []*memory.Buffer{nil}, children, 0, 0)}
}

func releaseAll(data []arrow.ArrayData) {
	for _, each := range data {
		each.Release()
	}
}

func (b *Builder) takeEnds() *memory.Buffer {
	if b.ends.used == 0 {
		clear(b.ends.extend(b.mem, 4))
	}
	return b.ends.take(b.mem)
}

func (b *Builder) validity() *memory.Buffer {
	if b.nullCount == 0 {
		return nil
	}
	var bitmap buffer
	valid := bitmap.extend(b.mem, (b.length+7)/8)
	clear(valid[copy(valid, b.nulls):])
	for i := range valid {
		valid[i] = ^valid[i]
	}
	return bitmap.take(b.mem)
}

func (b *Builder) packedBooleans() *memory.Buffer {
	var bitmap buffer
	bits := bitmap.extend(b.mem, (b.length+7)/8)
	clear(bits)
	for i, value := range b.values.bytes[:b.length] {
		if value != 0 {
			bitutil.SetBit(bits, i)
		}
	}
	return bitmap.take(b.mem)
}
