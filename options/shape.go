package options

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// shape groups the Go types that convert in the same way.
type shape uint8

const (
	shapeUnsupported shape = iota
	shapeLiteral
	shapeDuration
	shapeText
	shapeString
	shapeBool
	shapeInteger
	shapeFloat
	shapeList
	shapeMap
	shapeStruct
	shapePointer
)

var shapeOfKind = map[reflect.Kind]shape{
	reflect.String: shapeString, reflect.Bool: shapeBool,
	reflect.Int: shapeInteger, reflect.Int8: shapeInteger, reflect.Int16: shapeInteger,
	reflect.Int32: shapeInteger, reflect.Int64: shapeInteger,
	reflect.Uint: shapeInteger, reflect.Uint8: shapeInteger, reflect.Uint16: shapeInteger,
	reflect.Uint32: shapeInteger, reflect.Uint64: shapeInteger,
	reflect.Float32: shapeFloat, reflect.Float64: shapeFloat,
	reflect.Slice: shapeList, reflect.Map: shapeMap, reflect.Struct: shapeStruct, reflect.Pointer: shapePointer,
}

func shapeOf(t reflect.Type) shape {
	switch {
	case t == reflect.TypeFor[Value]():
		return shapeLiteral
	case t == reflect.TypeFor[time.Duration]():
		return shapeDuration
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return shapeText
	case t.Kind() == reflect.Map && t.Key().Kind() != reflect.String:
		return shapeUnsupported
	}
	return shapeOfKind[t.Kind()]
}

// bits is the width of a number type. A job must mean the same on every platform, so int has 32.
func bits(t reflect.Type) int {
	if t.Kind() == reflect.Int || t.Kind() == reflect.Uint {
		return 32
	}
	return t.Bits()
}

var shapeNames = map[shape]string{
	shapeDuration: "duration", shapeText: "string", shapeString: "string", shapeBool: "boolean",
	shapeInteger: "int", shapeFloat: "float",
}

func typeName(t reflect.Type, depth int) string {
	const deepest = 4 // A type may contain itself.
	s := shapeOf(t)
	switch {
	case depth > deepest:
		return "object"
	case s == shapeList:
		return "list<" + typeName(t.Elem(), depth+1) + ">"
	case s == shapeMap:
		return "map<string, " + typeName(t.Elem(), depth+1) + ">"
	case s == shapePointer:
		return typeName(t.Elem(), depth+1)
	case s == shapeInteger && bits(t) == 64:
		return "long"
	case s == shapeFloat && bits(t) == 64:
		return "double"
	}
	return cmp.Or(shapeNames[s], "object")
}

func unsupported(t reflect.Type) error {
	return fmt.Errorf("has the unsupported type %s (options.Value takes any literal)", t)
}

func checkSupported(t reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] {
		return nil
	}
	seen[t] = true
	switch shapeOf(t) {
	case shapeUnsupported:
		return unsupported(t)
	case shapeList, shapeMap, shapePointer:
		return checkSupported(t.Elem(), seen)
	case shapeStruct:
		for _, f := range fieldsOf(t) {
			if err := checkSupported(t.FieldByIndex(f.index).Type, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

type field struct {
	name  string
	index []int
}

// fieldsOf lists what a user can set in a struct, the fields of embedded structs included.
func fieldsOf(t reflect.Type) []field {
	var fields []field
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Anonymous && name == "" && shapeOf(f.Type) == shapeStruct:
			for _, inner := range fieldsOf(f.Type) {
				fields = append(fields, field{inner.name, append([]int{f.Index[0]}, inner.index...)})
			}
		case f.IsExported() && name != "-":
			fields = append(fields, field{cmp.Or(name, f.Name), f.Index})
		}
	}
	return fields
}
