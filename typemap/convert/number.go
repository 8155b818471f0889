package convert

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/typemap"
)

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

var integerDigits = map[typemap.Kind]int{
	typemap.Int8: 3, typemap.Int16: 5, typemap.Int32: 10, typemap.Int64: 19,
	typemap.Uint8: 3, typemap.Uint16: 5, typemap.Uint32: 10, typemap.Uint64: 20,
}

func isUnsigned(t typemap.Type) bool { return t.Kind >= typemap.Uint8 && t.Kind <= typemap.Uint64 }

// wholeDigits returns the most digits before the point of an integer or a decimal.
func wholeDigits(t typemap.Type) int {
	if t.Kind.IsInteger() {
		return integerDigits[t.Kind]
	}
	return t.Precision - t.Scale
}

// alwaysFits reports whether every number of one type is a number of the other.
func (p pair) alwaysFits() bool {
	from, to := p.from, p.to
	switch {
	case to.Numeric && to.Precision == 0:
		return true
	case isFloat(from):
		return to.Kind == typemap.Double
	case from.Numeric:
		return to.Numeric && from.Precision > 0 && to.Scale >= from.Scale && wholeDigits(to) >= wholeDigits(from)
	case isFloat(to):
		return wholeDigits(from)+from.Scale <= safeDigits(to)
	case !to.Kind.IsInteger():
		return to.Scale >= from.Scale && wholeDigits(to) >= wholeDigits(from)
	case isUnsigned(to) && !isUnsigned(from):
		return false
	case from.Kind.IsInteger():
		return column.Width(to.Kind) > column.Width(from.Kind)
	default:
		return from.Scale == 0 && from.Precision < wholeDigits(to)
	}
}

func (p pair) numbers() rule {
	from, to, checked := p.from, p.to, !p.alwaysFits()
	switch {
	case from.Numeric && to.Numeric && !checked && (to.Precision == 0 || to.Scale == from.Scale),
		from.Kind == typemap.Decimal && to.Kind == typemap.Decimal && !checked && to.Scale == from.Scale:
		return p.keep(nil)
	case from.Kind == typemap.Float && to.Kind == typemap.Double:
		return rule{bind: widenFloats}
	case isFloat(to) && checked:
		return p.toFloat()
	}
	chosen := p.throughText(checked)
	if loop := p.typedLoop(); loop != nil {
		slow := chosen.bind
		chosen.bind = func(values arrow.Array) span { return withFallback(loop(values), slow(values)) }
	}
	return chosen
}

// quickSpan converts values while they are easy, and returns the row at which it stopped.
type quickSpan func(b *column.Builder, start, end int) int

// withFallback leaves what is hard, and every refusal, to the way through text.
func withFallback(quick quickSpan, slow span) span {
	return func(b *column.Builder, start, end int) error {
		for row := quick(b, start, end); row < end; row = quick(b, row+1, end) {
			if err := slow(b, row, row+1); err != nil {
				return err
			}
		}
		return nil
	}
}

func (p pair) typedLoop() func(arrow.Array) quickSpan {
	switch p.from.Kind {
	case typemap.Int8:
		return integerLoop[int8](p.to)
	case typemap.Int16:
		return integerLoop[int16](p.to)
	case typemap.Int32:
		return integerLoop[int32](p.to)
	case typemap.Int64:
		return integerLoop[int64](p.to)
	case typemap.Uint8:
		return integerLoop[uint8](p.to)
	case typemap.Uint16:
		return integerLoop[uint16](p.to)
	case typemap.Uint32:
		return integerLoop[uint32](p.to)
	case typemap.Uint64:
		return integerLoop[uint64](p.to)
	case typemap.Decimal:
		return decimalLoop(p.from, p.to)
	default:
		return nil
	}
}

func integerLoop[F integer](to typemap.Type) func(arrow.Array) quickSpan {
	switch to.Kind {
	case typemap.Int8:
		return resize[F, int8]
	case typemap.Int16:
		return resize[F, int16]
	case typemap.Int32:
		return resize[F, int32]
	case typemap.Int64:
		return resize[F, int64]
	case typemap.Uint8:
		return resize[F, uint8]
	case typemap.Uint16:
		return resize[F, uint16]
	case typemap.Uint32:
		return resize[F, uint32]
	case typemap.Uint64:
		return resize[F, uint64]
	case typemap.Decimal:
		return integerToDecimal[F](to)
	default:
		return nil
	}
}

func resize[F, T integer](values arrow.Array) quickSpan {
	numbers := column.Values[F](values)
	return func(b *column.Builder, start, end int) int {
		for i, n := range numbers[start:end] {
			if F(T(n)) != n || (T(n) < 0) != (n < 0) {
				end = start + i
				break
			}
		}
		resized := column.Extend[T](b, end-start)
		for i, n := range numbers[start:end] {
			resized[i] = T(n)
		}
		return end
	}
}

// shortDigits is how many digits always fit an int64.
const shortDigits = 18

func powerOfTen(n int) int64 { return int64(math.Pow10(min(n, shortDigits))) }

func wide(n int64) decimal128.Num { return decimal128.New(n>>63, uint64(n)) }

func integerToDecimal[F integer](to typemap.Type) func(arrow.Array) quickSpan {
	bound, factor := powerOfTen(wholeDigits(to)), decimal128.GetScaleMultiplier(to.Scale)
	return func(values arrow.Array) quickSpan {
		numbers := column.Values[F](values)
		return func(b *column.Builder, start, end int) int {
			for i, number := range numbers[start:end] {
				n := int64(number)
				if n >= bound || n <= -bound || (n < 0) != (number < 0) {
					return start + i
				}
				column.Append(b, wide(n).Mul(factor))
			}
			return end
		}
	}
}

func decimalLoop(from, to typemap.Type) func(arrow.Array) quickSpan {
	added, dropped := max(to.Scale-from.Scale, 0), max(from.Scale-to.Scale, 0)
	if to.Kind != typemap.Decimal || dropped > shortDigits {
		return nil
	}
	bound, divisor, factor := powerOfTen(to.Precision-added), powerOfTen(dropped), decimal128.GetScaleMultiplier(added)
	return func(values arrow.Array) quickSpan {
		numbers := column.Values[decimal128.Num](values)
		return func(b *column.Builder, start, end int) int {
			for i, number := range numbers[start:end] {
				n, remainder := int64(number.LowBits()), int64(0)
				isShort := number == wide(n)
				if dropped > 0 {
					n, remainder = n/divisor, n%divisor
				}
				if !isShort || remainder != 0 || n >= bound || n <= -bound {
					return start + i
				}
				column.Append(b, wide(n).Mul(factor))
			}
			return end
		}
	}
}
