package options

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/stsql/stsql/internal/suggest"
)

// String declares a text option. A number keeps its text, and a list or map becomes compact JSON.
func String(key string) Option[string] { return Struct[string](key) }

// Int declares a whole number of 32 bits, on every platform.
func Int(key string) Option[int] { return Struct[int](key) }

// Long declares a whole number of 64 bits.
func Long(key string) Option[int64] { return Struct[int64](key) }

// Float declares a finite floating-point number of 32 bits.
func Float(key string) Option[float32] { return Struct[float32](key) }

// Double declares a finite floating-point number of 64 bits.
func Double(key string) Option[float64] { return Struct[float64](key) }

// Bool declares an option that is true or false.
func Bool(key string) Option[bool] { return Struct[bool](key) }

// Duration declares a length of time with a unit, such as '500ms', '1h30m' or '7d'.
func Duration(key string) Option[time.Duration] { return Struct[time.Duration](key) }

// List declares a list of strings.
func List(key string) Option[[]string] { return ListOf[string](key) }

// ListOf declares a list of any type that [Struct] takes.
// A string holding a JSON array is a list too; other text is split at commas.
func ListOf[T any](key string) Option[[]T] { return Struct[[]T](key) }

// Map declares a map of strings. A string holding a JSON object is a map too.
func Map(key string) Option[map[string]string] { return Struct[map[string]string](key) }

// Struct declares an option of any type built from strings, numbers, booleans, durations, slices,
// maps with string keys, pointers, structs, [Value] and implementations of [encoding.TextUnmarshaler].
// A struct's exported fields take the names in their json tags, and an unknown field is an error.
func Struct[T any](key string) Option[T] {
	return Option[T]{
		key:      key,
		typeName: typeName(reflect.TypeFor[T](), 0),
		decode: func(literal Value) (T, error) {
			var value, zero T
			if err := decode(literal, reflect.ValueOf(&value).Elem(), 0); err != nil {
				return zero, err
			}
			return value, nil
		},
		encode: func(value T) (Value, error) { return encode(reflect.ValueOf(&value).Elem(), 0) },
	}
}

// Size declares a number of bytes, written as [ParseSize] reads it.
func Size(key string) Option[int64] {
	return Option[int64]{
		key:      key,
		typeName: "size",
		decode:   func(literal Value) (int64, error) { return ParseSize(literal.text) },
		encode:   func(bytes int64) (Value, error) { return StringValue(formatSize(bytes)), nil },
	}
}

// Enum declares an option that takes one of the values, written in any case.
func Enum[T ~string](key string, values ...T) Option[T] {
	option := oneOf(key, values, func(a, b T) bool { return strings.EqualFold(string(a), string(b)) })
	option.typeName = "enum"
	return option
}

// Choice declares an option that takes exactly one of the values.
func Choice[T comparable](key string, values ...T) Option[T] {
	return oneOf(key, values, func(a, b T) bool { return reflect.DeepEqual(a, b) })
}

func oneOf[T any](key string, values []T, same func(a, b T) bool) Option[T] {
	values = slices.Clone(values)
	indexOf := func(value T) int { return slices.IndexFunc(values, func(v T) bool { return same(v, value) }) }
	base := Struct[T](key)
	option := base
	if len(values) == 0 {
		option.err = errors.New("has no values to choose from")
	}
	for i, value := range values {
		var choice Value
		base.err = option.err
		choice, option.err = base.declared("choice", value)
		if indexOf(value) != i {
			option.err = fmt.Errorf("lists the choice %s twice", choice.SQL())
		}
		option.choices = append(option.choices, choice)
	}
	choices := option.choices
	option.decode = func(literal Value) (T, error) {
		if value, err := base.decode(literal); err == nil && indexOf(value) >= 0 {
			return values[indexOf(value)], nil
		}
		var zero T
		return zero, fmt.Errorf("must be one of %s", ListValue(choices...).SQL())
	}
	return option
}

func didYouMean(word string, candidates []string) string {
	if nearest, ok := suggest.Nearest(word, candidates); ok {
		return fmt.Sprintf("; did you mean '%s'?", nearest)
	}
	return ""
}
