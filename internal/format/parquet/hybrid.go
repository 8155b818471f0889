package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// packedGroup is how many values are bit-packed together.
	packedGroup = 8
	// longestPacked is the most values of a bit-packed run whose header is one byte.
	longestPacked = 63 * packedGroup
	shortestRun   = 2 * packedGroup
)

func widthOf(largest int) int { return max(bits.Len(uint(largest)), 1) }

// appendHybrid appends levels or dictionary indices in the format's mix of runs and bit-packing.
func appendHybrid[T uint8 | uint16](out []byte, values []T, width int) []byte {
	for len(values) > 0 {
		packed, run := 0, 0
		for ; packed < min(len(values), longestPacked); packed += packedGroup {
			if rest := values[packed:]; len(rest) >= shortestRun && rest[0] == rest[shortestRun-1] {
				if run = runLength(rest); run >= shortestRun {
					break
				}
			}
			run = 0
		}
		if packed > 0 {
			out = append(out, byte(packed/packedGroup<<1|1))
			packed = min(packed, len(values))
			out = appendPacked(out, values[:packed], width)
		}
		if run > 0 {
			out = binary.AppendUvarint(out, uint64(run)<<1)
			out = append(out, byte(values[packed]))
			if width > 8 {
				out = append(out, byte(uint16(values[packed])>>8))
			}
		}
		values = values[packed+run:]
	}
	return out
}

func runLength[T uint8 | uint16](values []T) int {
	first, n := values[0], 0
	same := [packedGroup]T{first, first, first, first, first, first, first, first}
	for n+packedGroup <= len(values) && [packedGroup]T(values[n:]) == same {
		n += packedGroup
	}
	for n < len(values) && values[n] == first {
		n++
	}
	return n
}

// appendPacked appends values of width bits, padded with zeros to a whole group.
func appendPacked[T uint8 | uint16](out []byte, values []T, width int) []byte {
	const widestGroup = 16
	at := len(out)
	out = slices.Grow(out, (len(values)/packedGroup+1)*width+widestGroup)
	out = out[:cap(out)]
	w := uint(width) & 31
	for ; len(values) > 0; values = values[packedGroup:] {
		if len(values) < packedGroup {
			var padded [packedGroup]T
			copy(padded[:], values)
			values = padded[:]
		}
		v := (*[packedGroup]T)(values)
		low := uint64(v[0]) | (uint64(v[1])|(uint64(v[2])|uint64(v[3])<<w)<<w)<<w
		high := uint64(v[4]) | (uint64(v[5])|(uint64(v[6])|uint64(v[7])<<w)<<w)<<w
		group := out[at : at+widestGroup]
		binary.LittleEndian.PutUint64(group, low|high<<(4*w))
		binary.LittleEndian.PutUint64(group[8:], high>>(64-4*w))
		at += width
	}
	return out[:at]
}
