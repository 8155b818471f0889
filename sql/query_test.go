package sql_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/sql"
)

func TestErrorAtMapsBackToTheScript(t *testing.T) {
	q := parseOne[*sql.Insert](t, "INSERT INTO t\n  SELECT '${tricky}', ${n},\n  é, oops;", lookup).Query
	require.Equal(t, "job.sql:2:3", q.Pos().String())
	for offset, want := range map[int]string{
		-1:                             "job.sql:2:3",
		strings.Index(q.Text, "DROP"):  "job.sql:2:10",
		strings.Index(q.Text, "42"):    "job.sql:2:23",
		strings.Index(q.Text, ",\n"):   "job.sql:2:27",
		strings.Index(q.Text, "é") + 1: "job.sql:3:3",
		strings.Index(q.Text, "oops"):  "job.sql:3:6",
		len(q.Text) + 5:                "job.sql:3:10",
	} {
		require.Equal(t, want, q.ErrorAt(offset, "").String(), "offset %d", offset)
	}
	require.EqualError(t, q.ErrorAt(strings.Index(q.Text, "42"), "wrong"),
		"job.sql:2:23: wrong\n    SELECT '${tricky}', ${n},\n                        ^")
}

func TestErrorAtMasksSecretsButNotColumns(t *testing.T) {
	statements, err := sql.Parse("", "CREATE SOURCE s WITH (password = 'hunter2'); SELECT token FROM s WHERE pwd = 'hunter3'", nil)
	require.NoError(t, err)
	require.ErrorContains(t, statements[1].(*sql.Select).Query.ErrorAt(0, "wrong"),
		"CREATE SOURCE s WITH (password = ***); SELECT token FROM s WHERE pwd = ***\n")
}

func TestQueryMadeByHand(t *testing.T) {
	require.EqualError(t, sql.Query{Text: "SELECT x"}.ErrorAt(7, "wrong"), "1:8: wrong\n  SELECT x\n         ^")
	require.Equal(t, "1:1", sql.Query{}.Pos().String())
}

func TestBareValues(t *testing.T) {
	for text, want := range map[string]bool{"values (1)": true, "((VALUES (1)))": true, "FROM (VALUES (1)) t(a)": false} {
		require.Equal(t, want, sql.Query{Text: text}.BareValues(), text)
	}
}

func TestNames(t *testing.T) {
	q := sql.Query{Text: `pivot pg . "A.b", 'it''s ${x}.csv' /* y */ on t.* 1 z`}
	require.Equal(t, []sql.Name{
		{Parts: []string{"pivot"}, Start: 0, End: 5},
		{Parts: []string{"pg", "A.b"}, Before: "PIVOT", Start: 6, End: 16},
		{Literal: "it's ${x}.csv", Before: ",", Start: 18, End: 34},
		{Parts: []string{"on"}, Start: 43, End: 45},
		{Parts: []string{"t"}, Before: "ON", Start: 46, End: 47},
		{Parts: []string{"z"}, Start: 52, End: 53},
	}, q.Names())
}
