package textual_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/internal/fixture"
	"github.com/stsql/stsql/internal/testenv"
	"github.com/stsql/stsql/internal/textual"
	"github.com/stsql/stsql/typemap"
)

func TestEdgeValuesRoundTrip(t *testing.T) {
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer mem.AssertSize(t, 0)
	for _, c := range fixture.Columns() {
		values, err := fixture.Array(mem, c.Type, c.Values...)
		require.NoError(t, err)
		assert.Equal(t, c.Values, fixture.ArrayText(c.Type, values), c.Name)
		for row, want := range c.Values {
			asJSON := textual.NewJSONFormatter(c.Type, nil)(values)(nil, row)
			got, _, err := reformat(c.Type, textual.NewJSONParser, nil, string(asJSON))
			require.NoError(t, err)
			if c.Type.Kind == typemap.JSON && want == "null" {
				want = fixture.Null
			}
			assert.Equal(t, want, got, c.Name)
		}
		values.Release()
	}
}

// anySize returns a number of any length, since uniform ones are nearly all long.
func anySize(random *rand.Rand) int64 { return int64(random.Uint64()) >> random.IntN(64) }

func randomArray[T column.Fixed](t typemap.Type, next func() T) arrow.Array {
	b := column.New(memory.DefaultAllocator, t)
	for range 2000 {
		column.Append(b, next())
	}
	return b.Finish()
}

// randomColumns returns arrays under their type's name.
func randomColumns() map[string]arrow.Array {
	random := rand.New(rand.NewPCG(1, 2))
	columns := map[string]arrow.Array{}
	parse := func(name string) typemap.Type { t, _ := typemap.Parse(name); return t }
	for name, next := range map[string]func() int64{
		"BIGINT":         func() int64 { return anySize(random) },
		"TIME":           func() int64 { return random.Int64N(86400e6) },
		"TIME(9)":        func() int64 { return random.Int64N(86400e9) },
		"TIMESTAMP":      func() int64 { return anySize(random) / 2 },
		"TIMESTAMP(9)":   func() int64 { return anySize(random) / 2 },
		"TIMESTAMPTZ":    func() int64 { return anySize(random) / 2 },
		"TIMESTAMPTZ(9)": func() int64 { return anySize(random) },
	} {
		columns[name] = randomArray(parse(name), next)
	}
	for _, name := range []string{"DECIMAL(38,0)", "DECIMAL(38,2)", "DECIMAL(38,20)"} {
		columns[name] = randomArray(parse(name), func() decimal128.Num {
			return decimal128.FromI64(anySize(random)).Mul(decimal128.FromI64(anySize(random)))
		})
	}
	columns["UBIGINT"] = randomArray(parse("UBIGINT"), func() uint64 { return uint64(anySize(random)) })
	columns["DATE"] = randomArray(parse("DATE"), func() int32 { return int32(anySize(random) >> 33) })
	columns["DOUBLE"] = randomArray(parse("DOUBLE"), func() float64 { return float64(anySize(random)) / math.Pow10(random.IntN(30)-4) })
	columns["FLOAT"] = randomArray(parse("FLOAT"), func() float32 { return float32(anySize(random)) / float32(math.Pow10(random.IntN(20))) })
	columns["UUID"] = randomArray(parse("UUID"), func() (id [16]byte) {
		for i := range id {
			id[i] = byte(random.Uint32())
		}
		return id
	})
	columns["INTERVAL"] = randomArray(parse("INTERVAL"), func() arrow.MonthDayNanoInterval {
		return arrow.MonthDayNanoInterval{Months: int32(anySize(random) >> 33), Days: int32(anySize(random) >> 33), Nanoseconds: anySize(random) / 1000 * 1000}
	})
	return columns
}

func TestRandomValuesRoundTrip(t *testing.T) {
	zone, err := time.LoadLocation("Australia/Lord_Howe")
	require.NoError(t, err)
	for name, values := range randomColumns() {
		logical, err := typemap.Parse(name)
		require.NoError(t, err)
		format, parse := textual.NewFormatter(logical, zone)(values), textual.NewParser(logical, nil)
		b := column.New(memory.DefaultAllocator, logical)
		for row := range values.Len() {
			require.NoError(t, parse(b, format(nil, row)))
		}
		assert.True(t, array.Equal(values, b.Finish()), name)
	}
}

func TestFormsAreDuckDBs(t *testing.T) {
	duckdb := testenv.DuckDB(t)
	for name, values := range randomColumns() {
		logical, err := typemap.Parse(name)
		require.NoError(t, err)
		if logical.InNanos() && logical.Kind != typemap.Timestamp || logical.Kind == typemap.TimestampTZ {
			continue
		}
		want := fixture.ArrayText(logical, values)[:300]
		if logical.Kind == typemap.Float {
			// DuckDB now and then prints more digits of a FLOAT than the shortest text has.
			want = []string{"0.0001", "1e-05", "0.1", "-1.0", "16777216.0", "1e+16", "3.4028235e+38"}
			edges, err := fixture.Array(memory.DefaultAllocator, logical, want...)
			require.NoError(t, err)
			want = fixture.ArrayText(logical, edges)
		}
		command := exec.Command(duckdb, "-list", "-noheader")
		command.Stdin = strings.NewReader(fmt.Sprintf("SELECT unnest(['%s'])::%s::VARCHAR;", strings.Join(want, "','"), name))
		printed, err := command.CombinedOutput()
		require.NoError(t, err, "%s", printed)
		assert.Equal(t, want, strings.Split(strings.TrimSpace(string(printed)), "\n"), name)
	}
}

func TestCalendarIsGos(t *testing.T) {
	for days := int32(-719162); days < 3000000; days += 13 {
		text := time.Unix(int64(days)*86400, 0).UTC().Format(time.DateOnly)
		if got, ok := textual.ScanDate([]byte(text)); !ok || got != days {
			t.Fatalf("%s is day %d, not %d", text, days, got)
		}
	}
}

func TestNumbersAgainstBigAndStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	digits := func() string {
		return strconv.FormatUint(random.Uint64()>>random.IntN(65), 10) + "000"[random.IntN(4):]
	}
	for range 20000 {
		text := []string{"", "-"}[random.IntN(2)] + digits() + []string{"", "." + digits(), ".0" + digits(), "e-3", ".5e7"}[random.IntN(5)]
		precision := 1 + random.IntN(45)
		scale := random.IntN(precision + 1)
		exact, _ := new(big.Rat).SetString(text)
		want := exact.FloatString(scale)
		rounded, _ := new(big.Rat).SetString(want)
		whole, _, _ := strings.Cut(strings.TrimLeft(want, "-0"), ".")
		got, _, err := reformat(typemap.DecimalOf(precision, scale), textual.NewParser, nil, text)
		require.Equal(t, rounded.Cmp(exact) == 0 && len(whole) <= precision-scale, err == nil, "%s as (%d,%d)", text, precision, scale)
		if err == nil {
			require.Equal(t, want, got)
		}

		for kind, bits := range map[typemap.Kind]int{typemap.Float: 32, typemap.Double: 64} {
			got, _, err := reformat(typemap.Of(kind), textual.NewParser, nil, text)
			require.NoError(t, err)
			nearest, _ := strconv.ParseFloat(text, bits)
			parsed, _ := strconv.ParseFloat(got, bits)
			require.Equal(t, nearest, parsed, text)
		}
	}
}

func TestAppendJSONString(t *testing.T) {
	var text []byte
	for c := range rune(300) {
		text = append(text, string(c)...)
	}
	var decoded string
	require.NoError(t, json.Unmarshal(textual.AppendJSONString(nil, text), &decoded))
	assert.Equal(t, string(text), decoded)
}

func TestScalarsDoNotAllocate(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	for _, c := range fixture.Columns() {
		// These borrow from pools, which the race detector empties at random.
		if kind := c.Type.Kind; kind == typemap.Null || kind == typemap.Bytes || kind >= typemap.JSON {
			continue
		}
		values, err := fixture.Array(memory.DefaultAllocator, c.Type, c.Values[0])
		require.NoError(t, err)
		format, parse := textual.NewFormatter(c.Type, zone)(values), textual.NewParser(c.Type, zone)
		b, text := column.New(memory.DefaultAllocator, c.Type), make([]byte, 0, 100)
		assert.Zero(t, testing.AllocsPerRun(100, func() { err = parse(b, format(text, 0)) }), c.Name)
		assert.NoError(t, err)
	}
}

func BenchmarkText(b *testing.B) {
	for _, c := range [][2]string{
		{"BIGINT", "1234567"}, {"DECIMAL(15,2)", "21168.23"}, {"DOUBLE", "21168.23"}, {"DATE", "1996-03-13"},
		{"TIMESTAMP", "1996-03-13 08:00:00.5"}, {"VARCHAR", "furiously regular deposits"},
	} {
		logical, err := typemap.Parse(c[0])
		require.NoError(b, err)
		b.Run("parse "+c[0], func(b *testing.B) {
			parse, builder, text := textual.NewParser(logical, nil), column.New(memory.DefaultAllocator, logical), []byte(c[1])
			for b.Loop() {
				if parse(builder, text) != nil || builder.Len() == 8192 {
					builder.Release()
				}
			}
		})
		b.Run("format "+c[0], func(b *testing.B) {
			values, err := fixture.Array(memory.DefaultAllocator, logical, c[1])
			require.NoError(b, err)
			format, text := textual.NewFormatter(logical, nil)(values), make([]byte, 0, 100)
			for b.Loop() {
				format(text, 0)
			}
		})
	}
}
