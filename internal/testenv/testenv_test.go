package testenv

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { Main(m) }

func TestEachTestGetsItsOwnDatabase(t *testing.T) {
	first, second := Postgres(t), Postgres(t)
	first.Exec(t, "CREATE TABLE t (a int, b text); INSERT INTO t VALUES (1, 'é'), (2, NULL)")
	require.Equal(t, "1|é\n2|", first.Psql(t, "SELECT * FROM t ORDER BY a"))
	require.Equal(t, "t", second.Psql(t, "SELECT to_regclass('t') IS NULL"))

	var level string
	require.NoError(t, first.Connect(t).QueryRow(t.Context(), "SHOW wal_level").Scan(&level))
	require.Equal(t, "logical", level)
	goleak.VerifyNone(t)
}

func TestWrongPasswordIsRefused(t *testing.T) {
	db := Postgres(t)
	_, err := pgx.Connect(t.Context(), strings.Replace(db.URL, db.server.password, "wrong", 1))
	require.ErrorContains(t, err, "password authentication failed")
}

func TestFailedStartShowsTheLog(t *testing.T) {
	Postgres(t)
	_, err := StartPostgres(t.Context(), "no_such_setting=1")
	require.ErrorContains(t, err, "unrecognized configuration parameter")
}

func TestServerEndsWithAKilledProcess(t *testing.T) {
	if isSet("TESTENV_CHILD") {
		fmt.Println(Postgres(t).Psql(t, "SHOW data_directory"))
		_, err := io.Copy(io.Discard, os.Stdin)
		require.NoError(t, err)
		return
	}
	Postgres(t)
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "TESTENV_CHILD=1")
	_, err := child.StdinPipe()
	require.NoError(t, err)
	stdout, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	dir, _, err := bufio.NewReader(stdout).ReadLine()
	require.NoError(t, err)
	require.DirExists(t, string(dir))

	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())
	require.Eventually(t, func() bool {
		_, err := os.Stat(string(dir))
		return os.IsNotExist(err)
	}, startTimeout, 20*time.Millisecond, "the folder goes once the server has exited")
}

func TestReaders(t *testing.T) {
	output, err := exec.Command(DuckDB(t), "-csv", "-noheader", "-c", "SELECT 6 * 7").Output()
	require.NoError(t, err)
	require.Equal(t, "42", strings.TrimSpace(string(output)))
	require.NoError(t, exec.Command(Python(t), "-c", "import pyarrow.parquet").Run())
}
