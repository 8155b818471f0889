package pgcopy

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// numeric is the wire form of a number: a count of groups, the power of 10000 that the first
// stands for, a sign, the digits shown after the point, and then groups of four digits.
type numeric []byte

const (
	numericHeaderBytes = 8
	groupDigits        = 4
	groupBase          = 10000

	signPositive      = 0x0000
	signNegative      = 0x4000
	signNaN           = 0xc000
	signInfinity      = 0xd000
	signMinusInfinity = 0xf000
)

var specialNumbers = map[uint16]string{signNaN: "NaN", signInfinity: "Infinity", signMinusInfinity: "-Infinity"}

var powersOfTen = func() (powers [20]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 10
	}
	return powers
}()

func validNumeric(value []byte) bool {
	return len(value) >= numericHeaderBytes && len(value) == numericHeaderBytes+2*int(be.Uint16(value))
}

func (n numeric) groups() int  { return (len(n) - numericHeaderBytes) / 2 }
func (n numeric) weight() int  { return int(int16(be.Uint16(n[2:]))) }
func (n numeric) sign() uint16 { return be.Uint16(n[4:]) }
func (n numeric) shown() int   { return int(be.Uint16(n[6:])) }

// group returns 0 outside the stored groups.
func (n numeric) group(i int) uint16 {
	if i < 0 || i >= n.groups() {
		return 0
	}
	return be.Uint16(n[numericHeaderBytes+2*i:])
}

// scaled returns the magnitude times 10^scale, if that is a whole number of 128 bits.
func (n numeric) scaled(scale int) (result uint128, fits bool) {
	if n.sign()&^signNegative != 0 {
		return result, false
	}
	// zeros is what follows the last group, or if negative how much of it lies past the scale.
	zeros := (n.weight()+1-n.groups())*groupDigits + scale
	fits = true
	for groups := n[numericHeaderBytes:]; len(groups) >= 2 && fits; groups = groups[2:] {
		group, base := uint32(be.Uint16(groups)), uint64(groupBase)
		if len(groups) == 2 && zeros < 0 {
			if zeros <= -groupDigits {
				return result, false
			}
			unit := uint32(powersOfTen[-zeros])
			if group%unit != 0 {
				return result, false
			}
			group, base = group/unit, powersOfTen[groupDigits+zeros]
		}
		result, fits = result.multiplyAdd(base, uint64(group))
	}
	for ; zeros > 0 && fits; zeros -= len(powersOfTen) - 1 {
		result, fits = result.multiplyAdd(powersOfTen[min(zeros, len(powersOfTen)-1)], 0)
	}
	return result, fits
}

// appendText prints the number as the server does.
func (n numeric) appendText(text []byte) []byte {
	if n.sign()&^signNegative != 0 {
		return append(text, specialNumbers[n.sign()]...)
	}
	if n.sign() == signNegative {
		text = append(text, '-')
	}
	weight := n.weight()
	if weight < 0 {
		text = append(text, '0')
	} else {
		text = appendPadded(text, uint64(n.group(0)), 1)
	}
	for i := 1; i <= weight; i++ {
		text = appendGroup(text, n.group(i))
	}
	if n.shown() == 0 {
		return text
	}
	text = append(text, '.')
	end := len(text) + n.shown()
	for i := weight + 1; len(text) < end; i++ {
		text = appendGroup(text, n.group(i))
	}
	return text[:end]
}

func appendGroup(text []byte, group uint16) []byte {
	return append(text, '0'+byte(group/1000%10), '0'+byte(group/100%10), '0'+byte(group/10%10), '0'+byte(group%10))
}

func appendNumericHeader(out []byte, groups, weight int, sign uint16, shown int) []byte {
	return be.AppendUint64(out, uint64(groups)<<48|uint64(uint16(weight))<<32|uint64(sign)<<16|uint64(shown))
}

// appendDecimal appends the wire form of value / 10^scale.
func appendDecimal(out []byte, value decimal128.Num, scale int) []byte {
	var groups [12]uint16 // least significant first
	count, rest := 0, magnitude(value)
	if partial := scale % groupDigits; partial > 0 {
		var digits uint64
		rest, digits = rest.divide(powersOfTen[partial])
		groups[0], count = uint16(digits*powersOfTen[groupDigits-partial]), 1
	}
	for ; rest.high != 0; count++ {
		var group uint64
		rest, group = rest.divide(groupBase)
		groups[count] = uint16(group)
	}
	for low := rest.low; low != 0; low /= groupBase {
		groups[count] = uint16(low % groupBase)
		count++
	}
	sign := uint16(signPositive)
	if value.HighBits() < 0 {
		sign = signNegative
	}
	out = appendNumericHeader(out, count, count-1-(scale+groupDigits-1)/groupDigits, sign, scale)
	for count > 0 {
		count--
		out = be.AppendUint16(out, groups[count])
	}
	return out
}

type uint128 struct{ high, low uint64 }

func magnitude(value decimal128.Num) uint128 {
	if value.HighBits() < 0 {
		value = value.Negate()
	}
	return uint128{uint64(value.HighBits()), value.LowBits()}
}

func (u uint128) less(other uint128) bool {
	return u.high < other.high || u.high == other.high && u.low < other.low
}

func (u uint128) multiplyAdd(factor, term uint64) (result uint128, fits bool) {
	carried, low := bits.Mul64(u.low, factor)
	lost, high := bits.Mul64(u.high, factor)
	low, carry := bits.Add64(low, term, 0)
	high, carry = bits.Add64(high, carried, carry)
	return uint128{high, low}, lost|carry == 0
}

func (u uint128) divide(divisor uint64) (quotient uint128, remainder uint64) {
	if u.high == 0 {
		return uint128{0, u.low / divisor}, u.low % divisor
	}
	low, remainder := bits.Div64(u.high%divisor, u.low, divisor)
	return uint128{u.high / divisor, low}, remainder
}
