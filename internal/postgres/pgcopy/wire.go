// Package pgcopy converts between Arrow batches and the data of PostgreSQL's COPY.
package pgcopy

import (
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/stsql/stsql/internal/postgres/types"
	"github.com/stsql/stsql/typemap"
)

// Column is a column of a COPY.
type Column struct {
	Name string
	Type types.Type
}

// Header and Trailer enclose the rows of a binary COPY: a signature, no flags and no extension.
const (
	Header  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	Trailer = "\xff\xff"
)

const (
	jsonbVersion = 1
	nullLength   = 0xffffffff
)

// The server counts from the year 2000, and Arrow from 1970.
const (
	microsPerDay = 24 * 60 * 60 * 1_000_000
	epochDays    = 10957
	epochMicros  = epochDays * microsPerDay

	// The server's range, counted from 1970: 4714-11-24 BC to 5874897-12-31.
	firstDate      = -2440588
	lastDate       = 2145042905
	firstTimestamp = firstDate * microsPerDay
)

var be = binary.BigEndian

// form is a pairing of a wire format with an Arrow layout.
type form uint8

const (
	formString form = iota
	formBytes
	formJSONB
	formBool
	formBits16
	formBits32
	formBits64
	formDecimal
	formNumberText
	formDate
	formTime
	formTimestamp
	formInterval
	formUUID
	formArray
)

// wireWidths holds the length on the wire of the forms that have one.
var wireWidths = [formArray + 1]int{
	formBool: 1, formBits16: 2, formBits32: 4, formBits64: 8,
	formDate: 4, formTime: 8, formTimestamp: 8, formInterval: 16, formUUID: 16,
}

var forms = map[typemap.Kind]form{
	typemap.String: formString, typemap.JSON: formString, typemap.Bytes: formBytes, typemap.Boolean: formBool,
	typemap.Int16: formBits16, typemap.Int32: formBits32, typemap.Uint32: formBits32, typemap.Float: formBits32,
	typemap.Int64: formBits64, typemap.Double: formBits64, typemap.Decimal: formDecimal,
	typemap.Date: formDate, typemap.Time: formTime, typemap.Timestamp: formTimestamp, typemap.TimestampTZ: formTimestamp,
	typemap.Interval: formInterval, typemap.UUID: formUUID, typemap.Array: formArray,
}

func formOf(t types.Type) form {
	switch logical := t.Logical(); {
	case logical.Numeric:
		return formNumberText
	case t.OID == pgtype.JSONBOID:
		return formJSONB
	default:
		return forms[logical.Kind]
	}
}

// cutField splits a length and the value that it announces off the front of data.
// The value of a NULL is nil.
func cutField(data []byte) (value, rest []byte, ok bool) {
	if len(data) < 4 {
		return nil, nil, false
	}
	length := be.Uint32(data)
	if data = data[4:]; uint64(length) > uint64(len(data)) {
		return nil, data, length == nullLength
	}
	return data[:length], data[length:], true
}
