package json

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	everyByte = 0x0101010101010101
	// The letters that may follow a backslash, and what they stand for.
	escapeLetters = `"\/bfnrt`
	escapedBytes  = "\"\\/\b\f\n\r\t"
	unicodeEscape = len(`\u0000`)
)

// string reads the string whose opening quote is next.
func (p *parser) string() error {
	start, escaped := p.at, false
	p.at++
	for {
		switch p.at = skipPlain(p.data, p.at); {
		case p.at == len(p.data):
			return errIncomplete
		case p.data[p.at] == '"':
			p.at++
			p.add(text, start, escaped)
			return nil
		case p.data[p.at] == '\\':
			_, size, err := readEscape(p.data[p.at:])
			if err != nil {
				return err
			}
			p.at, escaped = p.at+size, true
		default:
			return fmt.Errorf("a string holds the control character %q, which JSON must escape", p.data[p.at])
		}
	}
}

// skipPlain returns the position of the next quote, backslash or control character, or the end.
func skipPlain(data []byte, at int) int {
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		quotes, slashes := word^(everyByte*'"'), word^(everyByte*'\\')
		found := ((quotes-everyByte)&^quotes | (slashes-everyByte)&^slashes | (word-everyByte*' ')&^word) & (everyByte * 0x80)
		if found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(data) && data[at] != '"' && data[at] != '\\' && data[at] >= ' ' {
		at++
	}
	return at
}

// readEscape decodes the escape, or the surrogate pair, at the start of data.
func readEscape(data []byte) (r rune, size int, err error) {
	if len(data) < 2 {
		return 0, 0, errIncomplete
	}
	if i := strings.IndexByte(escapeLetters, data[1]); i >= 0 {
		return rune(escapedBytes[i]), 2, nil
	}
	if r, err = readUnit(data); err != nil || !utf16.IsSurrogate(r) {
		return r, unicodeEscape, err
	}
	low, err := readUnit(data[unicodeEscape:])
	if errors.Is(err, errIncomplete) {
		return 0, 0, err
	}
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
		return 0, 0, fmt.Errorf("a string holds %s, a lone surrogate that stands for no character", data[:unicodeEscape])
	}
	return r, 2 * unicodeEscape, nil
}

var errEscape = errors.New(`a string holds a backslash that starts no JSON escape; write a backslash as \\`)

func readUnit(data []byte) (rune, error) {
	if len(data) > 0 && data[0] != '\\' || len(data) > 1 && data[1] != 'u' {
		return 0, errEscape
	}
	if len(data) < unicodeEscape {
		return 0, errIncomplete
	}
	unit, err := strconv.ParseUint(string(data[2:unicodeEscape]), 16, 16)
	if err != nil {
		return 0, errEscape
	}
	return rune(unit), nil
}

// text returns the string at position i, which is valid until the next call.
func (p *parser) text(i int) []byte {
	t := &p.tokens[i]
	if t.escaped {
		return p.unescape(p.data[t.start+1 : t.end-1])
	}
	return p.data[t.start+1 : t.end-1]
}

func (p *parser) unescape(written []byte) []byte {
	plain := p.unescaped[:0]
	for {
		at := bytes.IndexByte(written, '\\')
		if at < 0 {
			plain = append(plain, written...)
			p.unescaped = plain
			return plain
		}
		r, size, _ := readEscape(written[at:]) // The string was checked when it was parsed.
		plain = utf8.AppendRune(append(plain, written[:at]...), r)
		written = written[at+size:]
	}
}

// keySet is a hash table of the positions of one object's keys. 0 marks a free slot.
type keySet []int32

var keySeed = maphash.MakeSeed()

func (p *parser) refuseRepeatedKeys(self, members int) error {
	size := 2 << bits.Len(uint(members))
	p.keys = slices.Grow(p.keys[:0], size)[:size]
	clear(p.keys)
	for i := self + 1; i < p.after(self); i = p.after(i + 1) {
		key := p.text(i)
		if p.tokens[i].escaped {
			key = bytes.Clone(key)
		}
		slot := int(maphash.Bytes(keySeed, key) & uint64(size-1))
		for ; p.keys[slot] != 0; slot = (slot + 1) & (size - 1) {
			if bytes.Equal(key, p.text(int(p.keys[slot]))) {
				p.at = int(p.tokens[i].start)
				return fmt.Errorf("an object has the key %.80q twice, so one of its values would be lost", key)
			}
		}
		p.keys[slot] = int32(i)
	}
	return nil
}
