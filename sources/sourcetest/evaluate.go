package sourcetest

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/stsql/stsql/internal/fixture"
	"github.com/stsql/stsql/internal/textual"
	"github.com/stsql/stsql/sources"
	"github.com/stsql/stsql/typemap"
)

// passes is the plain evaluator that a source's filters are held against.
func passes(schema typemap.Schema, row []string, filters []sources.Filter) bool {
	return !slices.ContainsFunc(filters, func(f sources.Filter) bool {
		return !holds(schema.Columns[f.Column].Type, row[f.Column], f)
	})
}

func holds(t typemap.Type, value string, f sources.Filter) bool {
	if value == fixture.Null || len(f.Values) == 0 {
		return f.Operator == sources.IsNull && value == fixture.Null || f.Operator == sources.IsNotNull && value != fixture.Null
	}
	switch order := compare(t, value, f.Values[0]); f.Operator {
	case sources.NotEqual:
		return order != 0
	case sources.Less:
		return order < 0
	case sources.LessOrEqual:
		return order <= 0
	case sources.Greater:
		return order > 0
	case sources.GreaterOrEqual:
		return order >= 0
	default:
		return slices.ContainsFunc(f.Values, func(other string) bool { return compare(t, value, other) == 0 })
	}
}

func isComparable(t typemap.Type) bool {
	return !t.Numeric && !t.Kind.IsNested() && t.Kind != typemap.JSON && t.Kind != typemap.Interval
}

// nonFinite ranks as DuckDB does, where NaN equals itself and is above everything else.
var nonFinite = map[string]int{"-Infinity": -1, "Infinity": 1, "NaN": 2}

func compare(t typemap.Type, a, b string) int {
	switch {
	case t.Kind.IsNumber():
		x, xFinite := new(big.Rat).SetString(a)
		y, yFinite := new(big.Rat).SetString(b)
		if !xFinite || !yFinite {
			return cmp.Compare(nonFinite[a], nonFinite[b])
		}
		return x.Cmp(y)
	case t.Kind == typemap.Date || t.Kind == typemap.Timestamp || t.Kind == typemap.TimestampTZ:
		x, _ := textual.ScanTimestamp([]byte(a))
		y, _ := textual.ScanTimestamp([]byte(b))
		return cmp.Or(cmp.Compare(x.Infinite, y.Infinite), cmp.Compare(x.Days, y.Days), cmp.Compare(x.Nanos, y.Nanos))
	default:
		// Booleans, times, bytes and UUIDs sort as their text does.
		return strings.Compare(a, b)
	}
}
