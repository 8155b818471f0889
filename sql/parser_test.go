package sql_test

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/sql"
)

func parseOne[S sql.Statement](t require.TestingT, script string, variables func(string) (string, bool)) S {
	statements, err := sql.Parse("job.sql", script, variables)
	require.NoError(t, err)
	require.Len(t, statements, 1)
	return statements[0].(S)
}

func errorsOf(t *testing.T, err error) []*sql.Error {
	var joined interface{ Unwrap() []error }
	require.ErrorAs(t, err, &joined)
	var all []*sql.Error
	for _, each := range joined.Unwrap() {
		one, ok := errors.AsType[*sql.Error](each)
		require.True(t, ok)
		all = append(all, one)
	}
	return all
}

func TestEncodingsAndLineEnds(t *testing.T) {
	for script, want := range map[string]string{
		"\uFEFFSHOW x":                 "f:1:6: expected SOURCES",
		"SELECT 1;\r\nSHOW x;\r\n":     "f:2:6: expected SOURCES",
		"SELECT 1; -- a\rSHOW x":       "f:2:6: expected SOURCES",
		"SHOW\u00a0x\r\n":              "\n  SHOW\u00a0x\n       ^",
		"SHOW \x1b[2J":                 "SHOW \uFFFD[2J",
		"\xff\xfeS\x00E\x00":           "f:1:1: the script is in UTF-16",
		"\x00S\x00E":                   "f:1:1: the script is in UTF-16",
		"SELECT 1;\nSELECT 'caf\xe9'":  "f:2:12: the script is not valid UTF-8",
		"SELECT '\uFFFD', 'a\x00', 22": "f:1:15: the script holds a NUL byte",
	} {
		_, err := sql.Parse("f", script, nil)
		require.ErrorContains(t, err, want, "%q", script)
	}
}

func TestTextIsAsWritten(t *testing.T) {
	const source, view = "create source s /* x */ with (a = '${n}')", "CREATE VIEW v AS SELECT ${n}"
	require.Equal(t, source, parseOne[*sql.Create](t, "-- a\n"+source+" -- b\n;", lookup).Text)
	require.Equal(t, view, parseOne[*sql.CreateView](t, view+" ;", lookup).Text)
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string {
		return "SET a = " + strings.Repeat("[", depth) + strings.Repeat("]", depth)
	}
	require.Equal(t, nested(options.MaxDepth), "SET a = "+parseOne[*sql.Set](t, nested(options.MaxDepth), nil).Value.SQL())
	parseOne[*sql.Select](t, "SELECT 1"+strings.Repeat(" ", sql.MaxScriptSize-len("SELECT 1")), nil)

	big := strings.Repeat("x", 1<<20)
	for _, c := range []struct{ script, want string }{
		{nested(options.MaxDepth + 1), "1:73: the value is nested more than 64 deep"},
		{nested(1 << 18), "1:73: the value is nested more than 64 deep"},
		{strings.Repeat(" ", sql.MaxScriptSize+1), "1:1: the script is larger than 16 MiB"},
		{"SELECT '" + strings.Repeat("${big}", 1000) + "'", "add up to more than 16 MiB"},
	} {
		_, err := sql.Parse("", c.script, func(string) (string, bool) { return big, true })
		require.ErrorContains(t, err, c.want)
		require.Less(t, len(err.Error()), 500)
	}
}

func TestErrorsAreCapped(t *testing.T) {
	_, err := sql.Parse("", strings.Repeat("x;\n", 1000), nil)
	all := errorsOf(t, err)
	require.Len(t, all, 101)
	require.Contains(t, all[100].Message, "too many errors")
}

func TestPositionsOnALongLine(t *testing.T) {
	const statement = "SELECT 'é世';"
	statements, err := sql.Parse("f", "\n"+strings.Repeat(statement, 500), nil)
	require.NoError(t, err)
	require.Len(t, statements, 500)
	for i, s := range statements {
		require.Equal(t, sql.Position{File: "f", Line: 2, Column: 1 + i*utf8.RuneCountInString(statement)}, s.Pos())
	}
}

func FuzzParse(f *testing.F) {
	for _, archive := range archives(f) {
		for _, file := range archive.Files {
			f.Add(scriptOf(file))
		}
	}
	f.Fuzz(func(t *testing.T, script string) {
		statements, err := sql.Parse("f", script, lookup)
		if err != nil {
			for _, e := range errorsOf(t, err) {
				require.Positive(t, e.Line)
				require.Positive(t, e.Column)
				require.LessOrEqual(t, strings.Count(e.Error(), "\n"), 2)
			}
		}
		for _, statement := range statements {
			switch s := statement.(type) {
			case *sql.Select:
				checkQuery(t, s.Query)
			case *sql.Insert:
				checkQuery(t, s.Query)
			case *sql.Create:
				require.Len(t, parseOne[*sql.Create](t, s.Text, lookup).Options, len(s.Options))
			}
		}
	})
}

// checkQuery holds that a query's text can be put inside other SQL, and mapped back.
func checkQuery(t *testing.T, q sql.Query) {
	if !strings.Contains(q.Text, "${") {
		parseOne[*sql.Select](t, "FROM ("+q.Text+")", nil)
	}
	for _, name := range q.Names() {
		require.GreaterOrEqual(t, q.ErrorAt(name.Start, "").Line, q.Pos().Line)
	}
}

// BenchmarkParse has the shapes that could take more than linear time.
func BenchmarkParse(b *testing.B) {
	for _, shape := range []struct{ name, start, repeated string }{
		{"statements", "", "SELECT 1;"},
		{"values", "INSERT INTO t VALUES ", "(1, 'a', ${n}), "},
		{"errors", "", "x;"},
		{"parentheses", "INSERT OVERWRITE t WHERE a ", "("},
		{"variables", "SELECT ", "${"},
		{"comments", "SELECT ", "/*"},
		{"secrets", "x ", "password = a, "},
		{"urls", "x ", "a://b:c@"},
	} {
		for name, size := range map[string]int{"1MiB": 1 << 20, "4MiB": 4 << 20} {
			script := shape.start + strings.Repeat(shape.repeated, size/len(shape.repeated))
			b.Run(shape.name+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(len(script)))
				for b.Loop() {
					if statements, err := sql.Parse("", script, lookup); err == nil && statements == nil {
						b.Fatal("neither statements nor errors")
					}
				}
			})
		}
	}
}
