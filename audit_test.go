package stsql_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func withAwkwardNumbers(t *testing.T) *session {
	s := newSession(t)
	s.write("n.csv", "id,n,fine,whole\n1,10,1.123456789012345678,1\n2,9.5,2,2\n3,123456789012345678901234567890123456789012345678901,3,3\n")
	s.must(`CREATE SOURCE t (id INT, n NUMERIC, fine DECIMAL(38,18), whole DECIMAL(38,0)) WITH (connector = 'file', path = '${dir}/n.csv');
		CREATE VIEW renamed AS SELECT id, n AS m, fine AS f FROM t;
		CREATE VIEW rounded AS SELECT fine::DECIMAL(38,0) AS f FROM t`)
	return s
}

func TestScaleLostToCoercionIsRefused(t *testing.T) {
	s := withAwkwardNumbers(t)
	for _, query := range []string{
		"SELECT fine FROM t UNION ALL SELECT whole FROM t",
		"SELECT coalesce(fine, whole) FROM t",
		"SELECT CASE WHEN id = 1 THEN fine ELSE whole END FROM t",
		"SELECT [fine, whole] FROM t",
		"SELECT [fine] FROM t UNION ALL SELECT [whole] FROM t",
		"SELECT {'p': fine, 'q': 1} FROM t UNION ALL SELECT {'p': whole, 'q': whole} FROM t",
		"SELECT {'p': fine, 'q': whole} FROM t UNION ALL SELECT {'q': fine, 'p': whole} FROM t",
		"SELECT MAP {1: fine} FROM t UNION ALL SELECT MAP {1: whole} FROM t",
		"VALUES (0.123456789012345678), (12345678901234567890123456789012345.6)",
		"VALUES (0.12345678901234567890123456789012345678901)",
		"SELECT f FROM renamed UNION ALL FROM rounded",
		"VALUES (1.25::DECIMAL(38,2)), (1::DECIMAL(38,0))",
	} {
		_, err := s.run(query)
		assert.ErrorContains(t, err, "DuckDB would round", query)
	}
	for query, want := range map[string]string{
		"SELECT fine::DECIMAL(10,2) FROM t":                                                     "1.12",
		"SELECT {'a': fine, 'b': whole} FROM t UNION ALL SELECT {'b': whole, 'a': fine} FROM t": `{"a":1.123456789012345678,"b":1}`,
		"FROM rounded":                 "1",
		"SELECT round(fine, 1) FROM t": "1.1",
		"SELECT coalesce(fine, whole::DECIMAL(38,18)) FROM t":           "1.123456789012345678",
		"SELECT fine FROM t UNION ALL SELECT id FROM t ORDER BY 1 DESC": "3.000000000000000000",
	} {
		assert.Equal(t, want, s.must(query)[0], query)
	}
}

func TestNumbersCarriedAsTextAreNeverComparedAsText(t *testing.T) {
	s := withAwkwardNumbers(t)
	for _, query := range []string{
		"FROM t WHERE n > '9'",
		"FROM t WHERE n = 10",
		"FROM t WHERE n IN ('10')",
		"FROM t WHERE n BETWEEN '1' AND '2'",
		"FROM t WHERE n IN (SELECT m FROM renamed)",
		"FROM t ORDER BY n",
		"FROM renamed ORDER BY m LIMIT 1",
		"FROM t JOIN renamed ON n = m",
		"FROM t ORDER BY [n]",
		"FROM t ORDER BY [n, '1']",
		"FROM t ORDER BY coalesce(n, '0')",
		"FROM t ORDER BY CASE WHEN id = 1 THEN n ELSE '0' END",
		"SELECT max(n) FROM t",
		"SELECT arg_max(id, n) FROM t",
		"SELECT greatest(n, n) FROM t",
		"SELECT count(DISTINCT n) FROM t",
		"SELECT DISTINCT n FROM t",
		"SELECT n FROM t GROUP BY n",
		"SELECT n FROM t EXCEPT SELECT m FROM renamed",
		"SELECT rank() OVER (ORDER BY n) FROM t",
		"SELECT max(n) OVER () FROM t",
		"SELECT list(id ORDER BY n) FROM t",
		"SELECT list_sort(list(n)) FROM t",
		"SELECT max(n) FROM (SELECT n FROM t UNION ALL SELECT '0')",
		"WITH c AS MATERIALIZED (SELECT n AS k FROM t) FROM c ORDER BY k",
		"PIVOT t ON id USING max(n)",
	} {
		_, err := s.run(query)
		assert.ErrorContains(t, err, "holds numbers of any size as text", query)
	}
	for query, want := range map[string]string{
		"SELECT n FROM t ORDER BY id DESC":                   "123456789012345678901234567890123456789012345678901",
		"SELECT count(n) FROM t WHERE n IS NOT NULL":         "3",
		"SELECT id FROM t ORDER BY n::DOUBLE":                "2",
		"SELECT id FROM t ORDER BY n::VARCHAR DESC":          "2",
		"SELECT arg_min(n, id) FROM t":                       "10",
		"SELECT n || ' EUR' FROM t":                          "10 EUR",
		"DESCRIBE SELECT m FROM renamed JOIN t USING (id)":   "m|NUMERIC|YES|NULL|NULL",
		"DESCRIBE SELECT n || '' AS n FROM t":                "n|VARCHAR|YES|NULL|NULL",
		"DESCRIBE SELECT list(n) AS l FROM t":                "l|NUMERIC[]|YES|NULL|NULL",
		"SELECT id FROM t WHERE length(n) > 50 AND id < 100": "3",
	} {
		assert.Equal(t, want, s.must(query)[0], query)
	}
}
