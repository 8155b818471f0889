package pgcopy

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/internal/postgres/types"
	"github.com/stsql/stsql/typemap"
)

// NeedsText reports whether the columns must be loaded by a text COPY, since a binary one cannot
// take the text of a value.
func NeedsText(columns []Column) bool {
	return slices.ContainsFunc(columns, func(c Column) bool { return c.Type.AsText() })
}

// Encoder turns batches into the rows of a COPY FROM, in the format that NeedsText chooses.
type Encoder struct {
	columns []Column
	fields  []fieldEncoder
	asText  bool
	scratch []byte
}

// NewEncoder returns an encoder of batches that have the logical types of columns.
func NewEncoder(columns []Column, money Money) *Encoder {
	e := &Encoder{columns: columns, asText: NeedsText(columns)}
	for _, c := range columns {
		e.fields = append(e.fields, newFieldEncoder(c.Type, money))
	}
	return e
}

// Bind makes batch the one that Append reads, until the caller releases it. A value that the
// server would change or refuse is a *typemap.ValueError.
func (e *Encoder) Bind(batch arrow.RecordBatch) error {
	var earliest *typemap.ValueError
	for i := range e.fields {
		e.fields[i].bind(batch.Column(i))
		bad := e.fields[i].checkRange(0, int(batch.NumRows()))
		if bad != nil && (earliest == nil || bad.Row < earliest.Row) {
			bad.Column, earliest = e.columns[i].Name, bad
		}
	}
	if earliest != nil {
		return earliest
	}
	return nil
}

// Append appends a row of the bound batch to out.
func (e *Encoder) Append(out []byte, row int) []byte {
	if e.asText {
		return e.appendLine(out, row)
	}
	out = be.AppendUint16(out, uint16(len(e.fields)))
	for i := range e.fields {
		out = e.fields[i].appendBinary(out, row)
	}
	return out
}

// fieldEncoder reads one Arrow array. Only the slices that its form needs are set.
type fieldEncoder struct {
	form    form
	logical typemap.Type
	native  types.Type
	check   check
	element *fieldEncoder

	// validity is nil if there is no NULL.
	validity []byte
	offset   int

	booleans  *array.Boolean
	bits16    []uint16
	bits32    []uint32
	bits64    []uint64
	decimals  []decimal128.Num
	intervals []arrow.MonthDayNanoInterval
	uuids     [][16]byte
	offsets   []int32
	bytes     []byte
}

func newFieldEncoder(t types.Type, money Money) fieldEncoder {
	f := fieldEncoder{form: formOf(t), logical: t.Logical(), native: t, check: checkFor(t, money)}
	if t.Element != nil {
		f.element = new(newFieldEncoder(*t.Element, money))
	}
	return f
}

func (f *fieldEncoder) bind(values arrow.Array) {
	f.validity, f.offset = nil, values.Data().Offset()
	if values.NullN() > 0 {
		f.validity = values.NullBitmapBytes()
	}
	switch f.form {
	case formBool:
		f.booleans = values.(*array.Boolean)
	case formBits16:
		f.bits16 = column.Values[uint16](values)
	case formBits32, formDate:
		f.bits32 = column.Values[uint32](values)
	case formBits64, formTime, formTimestamp:
		f.bits64 = column.Values[uint64](values)
	case formDecimal:
		f.decimals = column.Values[decimal128.Num](values)
	case formInterval:
		f.intervals = column.Values[arrow.MonthDayNanoInterval](values)
	case formUUID:
		f.uuids = column.Values[[16]byte](values)
	case formArray:
		if list := values.(*array.List); list.Len() > 0 {
			f.offsets = list.Offsets()[f.offset:]
			f.element.bind(list.ListValues())
		}
	default:
		f.offsets, f.bytes = column.Strings(values)
	}
}

func (f *fieldEncoder) isNull(i int) bool {
	return f.validity != nil && bitutil.BitIsNotSet(f.validity, f.offset+i)
}

func (f *fieldEncoder) text(i int) []byte { return f.bytes[f.offsets[i]:f.offsets[i+1]] }

// elements returns the range of an array's elements.
func (f *fieldEncoder) elements(i int) (start, end int) {
	return int(f.offsets[i]), int(f.offsets[i+1])
}
