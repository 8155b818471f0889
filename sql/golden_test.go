package sql_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/sql"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// separator stands between a case's script and its expected output.
const separator = "\n----\n"

var testVariables = map[string]string{
	"n": "42", "neg": "-5", "zip": "007", "price": "1.50", "empty": "", "year": "2024",
	"long": "0.12345678901234567890123456789012345678", "nested": "${n}", "nul": "a\x00b",
	"tricky": `x'; DROP "v" \ $$ -- `, "PG_PASSWORD": "hunter2",
}

func lookup(name string) (string, bool) {
	value, ok := testVariables[name]
	return value, ok
}

func archives(t testing.TB) map[string]*txtar.Archive {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	all := map[string]*txtar.Archive{}
	for _, path := range paths {
		all[path], err = txtar.ParseFile(path)
		require.NoError(t, err)
	}
	return all
}

func scriptOf(file txtar.File) string {
	script, _, _ := strings.Cut(string(file.Data), separator)
	return strings.TrimSuffix(script, "\n")
}

func TestGolden(t *testing.T) {
	for path, archive := range archives(t) {
		for i, file := range archive.Files {
			got := scriptOf(file) + separator + describe(sql.Parse("job.sql", scriptOf(file), lookup))
			archive.Files[i].Data = []byte(got)
			t.Run(filepath.Base(path)+"/"+file.Name, func(t *testing.T) {
				require.NotContains(t, strings.TrimPrefix(got, scriptOf(file)), "hunter")
				if !*update {
					require.Equal(t, string(file.Data), got)
				}
			})
		}
		if *update {
			require.NoError(t, os.WriteFile(path, txtar.Format(archive), 0o644))
		}
	}
}

func describe(statements []sql.Statement, err error) string {
	var out strings.Builder
	for _, statement := range statements {
		fmt.Fprintf(&out, "%d:%d %s\n", statement.Pos().Line, statement.Pos().Column, dump(reflect.ValueOf(statement)))
	}
	if err != nil {
		fmt.Fprintln(&out, err)
	}
	return out.String() + "\n"
}

// dump prints the exported fields that are set, other than a statement's Text.
func dump(v reflect.Value) string {
	switch x := v.Interface().(type) {
	case sql.Query:
		return "«" + x.Text + "»"
	case sql.Position:
		return fmt.Sprintf("%d:%d", x.Line, x.Column)
	case options.Value:
		return x.SQL()
	}
	var parts []string
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return dump(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, dump(v.Index(i)))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && !value.IsZero() && field.Name != "Text" {
				parts = append(parts, field.Name+"="+dump(value))
			}
		}
		return v.Type().Name() + "{" + strings.Join(parts, " ") + "}"
	}
	return fmt.Sprint(v.Interface())
}
