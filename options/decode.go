package options

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// decode converts a literal into target. Its errors read on from the option's key and never quote a value.
func decode(v Value, target reflect.Value, depth int) error {
	if depth+v.depth > MaxDepth {
		return ErrTooDeep
	}
	s := shapeOf(target.Type())
	if v.IsNull() && s != shapeLiteral && s != shapePointer {
		return errors.New("must not be null")
	}
	switch s {
	case shapeLiteral:
		target.Set(reflect.ValueOf(v))
		return nil
	case shapeDuration:
		duration, err := parseDuration(v.text)
		target.SetInt(int64(duration))
		return err
	case shapeText:
		return decodeText(v, target)
	case shapeString:
		return decodeString(v, target)
	case shapeBool:
		return decodeBool(v, target)
	case shapeInteger:
		return decodeInteger(v, target)
	case shapeFloat:
		return decodeFloat(v, target)
	case shapeList:
		return decodeList(v, target, depth)
	case shapeMap:
		return decodeMap(v, target, depth)
	case shapeStruct:
		return decodeStruct(v, target, depth)
	case shapePointer:
		if v.IsNull() {
			return nil
		}
		target.Set(reflect.New(target.Type().Elem()))
		return decode(v, target.Elem(), depth)
	case shapeUnsupported:
	}
	return unsupported(target.Type())
}

func decodeText(v Value, target reflect.Value) error {
	parser, ok := reflect.TypeAssert[encoding.TextUnmarshaler](target.Addr())
	// The parser's own error is likely to quote the text.
	if !ok || v.depth > 0 || parser.UnmarshalText([]byte(v.text)) != nil {
		return fmt.Errorf("must be a valid %s", target.Type().Name())
	}
	return nil
}

func decodeString(v Value, target reflect.Value) error {
	if v.depth == 0 {
		target.SetString(v.text)
		return nil
	}
	text, err := v.MarshalJSON()
	target.SetString(string(text))
	return err
}

func decodeBool(v Value, target reflect.Value) error {
	text := strings.ToLower(strings.TrimSpace(v.text))
	if text != "true" && text != "false" {
		return errors.New("must be true or false")
	}
	target.SetBool(text == "true")
	return nil
}

func decodeList(v Value, target reflect.Value, depth int) error {
	items, err := asItems(v)
	if err != nil {
		return err
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := decode(item, target.Index(i), depth+1); err != nil {
			return within(fmt.Sprintf("item %d", i+1), err)
		}
	}
	return nil
}

func asItems(v Value) ([]Value, error) {
	text := strings.TrimSpace(v.text)
	switch {
	case v.kind == KindList:
		return v.items, nil
	case v.kind != KindString:
		return []Value{v}, nil
	case text == "":
		return nil, nil
	case text[0] == '[' || text[0] == '{':
		var parsed Value
		err := parsed.UnmarshalJSON([]byte(text))
		if err == nil {
			return asItems(parsed)
		}
		if errors.Is(err, ErrTooDeep) {
			return nil, err
		}
		// Splitting a mistyped array would keep its brackets in the items. "[::1]:9092" is no array.
		if text[0] == '[' && strings.HasSuffix(text, "]") {
			return nil, errors.New("must be a list such as ['a', 'b'], with no quotes around it, or a string holding a JSON array")
		}
	}
	var items []Value
	for piece := range strings.SplitSeq(text, ",") {
		items = append(items, StringValue(strings.TrimSpace(piece)))
	}
	return items, nil
}

// asEntries returns the entries of a map that are not null.
func asEntries(v Value) ([]Entry, error) {
	if v.kind == KindString {
		if err := v.UnmarshalJSON([]byte(v.text)); errors.Is(err, ErrTooDeep) {
			return nil, err
		}
	}
	if v.kind != KindMap {
		return nil, errors.New("must be a map such as {'key': 'value'}, or a string holding a JSON object")
	}
	seen := make(map[string]bool, len(v.entries))
	for _, entry := range v.entries {
		if seen[entry.Key] {
			return nil, fmt.Errorf("has the key '%s' twice", entry.Key)
		}
		seen[entry.Key] = true
	}
	return slices.DeleteFunc(v.Entries(), func(entry Entry) bool { return entry.Value.IsNull() }), nil
}

func decodeMap(v Value, target reflect.Value, depth int) error {
	entries, err := asEntries(v)
	if err != nil {
		return err
	}
	t := target.Type()
	target.Set(reflect.MakeMapWithSize(t, len(entries)))
	for _, entry := range entries {
		element := reflect.New(t.Elem()).Elem()
		if err := decode(entry.Value, element, depth+1); err != nil {
			return within("entry '"+entry.Key+"'", err)
		}
		target.SetMapIndex(reflect.ValueOf(entry.Key).Convert(t.Key()), element)
	}
	return nil
}

func decodeStruct(v Value, target reflect.Value, depth int) error {
	entries, err := asEntries(v)
	if err != nil {
		return err
	}
	fields := fieldsOf(target.Type())
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	for _, entry := range entries {
		at := slices.Index(names, entry.Key)
		if at < 0 {
			return fmt.Errorf("has the unknown field '%s'%s", entry.Key, didYouMean(entry.Key, names))
		}
		if err := decode(entry.Value, target.FieldByIndex(fields[at].index), depth+1); err != nil {
			return within("field '"+entry.Key+"'", err)
		}
	}
	return nil
}

func within(place string, err error) error {
	if errors.Is(err, ErrTooDeep) {
		return err
	}
	return fmt.Errorf("%s %w", place, err)
}
