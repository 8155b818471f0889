package textual

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// shortDigits is how many digits always fit an int64.
const shortDigits = 18

var powersOfTen = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// ScanInt reads an optional sign and digits that fit an int64.
func ScanInt(text []byte) (int64, bool) {
	sign, digits := cutSign(text)
	magnitude, ok := scanDigits(digits)
	if sign == '-' {
		return -int64(magnitude), ok && magnitude <= 1<<63
	}
	return int64(magnitude), ok && magnitude <= math.MaxInt64
}

func cutSign(text []byte) (sign byte, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0], text[1:]
	}
	return 0, text
}

func scanDigits(digits []byte) (uint64, bool) {
	var n uint64
	for i, c := range digits {
		digit := uint64(c - '0')
		if digit > 9 || i > shortDigits && n > (math.MaxUint64-digit)/10 {
			return 0, false
		}
		n = n*10 + digit
	}
	return n, len(digits) > 0
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// scanShort reads a number of up to 18 digits with no exponent, as units times 10^-scale.
func scanShort(text []byte) (units uint64, scale int, negative, ok bool) {
	sign, text := cutSign(text)
	if len(text) == 0 || len(text) > shortDigits+1 {
		return 0, 0, false, false
	}
	point := -1
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			units = units*10 + uint64(c-'0')
		case c == '.' && point < 0 && len(text) > 1:
			point, scale = i, len(text)-i-1
		default:
			return 0, 0, false, false
		}
	}
	return units, scale, sign == '-', units < powersOfTen[shortDigits]
}

// Number is a finite decimal number as it was written. It points into the scanned text.
type Number struct {
	// Whole and Fraction are the digits before and after the point. One of them may be empty.
	Whole, Fraction []byte
	Exponent        int
	// Sign is '+', '-' or 0.
	Sign                  byte
	HasPoint, HasExponent bool
}

// hugeExponent stands for any exponent that no run of digits could make up for.
const hugeExponent = 1 << 40

// ScanNumber reads a number such as 12, -0.50, .5 or 1.5E+3. NaN and the infinities are not Numbers.
func ScanNumber(text []byte) (Number, bool) {
	var n Number
	n.Sign, text = cutSign(text)
	n.Whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.HasPoint = true
		n.Fraction, text = cutDigits(text[1:])
	}
	if len(text) > 0 && text[0]|0x20 == 'e' {
		sign, signless := cutSign(text[1:])
		digits, rest := cutDigits(signless)
		for _, c := range digits {
			n.Exponent = min(n.Exponent*10+int(c-'0'), hugeExponent)
		}
		if sign == '-' {
			n.Exponent = -n.Exponent
		}
		if n.HasExponent = len(digits) > 0; n.HasExponent {
			text = rest
		}
	}
	return n, len(text) == 0 && len(n.Whole)+len(n.Fraction) > 0
}

// HasLeadingZeros reports whether the number is padded, as a postcode such as 007 is.
func (n Number) HasLeadingZeros() bool { return len(n.Whole) > 1 && n.Whole[0] == '0' }

// Scale returns the decimal places as written, trailing zeros included: 2 for 1.50, 3 for 1e-3.
func (n Number) Scale() int { return max(len(n.Fraction)-n.Exponent, 0) }

// Places returns the decimal places that the value needs: 1 for 1.50.
func (n Number) Places() int { return n.value().places() }

// Equal reports whether both have the same value, however they were written.
func (n Number) Equal(other Number) bool {
	a, b := n.value(), other.value()
	if a.count() != b.count() || a.exponent != b.exponent || a.negative != b.negative {
		return false
	}
	for i := range a.count() {
		if a.at(i) != b.at(i) {
			return false
		}
	}
	return true
}

// significand is a value as the digits of head and then tail, with no zero at either end,
// times 10^exponent. Zero is the zero significand.
type significand struct {
	head, tail []byte
	exponent   int
	negative   bool
}

func (n Number) value() significand {
	s := significand{head: bytes.TrimLeft(n.Whole, "0"), tail: bytes.TrimRight(n.Fraction, "0"), negative: n.Sign == '-'}
	s.exponent = n.Exponent - len(s.tail)
	switch {
	case s.count() == 0:
		return significand{}
	case len(s.head) == 0:
		s.tail = bytes.TrimLeft(s.tail, "0")
	case len(s.tail) == 0:
		trimmed := bytes.TrimRight(s.head, "0")
		s.exponent += len(s.head) - len(trimmed)
		s.head = trimmed
	}
	return s
}

func (s significand) count() int         { return len(s.head) + len(s.tail) }
func (s significand) integerDigits() int { return max(s.count()+s.exponent, 0) }
func (s significand) places() int        { return max(-s.exponent, 0) }

// at returns the i-th digit, which is a zero beyond either end.
func (s significand) at(i int) byte {
	switch {
	case i < 0 || i >= s.count():
		return '0'
	case i < len(s.head):
		return s.head[i]
	default:
		return s.tail[i-len(s.head)]
	}
}

// units returns the value times 10^scale, which must be whole and have at most 38 digits.
func (s significand) units(scale int) decimal128.Num {
	var high, low uint64
	for i := range s.count() + s.exponent + scale {
		over, times := bits.Mul64(low, 10)
		sum, carry := bits.Add64(times, uint64(s.at(i)-'0'), 0)
		high, low = high*10+over+carry, sum
	}
	if s.negative {
		return decimal128.New(int64(high), low).Negate()
	}
	return decimal128.New(int64(high), low)
}

// appendPlain writes the value with no exponent and exactly scale decimal places.
func (s significand) appendPlain(dst []byte, scale int) []byte {
	if s.negative {
		dst = append(dst, '-')
	}
	point := s.count() + s.exponent
	for i := min(0, point-1); i < point+scale; i++ {
		if i == point {
			dst = append(dst, '.')
		}
		dst = append(dst, s.at(i))
	}
	return dst
}

// ScanNonFinite reads NaN, inf or Infinity in any case, the last two with an optional sign.
func ScanNonFinite(text []byte) (float64, bool) {
	switch sign, word := cutSign(text); {
	case isWord(text, "nan"):
		return math.NaN(), true
	case !isWord(word, "inf") && !isWord(word, "infinity"):
		return 0, false
	case sign == '-':
		return math.Inf(-1), true
	default:
		return math.Inf(1), true
	}
}

// isWord compares text with a word of lower-case ASCII letters, ignoring case.
func isWord(text []byte, word string) bool {
	if len(text) != len(word) {
		return false
	}
	for i, c := range text {
		if c|0x20 != word[i] {
			return false
		}
	}
	return true
}
