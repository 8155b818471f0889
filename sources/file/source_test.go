package file_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/internal/format"
	"github.com/stsql/stsql/sources"
)

func pack(t *testing.T, compression format.Compression, text string) string {
	var packed bytes.Buffer
	w, err := format.Compress(&packed, compression)
	require.NoError(t, err)
	_, err = io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.String()
}

func numbered(rows int) string {
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, "%d,row %d\n", i, i)
	}
	return text.String()
}

func TestCompressedFilesReadWholeOrFail(t *testing.T) {
	for _, compression := range []format.Compression{format.Gzip, format.Zstd} {
		packed := pack(t, compression, "id,s\n"+numbered(20_000)) + pack(t, compression, numbered(20_000))
		path := write(t, filepath.Join(t.TempDir(), "unmarked.csv"), packed)
		r, err := readAll(setup{path: path, splitBytes: 100}.open(t))
		require.NoError(t, err)
		assert.Len(t, r.rows, 40_000)
		assert.Equal(t, 1, r.splits)

		_, err = readAll(setup{path: write(t, path, packed[:len(packed)-3]), sampleBytes: 100}.open(t))
		assert.ErrorContains(t, err, "unmarked.csv: the "+string(compression)+" data ends early")
	}
}

func TestAFileThatChangesIsNeverReadAsAMix(t *testing.T) {
	text := "id,s\n" + numbered(200_000)
	other := strings.ReplaceAll(text, "row", "new")
	for name, change := range map[string]func(path string) error{
		"replaced":  func(path string) error { return os.Rename(write(t, path+".new", other), path) },
		"rewritten": func(path string) error { return os.WriteFile(path, []byte(other), 0o644) },
		"shrunk":    func(path string) error { return os.Truncate(path, int64(strings.Index(text, "199000,"))) },
		"removed":   os.Remove,
	} {
		path := write(t, filepath.Join(t.TempDir(), "a.csv"), text)
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
		source, rows := setup{path: path, sampleBytes: 100}.open(t), int64(0)
		_, err := eachBatch(source, sources.Request{Columns: []int{1}}, func(batch arrow.RecordBatch, _ sources.Locator) {
			if rows == 0 {
				require.NoError(t, change(path))
			}
			_, values := column.Strings(batch.Column(0))
			assert.NotContains(t, string(values), "new", name)
			rows += batch.NumRows()
		})
		if err == nil {
			assert.EqualValues(t, 200_000, rows, name)
		} else {
			assert.ErrorContains(t, err, "was changed, replaced or removed", name)
		}
		_, err = readOnce(source)
		assert.ErrorContains(t, err, "a.csv: the file was changed, replaced or removed", name)
	}
}

func TestStandardInputIsReadTwiceAndLeavesNoFile(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	source := setup{path: "-", stdin: strings.NewReader("id,s\n" + numbered(100)), splitBytes: 100}.open(t)
	for range 2 {
		r, err := readAll(source)
		require.NoError(t, err)
		require.Len(t, r.rows, 100)
		assert.Greater(t, r.splits, 5)
		assert.Equal(t, "standard input line 101", r.origins[99])
	}
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)

	_, err = readAll(setup{path: "-"}.open(t))
	assert.ErrorContains(t, err, "not available")
}

func TestCancellingStopsTheWaitForStandardInput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stdin, producer := io.Pipe()
	go func() {
		_, err := io.WriteString(producer, "id\n1\n")
		assert.NoError(t, err)
		cancel()
	}()
	source := setup{path: "-", stdin: stdin}.open(t)
	_, err := source.Describe(ctx, nil)
	require.ErrorIs(t, err, context.Canceled)
	require.NoError(t, producer.Close())
	_, err = source.Describe(t.Context(), nil)
	assert.Error(t, err, "what is left of the stream must not pass for all of it")
}

func TestSmallFilesShareASplitAndNameThemselves(t *testing.T) {
	folder := t.TempDir()
	for i := range 1000 {
		write(t, filepath.Join(folder, fmt.Sprintf("%04d.jsonl", i+1)), fmt.Sprintf("\n"+`{"s":"x\u0000%d"}`, i+1))
	}
	require.NoError(t, os.Symlink(folder, filepath.Join(folder, "loop")))
	for _, path := range []string{folder, folder + "/**/*.jsonl"} {
		r, err := readAll(setup{path: path, with: "format=jsonl"}.open(t))
		require.NoError(t, err)
		require.Len(t, r.rows, 1000)
		assert.Equal(t, 1, r.splits)
		assert.Equal(t, []string{`"x\u0000700"`}, r.rows[699])
		assert.Equal(t, filepath.Join(folder, "0700.jsonl")+" line 2", r.origins[699])
	}
}

func TestOnlyRequestedColumnsAndRowsAreConverted(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "a.csv"), "a,b\n1,x\n2,y\nz,z\n")
	source := setup{path: path, columns: "a INT, b INT"}.open(t)
	r, err := scan(source, sources.Request{Columns: []int{0}, Limit: 2})
	require.NoError(t, err)
	assert.Equal(t, []string{"1", "2"}, r.lines())

	_, err = scan(source, sources.Request{Columns: []int{0}, Limit: 2, Filters: []sources.Filter{{Operator: sources.IsNull}}})
	assert.ErrorContains(t, err, "line 4")
}

func TestRecordsLargerThanTheBuffer(t *testing.T) {
	long := strings.Repeat("line\n", 200_000)
	for name, text := range map[string]string{
		"a.csv":   "id;s\n1;\"" + long + "\"\n2;\"" + long + "\"\n",
		"a.jsonl": fmt.Sprintf("{\"id\":1,\"s\":%q}\n{\"id\":2,\"s\":%[1]q}", long),
		"a.json":  fmt.Sprintf("[{\"id\":1,\"s\":%q},{\"id\":2,\"s\":%[1]q}]", long),
	} {
		r, err := requireSameWhenCut(t, setup{path: write(t, filepath.Join(t.TempDir(), name), text)}, 1000, 1000)
		require.NoError(t, err)
		assert.True(t, len(r.rows) == 2 && r.rows[1][1] == fmt.Sprintf("%q", long), name)
	}
}

func keys(prefix string, count int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = fmt.Sprintf(`"%s%d":0.5`, prefix, i)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string { return `{"v":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}" }
	for _, each := range []struct{ name, text, want string }{
		{"a.jsonl", nested(64), "v VARCHAR" + strings.Repeat("[]", 64)},
		{"a.jsonl", nested(65), "nests more than 64 deep"},
		{"a.json", nested(1_000_000), "nests more than 64 deep"},
		{"a.jsonl", `{"v":` + keys("a", 600) + "}\n" + `{"v":` + keys("b", 600) + "}", "v JSON"},
		{"a.jsonl", keys("a", 16385), "more than 16384 columns"},
		{"a.jsonl", `{"v":[` + keys("a", 1000) + strings.Repeat(",{}", 5000) + "]}", "once its missing keys are filled in"},
		{"a.csv", strings.Repeat(",", 16383), "column16384 VARCHAR"},
		{"a.csv", strings.Repeat(",", 16384), "more than 16384 fields"},
	} {
		r, err := requireSameWhenCut(t, setup{path: write(t, filepath.Join(t.TempDir(), each.name), each.text)}, 1000, 1000)
		assert.Contains(t, fmt.Sprint(r.columns(), err), each.want)
	}
}
