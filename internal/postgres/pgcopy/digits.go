package pgcopy

import (
	"bytes"
	"strconv"
)

// The most digits that the server keeps on each side of the point.
const (
	maxWholeDigits    = 131072
	maxFractionDigits = 16383
)

// digits is a number read from text. Its value is the digits of whole and fraction, with the
// point after the first `point` of them.
type digits struct {
	sign            uint16
	whole, fraction []byte
	point           int
}

func parseDigits(text []byte) (number digits, ok bool) {
	if sign, special := specialSigns[string(text)]; special {
		return digits{sign: sign}, true
	}
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if text[0] == '-' {
			number.sign = signNegative
		}
		text = text[1:]
	}
	number.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		number.fraction, text = cutDigits(text[1:])
	}
	number.point = len(number.whole)
	if len(text) > 0 {
		exponent, err := strconv.ParseInt(string(text[1:]), 10, 24)
		if err != nil || text[0] != 'e' && text[0] != 'E' {
			return number, false
		}
		number.point += int(exponent)
	}
	return number, number.count() > 0
}

var specialSigns = map[string]uint16{"NaN": signNaN, "Infinity": signInfinity, "-Infinity": signMinusInfinity}

func cutDigits(text []byte) (run, rest []byte) {
	end := 0
	for end < len(text) && text[end]-'0' <= 9 {
		end++
	}
	return text[:end], text[end:]
}

func (d *digits) count() int { return len(d.whole) + len(d.fraction) }

// shown is the number of digits after the point, trailing zeros included.
func (d *digits) shown() int { return max(d.count()-d.point, 0) }

// at returns the digit that stands for 10^power.
func (d *digits) at(power int) uint16 {
	switch i := d.point - 1 - power; {
	case i < 0 || i >= d.count():
		return 0
	case i < len(d.whole):
		return uint16(d.whole[i] - '0')
	default:
		return uint16(d.fraction[i-len(d.whole)] - '0')
	}
}

// span returns the powers of ten of the first and last digits other than 0, if there are any.
func (d *digits) span() (first, last int, nonzero bool) {
	first, last = d.point-1, d.point-d.count()
	for first >= last && d.at(first) == 0 {
		first--
	}
	for last < first && d.at(last) == 0 {
		last++
	}
	return first, last, first >= last
}

// fits reports whether numeric(precision, scale) keeps the number as it is.
func (d *digits) fits(precision, scale int) bool {
	first, last, nonzero := d.span()
	return !nonzero || first < precision-scale && last >= -scale
}

func (d *digits) infinite() bool { return d.sign == signInfinity || d.sign == signMinusInfinity }

// appendNumeric appends the wire form of a number that is within the server's limits.
func (d *digits) appendNumeric(out []byte) []byte {
	first, last, nonzero := d.span()
	if !nonzero {
		return appendNumericHeader(out, 0, 0, d.sign, d.shown())
	}
	weight, lastWeight := first>>2, last>>2 // a shift rounds down, as negative powers need
	out = appendNumericHeader(out, weight-lastWeight+1, weight, d.sign, d.shown())
	for ; weight >= lastWeight; weight-- {
		power := weight * groupDigits
		out = be.AppendUint16(out, d.at(power+3)*1000+d.at(power+2)*100+d.at(power+1)*10+d.at(power))
	}
	return out
}

// digitsAfter counts the digits that follow the first point in text, less trailing zeros.
func digitsAfter(text []byte, point byte) int {
	_, rest, _ := bytes.Cut(text, []byte{point})
	fraction, _ := cutDigits(rest)
	return len(bytes.TrimRight(fraction, "0"))
}
