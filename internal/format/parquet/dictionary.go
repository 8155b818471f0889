package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
)

const (
	// maxEntries keeps an index, plus one, within 16 bits.
	maxEntries = math.MaxUint16
	firstSlots = 64
	// slotsPerEntry keeps the table so sparse that a second probe, a mispredicted branch, is rare.
	slotsPerEntry = 8
	maxSlots      = 1 << 17
)

// The hashes are seeded so that no input is slow on purpose. They do not affect what is written.
var (
	hashSeed       = maphash.MakeSeed()
	hashMultiplier = rand.Uint64() | 1
)

// table numbers distinct 64-bit keys in order of arrival.
type table struct {
	// slots hold positions in keys, plus one.
	slots []uint16
	keys  []uint64
}

func slotOf(key uint64) int {
	high, low := bits.Mul64(key^hashMultiplier, 0x9E3779B97F4A7C15)
	return int((high ^ low) * hashMultiplier >> 40)
}

func (t *table) reset() {
	*t = table{slots: make([]uint16, firstSlots)}
}

func (t *table) size() int { return 2*len(t.slots) + 8*cap(t.keys) }

// add puts a key into the free slot at which the search for it ended.
func (t *table) add(slot int, key uint64) uint16 {
	t.keys = append(t.keys, key)
	t.slots[slot] = uint16(len(t.keys))
	if len(t.keys)*slotsPerEntry > len(t.slots) && len(t.slots) < maxSlots {
		t.slots = make([]uint16, min(4*len(t.slots), maxSlots))
		mask := len(t.slots) - 1
		for i, each := range t.keys {
			free := slotOf(each) & mask
			for t.slots[free] != 0 {
				free = (free + 1) & mask
			}
			t.slots[free] = uint16(i + 1)
		}
	}
	return uint16(len(t.keys))
}

// indexNumbers sets the index of each value. The table must have room for all of them.
func (t *table) indexNumbers(indices []uint16, values []int64) {
	indices = indices[:len(values)]
	slots, keys := t.slots, t.keys
	for i, value := range values {
		for slot := slotOf(uint64(value)); ; slot++ {
			slot &= len(slots) - 1
			found := slots[slot]
			if found == 0 {
				found = t.add(slot, uint64(value))
				slots, keys = t.slots, t.keys
			} else if keys[found-1] != uint64(value) {
				continue
			}
			indices[i] = found - 1
			break
		}
	}
}

// byteTable numbers distinct runs of bytes. A short one is its own key, and a long one has a hash.
type byteTable struct {
	table
	// Entry i is data[ends[i]:ends[i+1]].
	data []byte
	ends []int32
}

func (t *byteTable) reset() {
	t.table.reset()
	t.data, t.ends = nil, []int32{0}
}

func (t *byteTable) size() int { return t.table.size() + cap(t.data) + 4*cap(t.ends) }

func (t *byteTable) entry(index int) []byte { return t.data[t.ends[index]:t.ends[index+1]] }

func (t *byteTable) indexBytes(indices []uint16, values byteValues) {
	for i, position := range values.positions {
		value := values.data[values.offsets[position]:values.offsets[position+1]]
		var key uint64
		exact := len(value) < 8
		if exact {
			key = shortKey(value)
		} else {
			key = maphash.Bytes(hashSeed, value) | 1<<63
		}
		for slot := slotOf(key); ; slot++ {
			slot &= len(t.slots) - 1
			found := t.slots[slot]
			if found == 0 {
				t.data = append(t.data, value...)
				t.ends = append(t.ends, int32(len(t.data)))
				found = t.add(slot, key)
			} else if t.keys[found-1] != key || !exact && !bytes.Equal(t.entry(int(found-1)), value) {
				continue
			}
			indices[i] = found - 1
			break
		}
	}
}

// shortKey packs up to seven bytes and their number. It loads a whole word, to spare a branch a byte.
func shortKey(value []byte) uint64 {
	length := uint64(len(value))
	if cap(value) < 8 {
		value = append(make([]byte, 0, 8), value...)
	}
	return binary.LittleEndian.Uint64(value[:8])&(1<<(8*length&63)-1) | length<<56
}
