//go:build unix

package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stsql/stsql/internal/testenv"
)

const awkwardPassword = "k@t/7 %zz"

func assertHidden(t *testing.T, output, script string) {
	t.Helper()
	for _, form := range []string{"k@t", "t/7", "%zz", "k%40t", "%25zz"} {
		assert.NotContains(t, output, form, script)
	}
}

func TestAPasswordIsInNoError(t *testing.T) {
	testenv.Postgres(t) // Skips where there is no server to start.
	server, err := testenv.StartPostgres(context.Background())
	require.NoError(t, err)
	address, err := url.Parse(server.URL("postgres"))
	require.NoError(t, err)
	require.NoError(t, server.Stop())

	escaped := strings.TrimPrefix(url.UserPassword("", awkwardPassword).String(), ":")
	for _, with := range []string{
		fmt.Sprintf("url = 'postgres://app@%s/db', password = '%s'", address.Host, awkwardPassword),
		fmt.Sprintf("url = 'postgres://app@%s/db', pasword = '%s'", address.Host, awkwardPassword),
		fmt.Sprintf("url = 'postgres://app@%s/db', password = '${pw}'", address.Host),
		fmt.Sprintf("url = 'postgres://app:%s@%s/db'", awkwardPassword, address.Host),
		fmt.Sprintf("url = 'postgres://app:%s@%s/db'", escaped, address.Host),
		fmt.Sprintf("url = 'postgres://app@%s/db?password=%s'", address.Host, escaped),
	} {
		for _, script := range []string{
			"CREATE SOURCE s WITH (connector = 'postgres', table = 't', " + with + "); SHOW SOURCES; SHOW CREATE SOURCE s; EXPLAIN FROM s",
			"CREATE SINK s WITH (connector = 'postgres', table = 't', " + with + "); SHOW SINKS; INSERT INTO s SELECT 1",
			"CREATE SOURCE s WITH (connector = 'postgres', " + with + " table = 't')",
			"CREATE SOURCE s WITH (connector = 'postgres', " + with + "); SELECT FROM FROM",
			"CREATE SOURCE s WITH (connector = 'postgress', " + with + ")",
		} {
			j := startJob(t, t.TempDir(), "stsql", "-i", "pw="+awkwardPassword, "-c", script)
			require.Error(t, j.Wait(), script)
			assert.Contains(t, j.output.String(), "error: ")
			assertHidden(t, j.output.String(), script)
		}
	}
}

func TestAPasswordIsInNoOutputOfAGoodRun(t *testing.T) {
	database, dir := testenv.Postgres(t), t.TempDir()
	role := database.Name + "_app"
	database.Exec(t, fmt.Sprintf("CREATE ROLE %s LOGIN SUPERUSER PASSWORD '%s'; CREATE TABLE t AS SELECT 1 AS a", role, awkwardPassword))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "password"), []byte(awkwardPassword+"\n"), 0o600))
	address, err := url.Parse(database.URL)
	require.NoError(t, err)
	address.User = url.User(role)
	plain := address.String()
	address.User = url.UserPassword(role, awkwardPassword)
	script := fmt.Sprintf(`CREATE SOURCE s WITH (connector = 'postgres', url = '%[1]s', table = 't', password_file = 'password');
		CREATE SINK k WITH (connector = 'postgres', url = '%[1]s', table = 't', password = '%[3]s');
		CREATE VIEW v AS FROM '%[2]s&table=t';
		SHOW SOURCES; SHOW SINKS; SHOW VIEWS; SHOW CREATE SINK k; SHOW CREATE VIEW v;
		EXPLAIN ANALYZE INSERT INTO k FROM s; EXPLAIN ANALYZE INSERT INTO '%[2]s&table=t' FROM v;
		INSERT INTO 'copy.parquet' FROM '%[2]s&table=t'; SELECT nope FROM '%[2]s&table=t'`, plain, address, awkwardPassword)
	output := startJob(t, dir, "stsql", "-c", script).ends(exitFailed)
	assert.Contains(t, output, "inserted 4 rows into 'copy.parquet'")
	assert.Contains(t, output, `"nope" not found`)
	assertHidden(t, output+filesIn(t, dir)["copy.parquet"], script)
}
