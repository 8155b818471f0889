-- Run from the top of the repository: go run ./cmd/stsql -f examples/quickstart.sql
CREATE SOURCE orders WITH (connector = 'file', path = 'examples/orders.csv');
CREATE SOURCE rates WITH (connector = 'file', path = 'examples/rates.jsonl');
CREATE SINK sales WITH (connector = 'file', path = '${out:out}/sales.parquet');

INSERT OVERWRITE sales
SELECT o.id, o.customer, o.placed, round(o.total * r.eur, 2) AS total_eur
FROM orders o JOIN rates r USING (currency);

SELECT customer, count(*) AS orders, sum(total_eur) AS total_eur
FROM sales GROUP BY customer ORDER BY customer;
