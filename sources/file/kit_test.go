package file_test

import (
	"bytes"
	"context"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/format"
	"github.com/stsql/stsql/internal/format/csv"
	"github.com/stsql/stsql/internal/format/json"
	"github.com/stsql/stsql/internal/format/parquet"
	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/sources"
	"github.com/stsql/stsql/sources/file"
	"github.com/stsql/stsql/sources/sourcetest"
	"github.com/stsql/stsql/typemap"
)

func encode(t testing.TB, name format.Name, schema typemap.Schema, batches []arrow.RecordBatch) string {
	var data []byte
	switch name {
	case format.CSV:
		encoder := csv.NewEncoder(schema, nil, csv.Default())
		data = encoder.AppendHeader(data)
		for _, batch := range batches {
			data = encoder.AppendRows(data, batch)
		}
	case format.Parquet:
		var file bytes.Buffer
		writer, err := parquet.NewWriter(&file, schema, format.None)
		require.NoError(t, err)
		for _, batch := range batches {
			require.NoError(t, writer.Write(batch))
		}
		require.NoError(t, writer.Close())
		data = file.Bytes()
	default:
		encoder := json.NewEncoder(schema, nil)
		for _, batch := range batches {
			data = encoder.AppendRows(data, batch)
		}
	}
	return string(data)
}

func harness(name format.Name) sourcetest.Harness {
	connector, _ := sources.Lookup("file")
	open := connector.Open
	connector.Open = func(ctx context.Context, spec sources.Spec) (sources.Source, error) {
		source, err := open(ctx, spec)
		if err == nil {
			file.Shrink(source, 256<<10, 0)
		}
		return source, err
	}
	extension := format.Extension(name, format.None)
	return sourcetest.Harness{
		Connector: connector,
		Untyped:   name != format.Parquet,
		LacksValue: func(t typemap.Type, value string) bool {
			// In a JSON file, null is NULL.
			return (name == format.JSON || name == format.JSONLines) && t.Kind == typemap.JSON && value == "null"
		},
		Store: func(t testing.TB, schema typemap.Schema, batches []arrow.RecordBatch) options.Config {
			folder, half := t.TempDir(), len(batches)/2
			write(t, filepath.Join(folder, "1"+extension), encode(t, name, schema, batches[:half]))
			write(t, filepath.Join(folder, "2"+extension), encode(t, name, schema, batches[half:]))
			return setup{path: folder, with: "format=" + string(name)}.config()
		},
		Grow: func(t testing.TB, cfg options.Config, schema typemap.Schema, batches []arrow.RecordBatch) {
			write(t, filepath.Join(format.Path.Get(cfg), "3"+extension), encode(t, name, schema, batches))
		},
	}
}

func TestKit(t *testing.T) {
	for _, name := range []format.Name{format.CSV, format.JSONLines, format.JSON, format.Parquet} {
		t.Run(string(name), func(t *testing.T) { sourcetest.Run(t, harness(name)) })
	}
}
