package convert

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/internal/textual"
)

func (p pair) fromBoolean() rule {
	onlyFractions := p.to.Precision > 0 && p.to.Precision == p.to.Scale
	return rule{checked: onlyFractions, bind: p.reparse(zeroOrOne, textual.NewParser(p.to, p.zone))}
}

func zeroOrOne(values arrow.Array) textual.Formatter {
	booleans := values.(*array.Boolean)
	return func(dst []byte, row int) []byte {
		if booleans.Value(row) {
			return append(dst, '1')
		}
		return append(dst, '0')
	}
}

func (p pair) toBoolean() rule {
	formatter := textual.NewFormatter(p.from, p.zone)
	zero, one := textual.Number{Whole: []byte("0")}, textual.Number{Whole: []byte("1")}
	return rule{checked: true, bind: func(values arrow.Array) span {
		format := formatter(values)
		var text []byte
		return eachRow(func(b *column.Builder, row int) error {
			text = format(text[:0], row)
			number, ok := textual.ScanNumber(text)
			if !ok || !number.Equal(zero) && !number.Equal(one) {
				return p.refuse(values, row, "is neither 0 nor 1, as BOOLEAN needs", allowWith(p.cast()))
			}
			column.Append(b, number.Equal(one))
			return nil
		})
	}}
}
