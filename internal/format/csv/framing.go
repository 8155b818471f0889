package csv

import "bytes"

// likelyTail is how near to the end of some bytes their last record usually ends.
const likelyTail = 4 << 10

// Whole implements format.Framing. It visits only the quotes, and agrees with the tokenizer on each.
func (d *Dialect) Whole(data []byte) (size, lines int, ok bool) {
	// A CR at the very end may be half of a CRLF.
	searched := len(bytes.TrimSuffix(data, []byte{'\r'}))
	size, ok = d.lastRecordEnd(data, max(0, searched-likelyTail), searched)
	if ok && size == 0 && searched > likelyTail {
		size, ok = d.lastRecordEnd(data, 0, searched)
	}
	return size, countLines(data[:size]), ok
}

// lastRecordEnd returns the position after the last line end outside quotes in data[from:to], or 0.
func (d *Dialect) lastRecordEnd(data []byte, from, to int) (last int, ok bool) {
	for at := 0; at < to; {
		quote := to
		if found := bytes.IndexByte(data[at:to], d.Quote); found >= 0 && d.Quote != 0 {
			quote = at + found
		}
		for i := quote; i > max(at, from); i-- {
			if isLineEnd(data[i-1]) {
				last = i
				break
			}
		}
		at = quote + 1
		if quote == to || quote > 0 && !d.endsField(data[quote-1]) {
			continue
		}
		end, _ := d.closingQuote(data, at)
		if at = end + 1; end < 0 || at == len(data) {
			break
		}
		if !d.endsField(data[at]) {
			return 0, false
		}
	}
	return last, true
}

func (d *Dialect) endsField(c byte) bool { return c == d.Delimiter || isLineEnd(c) }
