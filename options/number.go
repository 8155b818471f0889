package options

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
)

// exactNumber reads a decimal number without rounding.
// It refuses lengths and exponents that fit no option, since they would take long to expand.
func exactNumber(text string) (*big.Rat, bool) {
	const longest, largestExponent = 100, 100
	text = strings.TrimSpace(text)
	if len(text) > longest || !numberSyntax.MatchString(text) {
		return nil, false
	}
	if _, digits, ok := strings.Cut(strings.ToLower(text), "e"); ok {
		if exponent, err := strconv.Atoi(digits); err != nil || exponent > largestExponent || exponent < -largestExponent {
			return nil, false
		}
	}
	return new(big.Rat).SetString(text)
}

func decodeInteger(v Value, target reflect.Value) error {
	number, ok := exactNumber(v.text)
	if !ok || !number.IsInt() {
		return errors.New("must be a whole number")
	}
	whole, width := number.Num(), bits(target.Type())
	if target.CanUint() {
		highest := uint64(math.MaxUint64) >> (64 - width)
		if !whole.IsUint64() || whole.Uint64() > highest {
			return fmt.Errorf("must be a whole number from 0 to %d", highest)
		}
		target.SetUint(whole.Uint64())
		return nil
	}
	highest := int64(math.MaxInt64) >> (64 - width)
	if !whole.IsInt64() || whole.Int64() > highest || whole.Int64() < -highest-1 {
		return fmt.Errorf("must be a whole number from %d to %d", -highest-1, highest)
	}
	target.SetInt(whole.Int64())
	return nil
}

func decodeFloat(v Value, target reflect.Value) error {
	text := strings.TrimSpace(v.text)
	if !numberSyntax.MatchString(text) {
		return errors.New("must be a number")
	}
	number, err := strconv.ParseFloat(text, target.Type().Bits())
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	if underflow := number == 0 && strings.ContainsAny(mantissa, "123456789"); err != nil || underflow {
		return fmt.Errorf("must be a number in the range of a %s", typeName(target.Type(), 0))
	}
	target.SetFloat(number)
	return nil
}

func formatFloat(number float64, width int) string {
	if size := math.Abs(number); size != 0 && (size < 1e-6 || size >= 1e15) {
		return strconv.FormatFloat(number, 'e', -1, width)
	}
	return strconv.FormatFloat(number, 'f', -1, width)
}
