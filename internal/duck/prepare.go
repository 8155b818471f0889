package duck

import (
	"context"
	"errors"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/stsql/stsql/typemap"
)

// Prepare binds the query that Run will start, and returns the schema of its result.
func (db *DB) Prepare(query string) (typemap.Schema, error) {
	duckdb.DestroyPrepare(&db.statement)
	if duckdb.Prepare(db.connection, query, &db.statement) == duckdb.StateError {
		return typemap.Schema{}, parseError(duckdb.PrepareError(db.statement))
	}
	if duckdb.PreparedStatementType(db.statement) != duckdb.StatementTypeSelect {
		return typemap.Schema{}, errors.New("only a query that returns rows can run here")
	}
	if duckdb.NParams(db.statement) > 0 {
		return typemap.Schema{}, errors.New("the query has a parameter (? or $name) with no value; write ${name} and pass -i name=value")
	}
	_, schema, err := newDecoders(duckdb.PreparedStatementColumnCount(db.statement), func(i duckdb.IdxT) (string, duckdb.LogicalType) {
		return duckdb.PreparedStatementColumnName(db.statement, i), duckdb.PreparedStatementColumnLogicalType(db.statement, i)
	})
	return schema, err
}

// Define runs a statement that ends in a query, such as "CREATE VIEW v AS " and its SELECT.
// An Error's Offset is in the query.
func (db *DB) Define(ctx context.Context, prefix, query string) error {
	defer db.interruptOn(ctx)()
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.Query(db.connection, prefix+query, &result) == duckdb.StateError {
		return withoutPrefix(db.failure(ctx, duckdb.ResultError(&result)), prefix)
	}
	return nil
}

func withoutPrefix(err error, prefix string) error {
	if failure, ok := errors.AsType[*Error](err); ok {
		failure.Offset = max(failure.Offset-len(prefix), -1)
	}
	return err
}
