package typemap

import "github.com/apache/arrow-go/v18/arrow"

var plainArrowTypes = map[Kind]arrow.DataType{
	Null:     arrow.Null,
	Boolean:  arrow.FixedWidthTypes.Boolean,
	Int8:     arrow.PrimitiveTypes.Int8,
	Int16:    arrow.PrimitiveTypes.Int16,
	Int32:    arrow.PrimitiveTypes.Int32,
	Int64:    arrow.PrimitiveTypes.Int64,
	Uint8:    arrow.PrimitiveTypes.Uint8,
	Uint16:   arrow.PrimitiveTypes.Uint16,
	Uint32:   arrow.PrimitiveTypes.Uint32,
	Uint64:   arrow.PrimitiveTypes.Uint64,
	Float:    arrow.PrimitiveTypes.Float32,
	Double:   arrow.PrimitiveTypes.Float64,
	String:   arrow.BinaryTypes.String,
	Bytes:    arrow.BinaryTypes.Binary,
	Date:     arrow.FixedWidthTypes.Date32,
	Interval: arrow.FixedWidthTypes.MonthDayNanoInterval,
	UUID:     &arrow.FixedSizeBinaryType{ByteWidth: 16},
	JSON:     arrow.BinaryTypes.String,
}

// Arrow returns the one Arrow type that carries t. Several logical types share an Arrow type,
// so a Schema always travels beside its batches. Strings are valid UTF-8, and a time of day
// runs from 00:00:00 to 24:00:00 inclusive.
func (t Type) Arrow() arrow.DataType {
	unit := arrow.Microsecond
	if t.InNanos() {
		unit = arrow.Nanosecond
	}
	switch t.Kind {
	case Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case Time:
		return &arrow.Time64Type{Unit: unit}
	case Timestamp:
		return &arrow.TimestampType{Unit: unit}
	case TimestampTZ:
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
	case Array:
		return arrow.ListOf(t.Children[0].Type.Arrow())
	case Map:
		return arrow.MapOf(t.Children[0].Type.Arrow(), t.Children[1].Type.Arrow())
	case Row:
		return arrow.StructOf(arrowFields(t.Children)...)
	default:
		return plainArrowTypes[t.Kind]
	}
}

// Arrow returns the schema of the batches that carry s. Every Arrow field is nullable, so that
// a NULL in the wrong place is an error that names it and never a zero.
func (s Schema) Arrow() *arrow.Schema {
	return arrow.NewSchema(arrowFields(s.Columns), nil)
}

func arrowFields(columns []Column) []arrow.Field {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = arrow.Field{Name: column.Name, Type: column.Type.Arrow(), Nullable: true}
	}
	return fields
}
