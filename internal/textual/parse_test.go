package textual_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/internal/fixture"
	"github.com/stsql/stsql/internal/textual"
	"github.com/stsql/stsql/typemap"
)

// reformat parses text, and returns it as text and as JSON.
func reformat(t typemap.Type, parser func(typemap.Type, *time.Location) textual.Parser, zone *time.Location, text string) (plain, asJSON string, err error) {
	b := column.New(memory.DefaultAllocator, t)
	defer b.Release()
	if err := parser(t, zone)(b, []byte(text)); err != nil {
		return "", "", err
	}
	values := b.Finish()
	defer values.Release()
	if plain = fixture.Null; !textual.IsNull(values, 0) {
		plain = string(textual.NewFormatter(t, zone)(values)(nil, 0))
	}
	return plain, string(textual.NewJSONFormatter(t, zone)(values)(nil, 0)), nil
}

func parseCases(t testing.TB) [][]string {
	text, err := os.ReadFile("testdata/parse.txt")
	require.NoError(t, err)
	var cases [][]string
	for line := range strings.Lines(string(text)) {
		if line != "\n" && line[0] != '#' {
			cases = append(cases, append(strings.Split(strings.TrimSuffix(line, "\n"), " | "), "UTC"))
		}
	}
	return cases
}

func TestParse(t *testing.T) {
	for _, c := range parseCases(t) {
		t.Run(c[0]+" "+c[1], func(t *testing.T) {
			logical, err := typemap.Parse(c[0])
			require.NoError(t, err)
			zone, err := time.LoadLocation(c[3])
			require.NoError(t, err)
			got, _, err := reformat(logical, textual.NewParser, zone, c[1])
			reason, fails := strings.CutPrefix(c[2], "! ")
			if !fails {
				require.NoError(t, err)
				assert.Equal(t, c[2], got)
				return
			}
			var refusal *typemap.ValueError
			require.ErrorAs(t, err, &refusal, "got %q", got)
			assert.Contains(t, refusal.Reason, reason)
			assert.Contains(t, c[1], refusal.Value)
			assert.NotEmpty(t, refusal.Fix)
		})
	}
}

func TestInvalidUTF8IsRefused(t *testing.T) {
	text := typemap.Of(typemap.String)
	for _, logical := range []typemap.Type{text, typemap.Of(typemap.JSON), typemap.ArrayOf(text)} {
		_, _, err := reformat(logical, textual.NewParser, nil, "[\"\xff\"]")
		assert.ErrorContains(t, err, "not valid UTF-8", logical)
	}
}

func TestVeryLongFloat(t *testing.T) {
	zeros := strings.Repeat("0", 200000)
	for text, want := range map[string]string{"-15" + zeros + "e-200001": "-1.5", "0." + zeros + "15e200001": "1.5", "-0." + zeros: "-0.0"} {
		got, _, err := reformat(typemap.Of(typemap.Double), textual.NewParser, nil, text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestNotNullField(t *testing.T) {
	row := typemap.RowOf(typemap.Column{Name: "a", Type: typemap.Of(typemap.Int32), NotNull: true})
	for _, text := range []string{`{}`, `{"a":null}`} {
		_, _, err := reformat(row, textual.NewParser, nil, text)
		assert.ErrorContains(t, err, "is in a, which is NOT NULL")
	}
}

func TestJSONStaysOnOneLine(t *testing.T) {
	_, asJSON, err := reformat(typemap.Of(typemap.JSON), textual.NewParser, nil, "{\r\n \"a\":\n\"b\\n\"}")
	require.NoError(t, err)
	assert.Equal(t, `{ "a":"b\n"}`, asJSON)
}

func TestScanners(t *testing.T) {
	number, ok := textual.ScanNumber([]byte("-0012.500e1"))
	require.True(t, ok)
	assert.True(t, number.HasLeadingZeros() && number.HasPoint && number.HasExponent)
	assert.Equal(t, []int{'-', 2, 0}, []int{int(number.Sign), number.Scale(), number.Places()})

	moment, ok := textual.ScanTimestamp([]byte("1970-01-02T00:00:01.50-01"))
	require.True(t, ok)
	assert.Equal(t, textual.Moment{Days: 1, Clock: textual.Clock{Nanos: 1.5e9, Digits: 1}, Offset: -3600, HasTime: true, HasOffset: true}, moment)

	_, isDate := textual.ScanDate([]byte("2024-01-31 00:00:00"))
	_, isBoolean := textual.ScanBoolean([]byte("t"))
	_, isUUID := textual.ScanUUID([]byte("123e4567e89b12d3a456426614174000"))
	assert.False(t, isDate || isBoolean || isUUID, "forms that only a declared type takes")
}

// FuzzParse checks that whatever parses has a text and a JSON form that parse to the same value.
func FuzzParse(f *testing.F) {
	for _, c := range parseCases(f) {
		f.Add(c[0], c[1])
	}
	for _, c := range fixture.Columns() {
		f.Add(c.Type.String(), c.Values[0])
	}
	zone, err := time.LoadLocation("America/St_Johns")
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, typeName, text string) {
		logical, err := typemap.Parse(typeName)
		if err != nil {
			return
		}
		plain, asJSON, err := reformat(logical, textual.NewParser, zone, text)
		if err != nil {
			require.ErrorAs(t, err, new(*typemap.ValueError))
			return
		}
		require.True(t, json.Valid([]byte(asJSON)), asJSON)
		again, _, err := reformat(logical, textual.NewParser, zone, plain)
		require.NoError(t, err)
		require.Equal(t, plain, again)
		if logical.Kind != typemap.JSON {
			again, _, err = reformat(logical, textual.NewJSONParser, zone, asJSON)
			require.NoError(t, err)
			require.Equal(t, plain, again)
		}
	})
}
