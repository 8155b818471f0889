// Command dbgen writes a TPC-H table as CSV, with DuckDB's generator.
//
// It is apart from the benchmark because a child process inherits its parent's
// peak memory, so the benchmark must stay small.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/stsql/stsql/sql"
)

func main() {
	scale := flag.Float64("scale", 1, "the TPC-H scale factor")
	table := flag.String("table", "lineitem", "the table to write")
	out := flag.String("out", "lineitem.csv", "the file to write")
	flag.Parse()
	script := fmt.Sprintf("CALL dbgen(sf = %g); COPY %s TO %s (FORMAT csv, HEADER)", *scale, sql.QuoteName(*table), sql.QuoteString(*out))
	if err := run(script); err != nil {
		fmt.Fprintln(os.Stderr, "dbgen:", err)
		os.Exit(1)
	}
}

func run(script string) error {
	var db duckdb.Database
	defer duckdb.Close(&db)
	var conn duckdb.Connection
	defer duckdb.Disconnect(&conn)
	if duckdb.Open("", &db) != duckdb.StateSuccess || duckdb.Connect(db, &conn) != duckdb.StateSuccess {
		return errors.New("cannot open DuckDB")
	}
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.Query(conn, script, &result) != duckdb.StateSuccess {
		return errors.New(duckdb.ResultError(&result))
	}
	return nil
}
