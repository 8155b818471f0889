package convert_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/internal/fixture"
	"github.com/stsql/stsql/typemap"
	"github.com/stsql/stsql/typemap/convert"
)

func power(base, exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(int64(base)), big.NewInt(int64(exponent)), nil)
}

func rational(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

func isFloat(t typemap.Type) bool { return t.Kind == typemap.Float || t.Kind == typemap.Double }

// unitRange returns the least and the greatest value of an exact type, times 10^scale.
func unitRange(t typemap.Type) (least, most *big.Int) {
	bits := 8 * column.Width(t.Kind)
	switch {
	case !t.Kind.IsInteger():
		most = power(10, t.Precision)
		least = new(big.Int).Sub(big.NewInt(1), most)
	case t.Kind >= typemap.Uint8:
		least, most = new(big.Int), power(2, bits)
	default:
		most = power(2, bits-1)
		least = new(big.Int).Neg(most)
	}
	return least, most.Sub(most, big.NewInt(1))
}

func randomType(random *rand.Rand) typemap.Type {
	if random.IntN(2) == 0 {
		return typemap.Of(typemap.Int8 + typemap.Kind(random.IntN(10)))
	}
	precision := 1 + random.IntN(45)
	return typemap.DecimalOf(precision, random.IntN(precision+1)*random.IntN(2))
}

// randomValue favours the limits, powers of two and short numbers.
func randomValue(random *rand.Rand, t typemap.Type) string {
	if isFloat(t) {
		return strconv.FormatFloat(float64(int64(random.Uint64())>>random.IntN(64))*math.Pow10(random.IntN(12)-8), 'e', random.IntN(17), 64)
	}
	least, most := unitRange(t)
	units := big.NewInt(int64(random.Uint64()) >> random.IntN(64))
	switch random.IntN(4) {
	case 0:
		units.Mul(units, power(10, random.IntN(t.Scale+2)))
	case 1:
		units.Mul(power(2, random.IntN(70)), power(10, t.Scale))
	}
	if units.Cmp(least) < 0 {
		units = least
	} else if units.Cmp(most) > 0 {
		units = most
	}
	return new(big.Rat).SetFrac(units, power(10, t.Scale)).FloatString(t.Scale)
}

// oracle returns the number that the result must print as, or nil if the value must be refused.
func oracle(from, to typemap.Type, text string) *big.Rat {
	value := rational(text)
	if !isFloat(to) {
		least, most := unitRange(to)
		units := new(big.Rat).Mul(value, new(big.Rat).SetInt(power(10, to.Scale)))
		if !units.IsInt() || units.Num().Cmp(least) < 0 || units.Num().Cmp(most) > 0 {
			return nil
		}
		return value
	}
	held := value
	if isFloat(from) {
		held = new(big.Rat).SetFloat64(nearest(value, from))
	}
	for _, meaning := range []*big.Rat{held, value} {
		float := nearest(meaning, to)
		if math.IsInf(float, 0) {
			return nil
		}
		shortest := rational(strconv.FormatFloat(float, 'e', -1, 8*column.Width(to.Kind)))
		if new(big.Rat).SetFloat64(float).Cmp(meaning) == 0 || shortest.Cmp(value) == 0 {
			return shortest
		}
	}
	return nil
}

func nearest(value *big.Rat, t typemap.Type) float64 {
	if t.Kind == typemap.Float {
		single, _ := value.Float32()
		return float64(single)
	}
	double, _ := value.Float64()
	return double
}

func TestNumbersAgainstBig(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		from, to := randomType(random), randomType(random)
		converter, err := convert.New(typemap.Column{Type: from}, typemap.Column{Type: to}, nil)
		require.NoError(t, err)
		for range 8 {
			values, err := fixture.Array(memory.DefaultAllocator, from, randomValue(random, from))
			require.NoError(t, err)
			text := fixture.ArrayText(from, values)[0]
			got, err := apply(t, converter, from, to, text)
			want := oracle(from, to, text)
			require.Equal(t, want != nil, err == nil, "%s %s to %s: %v %v", from, text, to, got, err)
			if want != nil {
				require.Zero(t, want.Cmp(rational(got[0])), "%s %s to %s gave %s", from, text, to, got)
			}
		}
	}
}

func BenchmarkApply(b *testing.B) {
	for _, c := range [][3]string{
		{"BIGINT", "INTEGER", "123456"}, {"BIGINT", "DECIMAL(15,2)", "17"}, {"DECIMAL(18,3)", "DECIMAL(15,2)", "21168.230"},
		{"VARCHAR", "VARCHAR(44)", "regular deposits"}, {"TIMESTAMP", "TIMESTAMP(3)", "2024-01-31"}, {"DOUBLE", "DECIMAL(15,2)", "21168.23"},
	} {
		b.Run(c[0]+" to "+c[1], func(b *testing.B) {
			const rows = 8192
			from := declare(b, "v", c[0])
			converter, err := convert.New(from, declare(b, "v", c[1]), nil)
			require.NoError(b, err)
			values, err := fixture.Array(memory.DefaultAllocator, from.Type, slices.Repeat(c[2:], rows)...)
			require.NoError(b, err)
			for b.Loop() {
				converted, err := converter.Apply(memory.DefaultAllocator, values)
				require.NoError(b, err)
				converted.Release()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/value")
		})
	}
}
