package sql_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/sql"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // a flag on the command line still wins
		panic(err)
	}
	os.Exit(m.Run())
}

// hostile makes text out of all that can open or close a token.
var hostile = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"'", `"`, "`", `\`, "$", "$$", "$t$", "--", "/*", "*/", ";", ")", "(", "\n", "\r", " ", "\u00a0", "\u3000",
	"E", "x", "n", "4", "0", "-", ".", "é", "’", "}",
}), 0, 8), func(pieces []string) string { return strings.Join(pieces, "") })

func connect(t *testing.T) duckdb.Connection {
	var db duckdb.Database
	var conn duckdb.Connection
	require.Equal(t, duckdb.StateSuccess, duckdb.Open("", &db))
	t.Cleanup(func() { duckdb.Close(&db) })
	require.Equal(t, duckdb.StateSuccess, duckdb.Connect(db, &conn))
	t.Cleanup(func() { duckdb.Disconnect(&conn) })
	return conn
}

// evaluate returns the name and value of a query's only column, which is text.
func evaluate(t require.TestingT, conn duckdb.Connection, query string) (name, value string, ok bool) {
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.Query(conn, query, &result) != duckdb.StateSuccess {
		return "", duckdb.ResultError(&result), false
	}
	require.EqualValues(t, 1, duckdb.ColumnCount(&result))
	require.Equal(t, duckdb.TypeVarchar, duckdb.ColumnType(&result, 0))
	chunk := duckdb.FetchChunk(result)
	defer duckdb.DestroyDataChunk(&chunk)
	data := duckdb.VectorGetData(duckdb.DataChunkGetVector(chunk, 0))
	return duckdb.ColumnName(&result, 0), duckdb.StringTData((*duckdb.StringT)(data)), true
}

func TestAVariableNeverBecomesSQL(t *testing.T) {
	conn := connect(t)
	rapid.Check(t, func(t *rapid.T) {
		value := hostile.Draw(t, "value") + rapid.SampledFrom([]string{"", "${v}", "$${"}).Draw(t, "end")
		variables := func(string) (string, bool) { return value, true }
		before := rapid.SampledFrom([]string{"", "/* ' */", "-- '\n", `left(E'\'', 0) ||`, "\u00a0", "(SELECT '' AS a$$) ||", "(SELECT '' AS `'`) ||"}).Draw(t, "before")
		for _, form := range []string{"${v}", "'${v}'", "E'${v}'", "$$${v}$$", "$t$${v}$t$"} {
			require.Equal(t, options.StringValue(value), parseOne[*sql.Set](t, "SET a = "+form, variables).Value)
			for _, alias := range []string{`"<${v}"`, "`<${v}`"} {
				q := parseOne[*sql.Select](t, "SELECT "+before+form+"::VARCHAR AS "+alias, variables).Query
				name, got, ok := evaluate(t, conn, q.Text)
				require.True(t, ok, got)
				require.Equal(t, "<"+value, name, q.Text)
				if form == "${v}" && strings.HasPrefix(value, "-0") {
					continue // a number: minus zero prints as zero
				}
				require.Equal(t, value, got, q.Text)
			}
		}
	})
}

func TestStringsAndCommentsEndWhereDuckDBSays(t *testing.T) {
	conn := connect(t)
	ascii := rapid.Map(hostile, strings.NewReplacer("\u00a0", "", "\u3000", "").Replace)
	rapid.Check(t, func(t *rapid.T) {
		for _, quotes := range [][2]string{{"'", "'"}, {"E'", "'"}, {"$$", "$$"}, {"$t$", "$t$"}, {"/*", "*/'a'"}, {"--", "\n'a'"}} {
			literal := quotes[0] + ascii.Draw(t, "content") + quotes[1]
			statements, err := sql.Parse("", "SET a = ["+literal+"\n]", nil)
			if err != nil {
				continue
			}
			items := statements[0].(*sql.Set).Value.Items()
			if len(items) != 1 || items[0].Kind() != options.KindString {
				continue
			}
			_, got, ok := evaluate(t, conn, "SELECT ["+literal+"\n][1]")
			require.True(t, ok, got)
			require.Equal(t, got, items[0].Text(), literal)
		}
	})
}
