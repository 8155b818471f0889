package file_test

import (
	"bytes"
	stdcsv "encoding/csv"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/stsql/stsql/sources"
)

// requireSameWhenCut reads with one reader, and again in small splits from a small sample.
func requireSameWhenCut(t tester, s setup, splitBytes, sampleBytes int64) (result, error) {
	whole, wholeErr := readAll(s.open(t))
	s.splitBytes, s.sampleBytes = splitBytes, sampleBytes
	cut, cutErr := readAll(s.open(t))
	if wholeErr != nil {
		require.EqualError(t, cutErr, wholeErr.Error())
		return whole, wholeErr
	}
	require.NoError(t, cutErr)
	require.Equal(t, whole.columns(), cut.columns())
	require.Equal(t, whole.rows, cut.rows)
	require.Equal(t, whole.origins, cut.origins)
	return whole, nil
}

func joined(parts []string, most int) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 0, most), func(drawn []string) string { return strings.Join(drawn, "") })
}

// csvText draws rows of two fields, which now and then are malformed.
func csvText(stray string, lineEnds ...string) *rapid.Generator[string] {
	long := strings.Repeat("x", 70)
	bare := joined([]string{"a", " ", "é", stray, `\`, long}, 3)
	quoted := rapid.Map(joined(append([]string{"a", ",", `""`, `\\`, long}, lineEnds...), 4), func(text string) string { return `"` + text + `"` })
	field := rapid.OneOf(bare, quoted)
	return rapid.Custom(func(t *rapid.T) string {
		text := "p,q\n"
		for range rapid.IntRange(0, 12).Draw(t, "rows") {
			text += field.Draw(t, "p") + "," + field.Draw(t, "q") + joined(lineEnds, 1).Draw(t, "blank") + lineEnds[0]
			if rapid.IntRange(0, 40).Draw(t, "fault") == 20 {
				text += joined([]string{`"`, ",", `\"`, "a", "\xff"}, 3).Draw(t, "junk")
			}
		}
		return strings.TrimSuffix(text, joined(lineEnds, 1).Draw(t, "cut"))
	})
}

func TestAnySplitOfCSVReadsAsOneReaderDoes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.csv")
	rapid.Check(t, func(t *rapid.T) {
		lineEnds := rapid.Permutation([]string{"\n", "\r\n", "\r"}).Draw(t, "line ends")
		write(t, path, csvText(`a"`, lineEnds...).Draw(t, "text"))
		with := rapid.SampledFrom([]string{"", `escape=\`, "quote=", "header=false", "max_record_size=150"}).Draw(t, "with")
		_, _ = requireSameWhenCut(t, setup{path: path, with: with, columns: "p VARCHAR, q VARCHAR"}, rapid.Int64Range(1, 200).Draw(t, "split"), 0)
	})
}

func TestCSVReadsAsTheStandardLibraryDoes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.csv")
	rapid.Check(t, func(t *rapid.T) {
		// The library knows no lone CR, changes a quoted CRLF, and refuses a stray quote.
		text := strings.ToValidUTF8(csvText("b", "\n").Draw(t, "text"), "")
		reference := stdcsv.NewReader(strings.NewReader(text))
		want, wantErr := reference.ReadAll()
		got, err := requireSameWhenCut(t, setup{path: write(t, path, text), columns: "p VARCHAR, q VARCHAR"}, 16, 0)
		switch fault, _ := errors.AsType[*stdcsv.ParseError](wantErr); {
		case errors.Is(wantErr, stdcsv.ErrBareQuote):
		case fault != nil:
			require.ErrorContains(t, err, fmt.Sprintf("a.csv line %d:", fault.StartLine))
		default:
			require.NoError(t, err)
			require.Equal(t, want[1:], plainTexts(t, got.rows))
		}
	})
}

// plainTexts decodes JSON strings, and gives "" for NULL.
func plainTexts(t require.TestingT, rows [][]string) [][]string {
	texts := make([][]string, len(rows))
	for i, row := range rows {
		texts[i] = make([]string, len(row))
		for column, value := range row {
			require.NoError(t, stdjson.Unmarshal([]byte(value), &texts[i][column]))
		}
	}
	return texts
}

var (
	numberTexts = []string{
		"0", "-7", "9223372036854775807", "9223372036854775808", "1.5", "-0.50", "12345678901234567.5", "1e3", "1e999",
		"0.1234567890123456789", "1" + strings.Repeat("0", 40),
	}
	otherTexts = []string{
		"", "x", "007", "+1", "1.", "-00.5", "NaN", "true", "t", "2024-01-31", "9999-12-31", "2024-01-31 00:00:00",
		"2024-01-31 08:00:00.123456789", "2024-01-31T08:00:00Z", "08:00:00", "08:00", "08:00:00.1234567", "infinity",
	}
)

func TestEveryPairOfFieldsSettlesAsIfBothWereSampled(t *testing.T) {
	path, texts := filepath.Join(t.TempDir(), "a.csv"), slices.Concat(numberTexts, otherTexts)
	for _, first := range texts {
		for _, second := range texts {
			_, err := requireSameWhenCut(t, setup{path: write(t, path, "v\n"+first+"\n"+second+"\n")}, 1, 3)
			require.NoError(t, err, "%s then %s", first, second)
		}
	}
}

func jsonValue(depth int) *rapid.Generator[string] {
	scalar := rapid.OneOf(rapid.SampledFrom([]string{"null", "true"}), rapid.SampledFrom(numberTexts),
		rapid.Map(rapid.SampledFrom(otherTexts), strconv.Quote))
	if depth == 0 {
		return scalar
	}
	list := rapid.Map(rapid.SliceOfN(jsonValue(depth-1), 0, 2), func(values []string) string { return "[" + strings.Join(values, ", ") + "]" })
	return rapid.OneOf(scalar, list, jsonObject(depth-1))
}

func jsonObject(depth int) *rapid.Generator[string] {
	keys, value := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "A"}), 0, 2, rapid.ID), jsonValue(depth)
	return rapid.Custom(func(t *rapid.T) string {
		members := keys.Draw(t, "keys")
		for i, key := range members {
			members[i] = strconv.Quote(key) + ":" + value.Draw(t, "value")
		}
		return "{" + strings.Join(members, ",") + "}"
	})
}

func TestJSONReadsAlikeHoweverItIsSampledSplitOrLaidOut(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		objects := append(rapid.SliceOfN(jsonObject(2), 0, 5).Draw(t, "objects"), `{"a":null}`)
		s := setup{path: write(t, filepath.Join(folder, "a.jsonl"), strings.Join(objects, "\n"))}
		lines, err := requireSameWhenCut(t, s, rapid.Int64Range(1, 60).Draw(t, "split"), rapid.Int64Range(1, 60).Draw(t, "sample"))
		require.NoError(t, err)

		s.sampleBytes, s.splitBytes = 1, 1
		settled := s.open(t)
		require.NoError(t, settled.(sources.Guesser).Settle(t.Context(), nil))
		again, err := readOnce(settled)
		require.NoError(t, err)
		require.False(t, again.table.Sampled)
		require.Equal(t, lines.columns(), again.columns())

		var pretty bytes.Buffer
		require.NoError(t, stdjson.Indent(&pretty, []byte("["+strings.Join(objects, ",")+"]"), "", "\t"))
		document, err := readAll(setup{path: write(t, filepath.Join(folder, "a.json"), pretty.String())}.open(t))
		require.NoError(t, err)
		require.Equal(t, lines.rows, document.rows)
	})
}

func FuzzCSV(f *testing.F) {
	for _, seed := range []string{"a,b\r\n1,\"x\r\n\"\"y\"\r2,\n", "a;b\n1.5;2024-01-31\n007;x\"\n", "v\n\n\"\\\"\"\n", "a,b\n\"x\"y,1\n\xff"} {
		f.Add(seed, uint8(3), uint8(len(seed)))
	}
	path := filepath.Join(f.TempDir(), "a.csv")
	f.Fuzz(func(t *testing.T, text string, size, dialect uint8) {
		with := []string{"", `escape=\`, "header=false", "quote= null_value=0"}[dialect%4]
		_, _ = requireSameWhenCut(t, setup{path: write(t, path, text), with: with}, int64(size), int64(size))
	})
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[1,{"b":"\ud83e\udded"}]}` + "\n" + `{"a":-0.5e3}`, `[{"a":null},{"A":{}}]`, `{"a":1,"a":2}`} {
		f.Add(seed, uint8(3))
	}
	path := filepath.Join(f.TempDir(), "a")
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		for _, with := range []string{"format=jsonl", "format=json"} {
			_, _ = requireSameWhenCut(t, setup{path: write(t, path, text), with: with}, int64(size), int64(size))
		}
	})
}
