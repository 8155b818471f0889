package options

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"unicode/utf8"
)

// The decoder's own errors quote the input, which may be a secret.
var (
	errBadJSON = errors.New("is not valid JSON")
	errBadUTF8 = errors.New("is not valid UTF-8")
)

// MarshalJSON writes the value as compact JSON, keeping the order of maps and the text of numbers.
// A number that JSON cannot spell, such as 007, becomes a string, which converts to the same option value.
func (v Value) MarshalJSON() ([]byte, error) {
	var out jsonWriter
	out.value(v)
	return out.Bytes(), out.err
}

// UnmarshalJSON reads strict JSON that nests at most [MaxDepth] deep.
func (v *Value) UnmarshalJSON(data []byte) error {
	if !utf8.Valid(data) {
		return errBadUTF8
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	parsed, err := readJSON(decoder, 0)
	if err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errBadJSON
	}
	*v = parsed
	return nil
}

func readJSON(decoder *json.Decoder, depth int) (Value, error) {
	token, err := decoder.Token()
	if err != nil {
		return Value{}, errBadJSON
	}
	switch token := token.(type) {
	case string:
		return StringValue(token), nil
	case json.Number:
		return Value{kind: KindNumber, text: token.String()}, nil
	case bool:
		return BoolValue(token), nil
	case json.Delim:
		if depth == MaxDepth {
			return Value{}, ErrTooDeep
		}
		if token == '[' {
			return readJSONList(decoder, depth+1)
		}
		return readJSONMap(decoder, depth+1)
	}
	return Value{}, nil
}

func readJSONList(decoder *json.Decoder, depth int) (Value, error) {
	var items []Value
	for decoder.More() {
		item, err := readJSON(decoder, depth)
		if err != nil {
			return Value{}, err
		}
		items = append(items, item)
	}
	if _, err := decoder.Token(); err != nil {
		return Value{}, errBadJSON
	}
	return ListValue(items...), nil
}

func readJSONMap(decoder *json.Decoder, depth int) (Value, error) {
	var entries []Entry
	for decoder.More() {
		token, err := decoder.Token()
		key, isKey := token.(string)
		if err != nil || !isKey {
			return Value{}, errBadJSON
		}
		value, err := readJSON(decoder, depth)
		if err != nil {
			return Value{}, err
		}
		entries = append(entries, Entry{key, value})
	}
	if _, err := decoder.Token(); err != nil {
		return Value{}, errBadJSON
	}
	return MapValue(entries...), nil
}

type jsonWriter struct {
	bytes.Buffer
	err error
}

func (w *jsonWriter) value(v Value) {
	if v.tooDeep() {
		w.err = ErrTooDeep
		return
	}
	switch v.kind {
	case KindNull:
		w.WriteString("null")
	case KindString:
		w.text(v.text)
	case KindNumber, KindBool:
		if json.Valid([]byte(v.text)) {
			w.WriteString(v.text)
		} else {
			w.WriteString(strconv.Quote(v.text))
		}
	case KindList:
		w.WriteByte('[')
		for i, item := range v.items {
			w.separate(i)
			w.value(item)
		}
		w.WriteByte(']')
	case KindMap:
		w.WriteByte('{')
		for i, entry := range v.entries {
			w.separate(i)
			w.text(entry.Key)
			w.WriteByte(':')
			w.value(entry.Value)
		}
		w.WriteByte('}')
	}
}

func (w *jsonWriter) separate(index int) {
	if index > 0 {
		w.WriteByte(',')
	}
}

func (w *jsonWriter) text(s string) {
	if !utf8.ValidString(s) { // The encoder would replace the bytes in silence.
		w.err = errBadUTF8
		return
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(s); err != nil {
		w.err = err
		return
	}
	w.Truncate(w.Len() - len("\n"))
}
