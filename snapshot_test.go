package stsql_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParallelReadersSeeOneMoment(t *testing.T) {
	s, database := withPostgres(t)
	database.Exec(t, "CREATE TABLE accounts (id int PRIMARY KEY, balance bigint); INSERT INTO accounts SELECT i, 100 FROM generate_series(1, 200000) i")
	bank := database.Connect(t)
	var transfers atomic.Int64
	var done atomic.Bool
	var writer sync.WaitGroup
	defer writer.Wait()
	defer done.Store(true)
	writer.Go(func() {
		for !done.Load() {
			from := transfers.Add(1) * 7919 % 100_000
			_, err := bank.Exec(context.Background(),
				"UPDATE accounts SET balance = balance + CASE id WHEN $1 THEN -7 ELSE 7 END WHERE id IN ($1, $2)", from+1, 200_000-from)
			if !assert.NoError(t, err) {
				return
			}
		}
	})
	s.must("SET parallelism = 8")
	for _, splitting := range []string{"splits = 8", "splits = 8, split_column = 'id'", "splits = 32, split_column = 'balance'"} {
		before := transfers.Load()
		s.must(`CREATE OR REPLACE SOURCE a WITH (connector = 'postgres', url = '${url}', table = 'accounts', ` + splitting + `);
			INSERT OVERWRITE '${dir}/copy.parquet' FROM a`)
		assert.Equal(t, []string{"200000|200000|20000000"},
			s.must("SELECT count(*), count(DISTINCT id), sum(balance) FROM '${dir}/copy.parquet'"), splitting)
		assert.Equal(t, []string{"0"}, s.must("SELECT count(*) FROM (FROM a EXCEPT ALL FROM a)"), "two scans differ")
		assert.Greater(t, transfers.Load(), before+1, "no money moved during the copy")
	}
}
