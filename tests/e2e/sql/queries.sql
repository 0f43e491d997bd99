-- Names and types of columns.
SELECT 1, -2147483648, 2147483648, 1e3, 1.50, 'a', NULL, true, 1 + 1, 1::bigint, '1'::int::text;
SELECT i, flows.j, public.flows.b, (i), i::text, -i, abs(i), coalesce(i, 0), nullif(i, 1), least(i, 2) FROM flows;
SELECT CASE WHEN o THEN 1 END, CASE WHEN o THEN 1 ELSE i END, CASE WHEN o THEN 1 END::text, t COLLATE "C" FROM few;
SELECT (SELECT max(i) FROM few), (SELECT 1 AS one), (SELECT * FROM (VALUES (1)) v), EXISTS (SELECT), 1 IN (SELECT 1);
SELECT extract(year FROM s), s AT TIME ZONE 'Asia/Tokyo', trim(t), substring(t FROM 2), position('a' IN t) FROM few;
SELECT interval '1' day, date '2024-02-29', 1::double precision, 'abc'::varchar(2), 1.25::numeric(3, 1), int4(2.5);
SELECT s + (i % 5) * interval '90 minutes', s - (i % 3) * interval '1 day', s - abs(i % 7) * interval '1 second' FROM few WHERE extract(year FROM s) BETWEEN 1900 AND 2100;
SELECT current_date = now()::date, current_timestamp(0) IS NULL, localtimestamp IS NULL, current_schema::text;
SELECT pg_typeof(1.0)::text, current_setting('TimeZone'), current_setting('no.such', true), 1 OPERATOR(pg_catalog.+) 2;
SELECT count(*), count(t), sum(j), sum(i), sum(b), sum(n), sum(f), sum(f::real), avg(j), avg(b), avg(n), avg(f), avg(f::real) FROM flows;
SELECT min(t), max(a), min(s), max(s::date), min('x'), count(NULL), every(o), bool_or(o) FROM few;
SELECT max(a), sum(s - '2024-01-01'), avg(s - '2024-01-01') FROM nets;
SELECT count(*), count(DISTINCT i), sum(i), avg(i), avg(f), min(t), sum(DISTINCT n), bool_and(o) FROM empty;
SELECT sum(9223372036854775807), sum(DISTINCT b), avg(DISTINCT i), avg(DISTINCT n), sum(DISTINCT n) FROM many;
SELECT FROM few;
SELECT * FROM few AS f (x, y);
SELECT f.*, 1, * FROM few f;
TABLE nets;

-- Grouping.
SELECT i + 1 AS k, count(*) FROM flows GROUP BY k;
SELECT j AS i, count(*) FROM flows GROUP BY i, j;
SELECT (i + 1) * 2, count(*) FROM flows GROUP BY i + 1;
SELECT floor(extract(epoch FROM s) / 300), count(*) FROM flows GROUP BY extract(epoch FROM s);
SELECT j::text, j, a::varchar, o::text, s::text, count(*) FROM flows GROUP BY 1, 2, 3, 4, 5 HAVING j::text < '3';
SELECT network(set_masklen(a, CASE family(a) WHEN 4 THEN 24 ELSE 64 END)), count(DISTINCT a) FROM many GROUP BY 1;
SELECT set_masklen(a::cidr, 8), set_masklen(a, 30)::cidr, count(*) FROM flows GROUP BY 1, 2;
SELECT set_masklen(a, CASE WHEN o THEN -1 WHEN i > 2 THEN 32 ELSE 0 END), count(*) FROM nets GROUP BY 1;
SELECT j, count(*) FROM many GROUP BY j HAVING avg(abs(i)) >= 3 OR sum(abs(j)) / 4.0 < 0.75 OR avg(b) > 1e3;
SELECT count(*) FILTER (WHERE k / 3 >= 33.3333333333333333), count(*) FILTER (WHERE k / 3 > 33), count(*) FILTER (WHERE k / 3 <= 33) FROM (VALUES (99::numeric), (100), (101), (0), (NULL)) v (k);
SELECT i, b, round(n / 7, 3), t || '!', 1 FROM many ORDER BY i DESC, b, n, t LIMIT 9 OFFSET 2;
SELECT 'all', count(*) FROM flows GROUP BY 1;
SELECT 'all', count(*) FROM empty GROUP BY 1;
SELECT 'all' AS k, 'all' AS other, count(*) FROM flows GROUP BY ROLLUP (k);
SELECT i, j, count(*) FROM flows GROUP BY (i, j), i;
SELECT 1 FROM flows HAVING true;
SELECT 1 FROM empty HAVING count(*) = 0;
SELECT count(*) FROM flows HAVING false;
SELECT count(*) FROM flows WHERE false;
SELECT 1 FROM flows ORDER BY count(*);
SELECT j, count(DISTINCT i) FILTER (WHERE false), count(DISTINCT (i, t)) FILTER (WHERE o), count((i, t)) FROM flows GROUP BY j;
SELECT count(DISTINCT ROW(i)), count(DISTINCT (NULL::int, 1)), count(DISTINCT 1) FROM flows;
SELECT j, o, grouping(j, o), grouping(o), count(DISTINCT a) FROM flows GROUP BY CUBE (j, o) HAVING j IS NULL OR o;
SELECT j, o, grouping(j, o), count(DISTINCT a), count(DISTINCT t), count(*) FROM many GROUP BY ROLLUP (j, o);
SELECT j, count(*) FROM empty GROUP BY GROUPING SETS (j, (), ());
SELECT j, o, t, count(*) FROM flows GROUP BY GROUPING SETS (ROLLUP ((j, o), t), CUBE (t)), GROUPING SETS ((), j);
SELECT j, count(*) FROM flows GROUP BY DISTINCT ROLLUP (j), ROLLUP (j) ORDER BY grouping(j), j;
SELECT i IN (SELECT i FROM few), count(*) FROM flows GROUP BY 1;
SELECT CASE WHEN a IN (SELECT a FROM few WHERE o) THEN 'x' END, count(*) FROM flows GROUP BY CASE WHEN a IN (SELECT a FROM few WHERE o) THEN 'x' END;
SELECT (SELECT 1), 1 IN (SELECT 1), (SELECT 1.0), (SELECT 1.00), (VALUES (1)), (VALUES (2)), (SELECT min(i) FROM few), (SELECT max(i) FROM few), (SELECT max(i) FROM flows), (SELECT max(i) FROM few WHERE o), (SELECT i FROM few ORDER BY 1 LIMIT 1), (SELECT i FROM few ORDER BY 1 DESC LIMIT 1), (SELECT i FROM few ORDER BY 1 LIMIT 1 OFFSET 4);
SELECT i FROM flows GROUP BY i HAVING count(*) IN (SELECT i FROM few) OR i IN (SELECT j FROM few);
SELECT count(*) FROM (SELECT DISTINCT i, a FROM many) d;
SELECT count(*) FROM (SELECT count(*) FROM flows) d;
SELECT n, count(*) FROM (SELECT count(DISTINCT i) AS n FROM many GROUP BY a) d GROUP BY n;

-- Values that are equal but are not spelled alike.
SELECT count(DISTINCT x), count(DISTINCT (x, 1)) FROM (VALUES (1.0), (1.00), (1), (2), ('NaN'), ('NaN')) v (x);
SELECT count(DISTINCT x) FROM (VALUES (0::float8), ('-0'), ('NaN'), ('-NaN')) v (x);
SELECT count(*) FROM (VALUES (interval '1 day'), ('24 hours'), ('1 mon'), ('30 days')) v (x) GROUP BY x;
SELECT DISTINCT x FROM (VALUES (1.50), (1.50), (100)) v (x);
SELECT sum(DISTINCT x), avg(DISTINCT x) FROM (VALUES (1.50), (1.50), (2.500)) v (x);
SELECT 1.0 IN (SELECT 1.00), 1 IN (SELECT 1.0), 0.1::real IN (SELECT 0.1), '1' IN (SELECT 1), 16777217 IN (SELECT 16777216::real);
SELECT * FROM (VALUES (1.0)) l (x) JOIN (VALUES (1.00), (2)) r (y) ON x = y;
SELECT count(*) FROM flows l JOIN few r ON round(l.i, 1) = round(r.i, 2);

-- Order and limits.
SELECT i AS j, j AS i FROM few ORDER BY i, j;
SELECT t FROM few ORDER BY -i, s DESC NULLS LAST, t;
SELECT i, i FROM few ORDER BY i;
SELECT i FROM few ORDER BY 1 LIMIT ALL OFFSET NULL;
SELECT i FROM few ORDER BY 1 LIMIT '2' OFFSET 1.5;
SELECT i FROM few ORDER BY 1 OFFSET 2 ROWS FETCH FIRST ROW ONLY;
SELECT i FROM few ORDER BY 1 LIMIT 9223372036854775807 OFFSET 9223372036854775807;
SELECT count(*) FROM (SELECT 1 FROM many LIMIT 5000 OFFSET 9000) l;
SELECT * FROM (SELECT i FROM many ORDER BY b DESC, i) o LIMIT 3;
SELECT * FROM (SELECT i FROM many ORDER BY i LIMIT 5) o WHERE i > -3;
VALUES (2, 'b'), (1, NULL), (3.5, 'c') ORDER BY column1 * -1 LIMIT 2;
VALUES ((SELECT max(i) FROM few)), (1), (2), ((SELECT 3));

-- Set operations and WITH.
SELECT NULL UNION SELECT 1 UNION ALL SELECT '2';
SELECT 'a' AS x UNION SELECT 'b' ORDER BY x DESC;
(SELECT '1' LIMIT 1) UNION SELECT 2.5;
SELECT i FROM few UNION SELECT b FROM flows UNION ALL SELECT j FROM nets UNION SELECT 99;
SELECT i, t FROM flows EXCEPT ALL SELECT i, t FROM few INTERSECT ALL SELECT i, t FROM many;
SELECT count(*) FROM (SELECT i FROM many EXCEPT ALL SELECT i FROM flows) e;
SELECT count(*) FROM (SELECT i FROM flows UNION ALL SELECT 1 UNION ALL SELECT max(i) FROM few) u WHERE i > 0;
WITH c (k) AS (SELECT j, count(*) FROM flows GROUP BY j), d AS (SELECT * FROM c) SELECT * FROM c JOIN d USING (k);
WITH flows AS (SELECT 1 AS i) SELECT i, (WITH flows AS (SELECT i + 1 FROM flows) SELECT * FROM flows), (SELECT count(*) FROM public.flows) FROM flows;
WITH unread AS (SELECT 1 / (i - i) FROM flows) SELECT 1;
WITH c AS MATERIALIZED (SELECT a FROM many WHERE o) SELECT a FROM c EXCEPT SELECT a FROM c WHERE family(a) = 4;

-- Subqueries.
SELECT (SELECT i FROM empty), NULL IN (SELECT i FROM empty), 1 NOT IN (SELECT NULL::int), EXISTS (SELECT FROM few OFFSET 8);
SELECT i, j, (i, j) IN (SELECT i, j FROM few), (i, j) NOT IN (SELECT i, j FROM nets) FROM flows;
SELECT count(*) FROM many WHERE a IN (SELECT a FROM many WHERE i = 16) AND b > (SELECT avg(b) FROM many);
SELECT * FROM (SELECT i FROM flows WHERE i <> 0) n WHERE 10 / i > 1;

-- Joins.
SELECT * FROM few JOIN nets USING (j);
SELECT * FROM few LEFT JOIN nets USING (j, o);
SELECT * FROM few RIGHT JOIN nets USING (t);
SELECT * FROM few FULL JOIN nets USING (a);
SELECT j, few.j, u.j, count(*) FROM few JOIN nets USING (j) AS u GROUP BY j;
SELECT * FROM (SELECT i, j FROM few) l NATURAL JOIN (SELECT j::bigint, t FROM nets) r;
SELECT * FROM (SELECT i FROM few) l NATURAL JOIN (SELECT t FROM nets) r;
SELECT x.k, count(*) FROM (few JOIN nets USING (j)) x (k) GROUP BY 1;
SELECT count(*) FROM few, nets, many WHERE many.i = few.i AND many.a <<= nets.a;
SELECT a, a <<= ANY ('{10.0.0.0/30,2001:db8::/126,10.0.1.2,192.168.0.0/16}'::cidr[]) FROM (SELECT a FROM many UNION SELECT a FROM nets) t;
SELECT n.a, count(m.a), count(DISTINCT m.i) FROM nets n LEFT JOIN many m ON m.a << n.a GROUP BY 1;
SELECT f.i, f.n, count(m.i) FROM few f LEFT JOIN many m ON m.n = f.n + 40 OR f.i IS NULL GROUP BY 1, 2;
SELECT count(*), count(f.j), count(m.j) FROM few f FULL JOIN many m ON f.i = m.i + 18 AND f.o;
SELECT count(*) FROM few f LEFT JOIN many m ON false;
SELECT count(*) FROM many m LEFT JOIN few f ON f.i = m.i WHERE f.i IS NULL;
SELECT f.i, one FROM few f LEFT JOIN (SELECT i, 1 AS one FROM nets) n ON n.i = f.i AND n.i IN (SELECT i FROM flows);
SELECT count(*) FROM flows f JOIN few w ON f.i + w.i IN (SELECT i FROM nets);

-- Comparisons.
SELECT i, j, (i, j) < (1, 2), (i, j) >= (0, 1), (i, j) <> (0, 0), (i, j) IS NULL, (i, j) IS NOT NULL, (i, j) IS DISTINCT FROM (0, NULL) FROM flows;
SELECT i, j, (i, j) IN ((-3, 0), (1, NULL)), (i, j) NOT IN ((-3, 0), (1, 1)), (i, j) BETWEEN (0, 1) AND (3, 0) FROM flows;
SELECT i, i = ANY ('{1, 2 ,NULL}'), i > ALL ('{}'), i = ANY (ARRAY[]::int[]), i < SOME (ARRAY[j, 1.5]) FROM flows;
SELECT t, t = ANY ('{"a longer state",S\F, REJ ,"NULL",""}'), t LIKE ANY (ARRAY['S_', '%e']), t NOT ILIKE 's!%' ESCAPE '!' FROM flows;
SELECT o IS UNKNOWN, o IS NOT FALSE, o ISNULL, 'a' IS NULL, NULL IS DISTINCT FROM o, CASE 'a' WHEN t THEN 1 END FROM few;
SELECT o OR true, j + NULL, grouping(j + NULL), count(*) FROM flows GROUP BY ROLLUP (o OR true, j + NULL);
SELECT 1 / (i - i) > 0 OR true, max(1 / (j - j) + NULL) FROM flows GROUP BY i HAVING 1 / (i - i) > 0 OR true;
SELECT floor(extract(epoch FROM s) / 300), count(*) FROM flows GROUP BY extract(epoch FROM s);
SELECT floor(extract(epoch FROM s) / 300) * 300 FROM flows GROUP BY ROLLUP (extract(epoch FROM s) / 300);
