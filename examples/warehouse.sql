-- Loads TPC-H lineitem into PostgreSQL, exports it to Parquet, and joins the table with a file.
-- stsql -f examples/warehouse.sql -i PG_URL=postgres://... -i csv=lineitem.csv
CREATE SINK dw WITH (connector = 'postgres', url = '${PG_URL}');
CREATE SOURCE modes WITH (connector = 'file', path = '${modes:examples/shipmodes.csv}');

INSERT OVERWRITE dw.lineitem SELECT * FROM '${csv}';

INSERT OVERWRITE '${out:out}/lineitem.parquet' SELECT * FROM dw.lineitem;

INSERT OVERWRITE dw.revenue
SELECT m.carrier, year(l.l_shipdate) AS year, count(*) AS items, sum(l.l_extendedprice * (1 - l.l_discount)) AS revenue
FROM dw.lineitem l JOIN modes m ON m.mode = l.l_shipmode
WHERE l.l_shipdate >= DATE '1993-01-01'
GROUP BY ALL;
