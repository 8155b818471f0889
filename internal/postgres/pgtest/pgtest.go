// Package pgtest helps to test the PostgreSQL connectors.
package pgtest

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/testenv"
	"github.com/stsql/stsql/options"
	"github.com/stsql/stsql/typemap"
)

// Config returns the url option and the given keys and values.
func Config(address string, pairs ...string) options.Config {
	cfg := options.NewConfig(options.Entry{Key: "url", Value: options.StringValue(address)})
	for i := 0; i < len(pairs); i += 2 {
		cfg = cfg.With(options.Entry{Key: pairs[i], Value: options.StringValue(pairs[i+1])})
	}
	return cfg
}

// Schema returns columns written as "name TYPE".
func Schema(t testing.TB, columns ...string) typemap.Schema {
	t.Helper()
	var schema typemap.Schema
	for _, column := range columns {
		name, text, _ := strings.Cut(column, " ")
		parsed, err := typemap.Parse(text)
		require.NoError(t, err)
		schema.Columns = append(schema.Columns, typemap.Column{Name: name, Type: parsed})
	}
	return schema
}

// Role creates a role without privileges, and returns its name and a URL that connects as it.
func Role(t testing.TB, db *testenv.Database) (name, address string) {
	t.Helper()
	name = db.Name + "_user"
	db.Exec(t, "CREATE ROLE "+name+" LOGIN PASSWORD 'made-up'")
	parsed, err := url.Parse(db.URL)
	require.NoError(t, err)
	parsed.User = url.UserPassword(name, "made-up")
	return name, parsed.String()
}

// Sessions counts the connectors' sessions in the database that meet a condition on pg_stat_activity.
func Sessions(condition string) string {
	return "(SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'stsql' AND " + condition + ")"
}

// Await waits until a condition holds in the database.
func Await(t testing.TB, db *testenv.Database, condition string) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); db.Psql(t, "SELECT "+condition) != "t"; time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(giveUp), "this never held: %s", condition)
	}
}
