//go:build unix

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/duck"
	"github.com/stsql/stsql/internal/testenv"
	"github.com/stsql/stsql/sql"
)

func TestTheWarehouseJobAgreesWithDuckDBAndPsql(t *testing.T) {
	database, peer, dir := testenv.Postgres(t), testenv.DuckDB(t), t.TempDir()
	examples, err := filepath.Abs("../../examples")
	require.NoError(t, err)
	modes := filepath.Join(examples, "shipmodes.csv")
	generator, err := duck.Open(duck.Settings{Zone: "UTC"})
	require.NoError(t, err)
	require.NoError(t, generator.Exec("CALL dbgen(sf = 0.02); COPY lineitem TO "+sql.QuoteString(filepath.Join(dir, "lineitem.csv"))))
	require.NoError(t, generator.Close())

	for range 2 {
		startJob(t, dir, "stsql", "-f", filepath.Join(examples, "warehouse.sql"),
			"-i", "PG_URL="+database.URL, "-i", "csv=lineitem.csv", "-i", "modes="+modes).ends(0)
	}

	duckdb := func(query string) string {
		const source = `CREATE VIEW l AS FROM read_csv('lineitem.csv', types = {'l_quantity': 'DECIMAL(15,2)',
			'l_extendedprice': 'DECIMAL(15,2)', 'l_discount': 'DECIMAL(15,2)', 'l_tax': 'DECIMAL(15,2)'});`
		return strings.TrimSuffix(startJob(t, dir, peer, "-list", "-noheader", "-c", source+query).ends(0), "\n")
	}
	const inOrder = " ORDER BY l_orderkey, l_linenumber"
	want := duckdb("FROM l" + inOrder)
	require.Greater(t, strings.Count(want, "\n"), 100_000)
	assert.True(t, want == database.Psql(t, "TABLE lineitem"+inOrder), "the table differs from the CSV file")
	assert.True(t, want == duckdb("FROM 'out/lineitem.parquet'"+inOrder), "the Parquet file differs from the CSV file")
	assert.Equal(t,
		duckdb(`SELECT carrier, year(l_shipdate), count(*), sum(l_extendedprice * (1 - l_discount))
			FROM l JOIN `+sql.QuoteString(modes)+` m ON m.mode = l_shipmode WHERE l_shipdate >= '1993-01-01' GROUP BY ALL ORDER BY ALL`),
		database.Psql(t, "TABLE revenue ORDER BY 1, 2"))
}
