package column

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

const smallestBuffer = 256

// buffer is a growing run of bytes from an Arrow allocator.
type buffer struct {
	bytes []byte
	used  int
	// lastUsed sizes the next allocation, since one batch is much like the one before.
	lastUsed int
}

func (b *buffer) extend(mem memory.Allocator, n int) []byte {
	start := b.used
	b.used += n
	if b.used > len(b.bytes) {
		b.grow(mem, start)
	}
	return b.bytes[start:b.used]
}

func (b *buffer) grow(mem memory.Allocator, keep int) {
	grown := mem.Allocate(max(b.used, 2*len(b.bytes), b.lastUsed+b.lastUsed/16, smallestBuffer))
	if b.bytes != nil {
		copy(grown, b.bytes[:keep])
		mem.Free(b.bytes)
	}
	b.bytes = grown
}

// take hands the bytes over to Arrow and leaves the buffer empty.
func (b *buffer) take(mem memory.Allocator) *memory.Buffer {
	if b.bytes == nil {
		return memory.NewBufferBytes(nil)
	}
	whole := memory.NewBufferWithAllocator(b.bytes, mem)
	defer whole.Release()
	taken := memory.SliceBuffer(whole, 0, b.used)
	*b = buffer{lastUsed: b.used}
	return taken
}

func (b *buffer) free(mem memory.Allocator) {
	if b.bytes != nil {
		mem.Free(b.bytes)
	}
	*b = buffer{lastUsed: b.lastUsed}
}

func view[T Fixed](bytes []byte) []T {
	var value T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/int(unsafe.Sizeof(value)))
}
