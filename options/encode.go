package options

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// encode returns the literal that decodes to source.
func encode(source reflect.Value, depth int) (Value, error) {
	if depth > MaxDepth {
		return Value{}, ErrTooDeep
	}
	switch shapeOf(source.Type()) {
	case shapeLiteral:
		literal, _ := reflect.TypeAssert[Value](source)
		return literal, nil
	case shapeDuration:
		return StringValue(formatDuration(time.Duration(source.Int()))), nil
	case shapeText:
		return encodeText(source)
	case shapeString:
		return StringValue(source.String()), nil
	case shapeBool:
		return BoolValue(source.Bool()), nil
	case shapeInteger:
		if source.CanInt() {
			return NumberValue(strconv.FormatInt(source.Int(), 10)), nil
		}
		return NumberValue(strconv.FormatUint(source.Uint(), 10)), nil
	case shapeFloat:
		return NumberValue(formatFloat(source.Float(), source.Type().Bits())), nil
	case shapeList:
		return encodeList(source, depth)
	case shapeMap:
		return encodeMap(source, depth)
	case shapeStruct:
		return encodeStruct(source, depth)
	case shapePointer:
		if source.IsNil() {
			return Value{}, nil
		}
		return encode(source.Elem(), depth)
	case shapeUnsupported:
	}
	return Value{}, unsupported(source.Type())
}

func encodeText(source reflect.Value) (Value, error) {
	pointer := reflect.New(source.Type())
	pointer.Elem().Set(source)
	printer, ok := reflect.TypeAssert[encoding.TextMarshaler](pointer)
	if !ok {
		return Value{}, fmt.Errorf("needs a MarshalText method on %s", source.Type())
	}
	text, err := printer.MarshalText()
	return StringValue(string(text)), err
}

func encodeList(source reflect.Value, depth int) (Value, error) {
	items := make([]Value, source.Len())
	for i := range items {
		item, err := encode(source.Index(i), depth+1)
		if err != nil {
			return Value{}, err
		}
		items[i] = item
	}
	return ListValue(items...), nil
}

func encodeMap(source reflect.Value, depth int) (Value, error) {
	var entries []Entry
	for key, element := range source.Seq2() {
		value, err := encode(element, depth+1)
		if err != nil {
			return Value{}, err
		}
		entries = append(entries, Entry{key.String(), value})
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
	return MapValue(entries...), nil
}

func encodeStruct(source reflect.Value, depth int) (Value, error) {
	var entries []Entry
	for _, f := range fieldsOf(source.Type()) {
		element := source.FieldByIndex(f.index)
		if element.IsZero() {
			continue
		}
		value, err := encode(element, depth+1)
		if err != nil {
			return Value{}, err
		}
		entries = append(entries, Entry{f.name, value})
	}
	return MapValue(entries...), nil
}
