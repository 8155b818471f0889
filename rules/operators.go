package rules

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/stsql/stsql/internal/secret"
	"github.com/stsql/stsql/options"
)

// operator has SeaTunnel's name, category and symbol for a test, and the words that help uses.
type operator struct{ name, category, symbol, words string }

var (
	opEqual           = operator{"EQUAL", "EQUALITY", "==", "is"}
	opNotEqual        = operator{"NOT_EQUAL", "EQUALITY", "!=", "is not"}
	opGreaterThan     = operator{"GREATER_THAN", "NUMERIC", ">", "is greater than"}
	opGreaterOrEqual  = operator{"GREATER_OR_EQUAL", "NUMERIC", ">=", "is at least"}
	opLessThan        = operator{"LESS_THAN", "NUMERIC", "<", "is less than"}
	opLessOrEqual     = operator{"LESS_OR_EQUAL", "NUMERIC", "<=", "is at most"}
	opNotBlank        = operator{"NOT_BLANK", "STRING", "is not blank", "is not blank"}
	opStartsWith      = operator{"STARTS_WITH", "STRING", "starts with", "starts with"}
	opContains        = operator{"CONTAINS", "STRING", "contains", "contains"}
	opMatches         = operator{"MATCHES", "STRING", "matches", "matches"}
	opUpperCase       = operator{"UPPER_CASE", "STRING", "is uppercase", "is uppercase"}
	opLowerCase       = operator{"LOWER_CASE", "STRING", "is lowercase", "is lowercase"}
	opNotEmpty        = operator{"NOT_EMPTY", "COLLECTION", "is not empty", "is not empty"}
	opUnique          = operator{"COLLECTION_UNIQUE", "COLLECTION", "has unique elements", "has no duplicates"}
	opMapNotEmpty     = operator{"MAP_NOT_EMPTY", "MAP", "is not empty", "is not empty"}
	opMapContainsKey  = operator{"MAP_CONTAINS_KEY", "MAP", "contains key", "has the key"}
	opMapContainsKeys = operator{"MAP_CONTAINS_KEYS", "MAP", "contains keys", "has the keys"}
	opExtension       = operator{"EXTENSION", "EXTENSION", "extension", ""}
)

// Number is a type that the numeric conditions take. It includes durations and sizes.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

func valueTest[T any](op operator, option options.Option[T], expected options.Value, holds func(T) bool) test {
	check := func(cfg options.Config) error { return verdict(holds(option.Get(cfg))) }
	return test{operator: op, option: option, expected: expected, check: check}
}

func property[T any](op operator, option options.Option[T], holds func(T) bool) Condition {
	return single(valueTest(op, option, options.Value{}, holds), nil)
}

// operand returns value as a literal and as the option reads it, which for an enum is the declared spelling.
func operand[T any](option options.Option[T], value T) (options.Value, T, error) {
	literal, err := option.Literal(value)
	if err == nil {
		value, err = option.Convert(literal)
	}
	if err != nil {
		return literal, value, fmt.Errorf("the value that %s is compared with %w", quote(option.Key()), err)
	}
	if option.IsSecret() {
		return options.StringValue(secret.Mask), value, nil
	}
	literal, err = option.Literal(value)
	return literal, value, err
}

// Equal holds if the option equals value.
func Equal[T comparable](option options.Option[T], value T) Condition {
	literal, value, err := operand(option, value)
	return single(valueTest(opEqual, option, literal, func(v T) bool { return reflect.DeepEqual(v, value) }), err)
}

// NotEqual holds if the option differs from value, or has no value.
func NotEqual[T comparable](option options.Option[T], value T) Condition {
	literal, value, err := operand(option, value)
	return single(valueTest(opNotEqual, option, literal, func(v T) bool { return !reflect.DeepEqual(v, value) }), err)
}

// bound is the limit that a numeric test sets, kept so that Build can refuse an empty range.
type bound struct {
	limit         float64
	lower, strict bool
}

func (b bound) admits(order int) bool {
	return order == 0 && !b.strict || order > 0 && b.lower || order < 0 && !b.lower
}

func boundOf(op operator) bound {
	return bound{lower: op == opGreaterThan || op == opGreaterOrEqual, strict: op == opGreaterThan || op == opLessThan}
}

func numeric[T Number](op operator, option options.Option[T], limit T) Condition {
	b := boundOf(op)
	b.limit = float64(limit)
	literal, _, err := operand(option, limit)
	if option.Choices() != nil { // A limit need not be one of the choices.
		literal, _, err = operand(options.Struct[T](option.Key()), limit)
	}
	t := valueTest(op, option, literal, func(v T) bool { return b.admits(cmp.Compare(v, limit)) })
	t.bound = &b
	return single(t, err)
}

// GreaterThan holds if option > limit.
func GreaterThan[T Number](option options.Option[T], limit T) Condition {
	return numeric(opGreaterThan, option, limit)
}

// GreaterOrEqual holds if option >= limit.
func GreaterOrEqual[T Number](option options.Option[T], limit T) Condition {
	return numeric(opGreaterOrEqual, option, limit)
}

// LessThan holds if option < limit.
func LessThan[T Number](option options.Option[T], limit T) Condition {
	return numeric(opLessThan, option, limit)
}

// LessOrEqual holds if option <= limit.
func LessOrEqual[T Number](option options.Option[T], limit T) Condition {
	return numeric(opLessOrEqual, option, limit)
}

func crossField[T cmp.Ordered](op operator, option, other options.Option[T]) Condition {
	b := boundOf(op)
	op.name = "FIELD_" + op.name
	check := func(cfg options.Config) error { return verdict(b.admits(cmp.Compare(option.Get(cfg), other.Get(cfg)))) }
	var err error
	if option.Key() == other.Key() {
		err = fmt.Errorf("%s is compared with itself", quote(option.Key()))
	}
	return single(test{operator: op, option: option, other: other, check: check}, err)
}

// GreaterThanField holds if option > other. It is skipped if either has no value.
func GreaterThanField[T cmp.Ordered](option, other options.Option[T]) Condition {
	return crossField(opGreaterThan, option, other)
}

// GreaterOrEqualField holds if option >= other. It is skipped if either has no value.
func GreaterOrEqualField[T cmp.Ordered](option, other options.Option[T]) Condition {
	return crossField(opGreaterOrEqual, option, other)
}

// LessThanField holds if option < other. It is skipped if either has no value.
func LessThanField[T cmp.Ordered](option, other options.Option[T]) Condition {
	return crossField(opLessThan, option, other)
}

// LessOrEqualField holds if option <= other. It is skipped if either has no value.
func LessOrEqualField[T cmp.Ordered](option, other options.Option[T]) Condition {
	return crossField(opLessOrEqual, option, other)
}

// NotBlank holds if the option has more than white space.
func NotBlank[T ~string](option options.Option[T]) Condition {
	return property(opNotBlank, option, func(v T) bool { return strings.TrimSpace(string(v)) != "" })
}

func textTest[T ~string](op operator, option options.Option[T], text string, holds func(value, text string) bool) Condition {
	var err error
	if text == "" {
		err = fmt.Errorf("%s %s needs a text that is not empty", quote(option.Key()), op.symbol)
	}
	return single(valueTest(op, option, options.StringValue(text), func(v T) bool { return holds(string(v), text) }), err)
}

// StartsWith holds if the option starts with prefix.
func StartsWith[T ~string](option options.Option[T], prefix string) Condition {
	return textTest(opStartsWith, option, prefix, strings.HasPrefix)
}

// Contains holds if the option contains text.
func Contains[T ~string](option options.Option[T], text string) Condition {
	return textTest(opContains, option, text, strings.Contains)
}

// Matches holds if the whole value matches pattern, in the syntax of package regexp.
func Matches[T ~string](option options.Option[T], pattern string) Condition {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return Condition{err: fmt.Errorf("the pattern for %s is invalid: %w", quote(option.Key()), err)}
	}
	compiled.Longest()
	return textTest(opMatches, option, pattern, func(value, _ string) bool {
		return slices.Equal(compiled.FindStringIndex(value), []int{0, len(value)})
	})
}

// UpperCase holds if the option has no lowercase letter.
func UpperCase[T ~string](option options.Option[T]) Condition {
	return property(opUpperCase, option, func(v T) bool { return strings.ToUpper(string(v)) == string(v) })
}

// LowerCase holds if the option has no uppercase letter.
func LowerCase[T ~string](option options.Option[T]) Condition {
	return property(opLowerCase, option, func(v T) bool { return strings.ToLower(string(v)) == string(v) })
}

// NotEmpty holds if the list has an item.
func NotEmpty[E any](option options.Option[[]E]) Condition {
	return property(opNotEmpty, option, func(items []E) bool { return len(items) > 0 })
}

// Unique holds if no two items of the list are equal.
func Unique[E any](option options.Option[[]E]) Condition {
	check := func(cfg options.Config) error {
		// Literals compare items that Go cannot, such as maps.
		list, err := option.Literal(option.Get(cfg))
		if err != nil {
			return err
		}
		items := mapped(list.Items(), options.Value.SQL)
		slices.Sort(items)
		return verdict(len(slices.Compact(items)) == len(items))
	}
	return single(test{operator: opUnique, option: option, check: check}, nil)
}

// MapNotEmpty holds if the map has an entry.
func MapNotEmpty[V any](option options.Option[map[string]V]) Condition {
	return property(opMapNotEmpty, option, func(entries map[string]V) bool { return len(entries) > 0 })
}

func hasAll[V any](keys ...string) func(map[string]V) bool {
	return func(entries map[string]V) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { _, ok := entries[key]; return !ok })
	}
}

// MapContainsKey holds if the map has key.
func MapContainsKey[V any](option options.Option[map[string]V], key string) Condition {
	return single(valueTest(opMapContainsKey, option, options.StringValue(key), hasAll[V](key)), nil)
}

// MapContainsKeys holds if the map has all the keys.
func MapContainsKeys[V any](option options.Option[map[string]V], keys ...string) Condition {
	if len(keys) == 0 {
		return Condition{err: fmt.Errorf("%s contains keys needs at least one key", quote(option.Key()))}
	}
	expected := options.ListValue(mapped(keys, options.StringValue)...)
	return single(valueTest(opMapContainsKeys, option, expected, hasAll[V](slices.Clone(keys)...)), nil)
}

// Extension holds if check returns nil. The description reads on from the key, as in "must be a
// postgres:// URL", and is all that help and metadata show. A violation adds the error's text, with
// secrets masked. check runs only in validation, only on a value, and must do no I/O.
func Extension[T any](option options.Option[T], description string, check func(cfg options.Config, value T) error) Condition {
	if check == nil || strings.TrimSpace(description) == "" {
		return Condition{err: fmt.Errorf("the extension on %s needs a description and a function", quote(option.Key()))}
	}
	return single(test{
		operator: opExtension,
		option:   option,
		expected: options.StringValue(description),
		check:    func(cfg options.Config) error { return check(cfg, option.Get(cfg)) },
	}, nil)
}
