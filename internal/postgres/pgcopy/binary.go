package pgcopy

import (
	"math"

	"github.com/stsql/stsql/typemap"
)

// appendBinary appends the length and the wire form of a checked value.
func (f *fieldEncoder) appendBinary(out []byte, i int) []byte {
	if f.isNull(i) {
		return be.AppendUint32(out, nullLength)
	}
	switch f.form {
	case formString, formBytes:
		value := f.text(i)
		return append(be.AppendUint32(out, uint32(len(value))), value...)
	case formBool:
		if f.booleans.Value(i) {
			return append(out, 0, 0, 0, 1, 1)
		}
		return append(out, 0, 0, 0, 1, 0)
	case formBits16:
		return be.AppendUint16(be.AppendUint32(out, 2), f.bits16[i])
	case formBits32:
		return be.AppendUint64(out, 4<<32|uint64(f.bits32[i]))
	case formBits64, formTime:
		return be.AppendUint64(be.AppendUint32(out, 8), f.bits64[i])
	case formDate:
		return be.AppendUint64(out, 4<<32|uint64(uint32(encodeDate(int32(f.bits32[i])))))
	case formTimestamp:
		return be.AppendUint64(be.AppendUint32(out, 8), uint64(encodeTimestamp(int64(f.bits64[i]))))
	case formInterval:
		value := f.intervals[i]
		out = be.AppendUint64(be.AppendUint32(out, 16), uint64(value.Nanoseconds/1000))
		return be.AppendUint32(be.AppendUint32(out, uint32(value.Days)), uint32(value.Months))
	case formUUID:
		return append(be.AppendUint32(out, 16), f.uuids[i][:]...)
	default:
		return f.appendMeasured(out, i)
	}
}

// appendMeasured appends a value whose length is known only once it is written.
func (f *fieldEncoder) appendMeasured(out []byte, i int) []byte {
	out = be.AppendUint32(out, 0)
	start := len(out)
	switch f.form {
	case formDecimal:
		out = appendDecimal(out, f.decimals[i], f.logical.Scale)
	case formNumberText:
		number, _ := parseDigits(f.text(i))
		out = number.appendNumeric(out)
	case formJSONB:
		out = append(append(out, jsonbVersion), f.text(i)...)
	case formArray:
		out = f.appendArray(out, i)
	}
	be.PutUint32(out[start-4:], uint32(len(out)-start))
	return out
}

func (f *fieldEncoder) appendArray(out []byte, i int) []byte {
	start, end := f.elements(i)
	// One dimension that starts at 1. The server finds the NULLs itself, so the flags stay 0.
	for _, word := range [...]uint32{1, 0, f.native.ElementOID, uint32(end - start), 1} {
		out = be.AppendUint32(out, word)
	}
	for ; start < end; start++ {
		out = f.element.appendBinary(out, start)
	}
	return out
}

func encodeDate(days int32) int32 {
	switch days {
	case typemap.DateInfinity:
		return math.MaxInt32
	case -typemap.DateInfinity:
		return math.MinInt32
	default:
		return days - epochDays
	}
}

func encodeTimestamp(micros int64) int64 {
	switch micros {
	case typemap.TimestampInfinity:
		return math.MaxInt64
	case -typemap.TimestampInfinity:
		return math.MinInt64
	default:
		return micros - epochMicros
	}
}
