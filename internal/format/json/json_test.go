package json

import (
	stdjson "encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/column"
	"github.com/stsql/stsql/typemap"
)

// FuzzParser holds the parser against the standard library, which differs only in taking more.
func FuzzParser(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.5e+3,true,false,null,{}],"b":"long enough to scan\n\u00e9"}`, `"\ud83e\udded\/"`, `"\ud800"`,
		`[1,]`, `{"a":1,"a":2}`, `01`, `1.`, `"\u12g4"`, "\"\t\"", `{"a" 1}`, `[1 2]`, `nul`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var p parser
		if err := p.parse(data); err != nil {
			stricter := errors.Is(err, errTooDeep) || strings.Contains(err.Error(), "twice") || strings.Contains(err.Error(), "surrogate")
			require.True(t, stricter || !stdjson.Valid(data), "refused: %v", err)
			return
		}
		value := data[:p.at]
		require.True(t, stdjson.Valid(value))
		for i, each := range p.tokens {
			if each.kind == text && utf8.Valid(p.raw(i)) {
				var want string
				require.NoError(t, stdjson.Unmarshal(p.raw(i), &want))
				require.Equal(t, want, string(p.text(i)))
			}
		}
		if p.tokens[0].kind == object && len(value) < 500 {
			for size := range value {
				require.ErrorIs(t, p.parse(value[:size]), errIncomplete, "a buffer may end anywhere")
			}
		}
	})
}

func TestEncoder(t *testing.T) {
	schema := typemap.Schema{Columns: []typemap.Column{{Name: `"n"`, Type: typemap.Of(typemap.Int64)}, {Name: "s", Type: typemap.Of(typemap.String)}}}
	encoder, rows := NewEncoder(schema, nil), column.NewBatch(memory.DefaultAllocator, schema)
	for n, want := range []string{`{"\"n\"":0,"s":null}`, `{"\"n\"":1,"s":null}`} {
		column.Append(rows.Columns[0], int64(n))
		rows.Columns[1].AppendNull()
		batch := rows.Finish(1)
		assert.Equal(t, want+"\n", string(encoder.AppendRows(nil, batch)))
		assert.Equal(t, want, string(encoder.AppendRow(nil, batch, 0)))
		batch.Release()
	}
}
