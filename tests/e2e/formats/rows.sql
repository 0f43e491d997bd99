-- Every type and every chunk encoding. To record a new format N:
--   build/weir sql --db tests/e2e/formats/N -f tests/e2e/formats/rows.sql
CREATE TABLE t (
    n int NOT NULL, flag boolean, small smallint, rising bigint, single real,
    short_decimal double precision, long_decimal double precision, day date, runs timestamp,
    stepped timestamptz, word text, name varchar(40), address inet, network cidr,
    amount numeric(10, 2), span interval);

INSERT INTO t
WITH digits (d) AS (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)),
     numbers AS (SELECT a.d * 10 + b.d AS n FROM digits a, digits b)
SELECT n, n % 3 = 0, nullif(n * 37 % 11, 5), n * 1000003::bigint + n % 2, n / 8.0,
       n * 37 % 100 / 100::float8, n / 7::float8, date '2026-01-01' + n * 37 % 100,
       timestamp '2026-01-01' + n / 30 * (n / 30) * interval '1000003 us' + n / 90 * interval '1 us',
       timestamptz '2026-01-01 00:00+00' + n * 37 % 100 * interval '1 s',
       CASE n % 3 WHEN 0 THEN 'tcp' WHEN 1 THEN 'icmp' ELSE '' END,
       'a name that repeats: ' || n % 40,
       CASE WHEN n % 9 = 0 THEN inet '2001:db8::' + n WHEN n % 9 > 1 THEN inet '10.0.0.0' + n END,
       network(set_masklen(inet '10.1.2.3', n % 33)), n * 1.25, (n - 5) * interval '7 hours'
FROM numbers ORDER BY n;

ALTER TABLE t ADD COLUMN added text;
INSERT INTO t (n, added) VALUES (100, 'later');
