-- What format 2 added. It is run after rows.sql, in the same way.
CREATE TABLE indexed (n int, word text, address inet)
    WITH (order_by = 'n', bloom = 'address', distribute_by = 'n', buckets = 16);
INSERT INTO indexed SELECT n, word, address FROM t;
CALL clone_table('indexed', 'twin');
DELETE FROM indexed WHERE n >= 90;

CREATE TABLE events (ts timestamptz, n int, address inet);
CREATE MATERIALIZED VIEW per_minute WITH (lateness = '20 seconds') AS
    SELECT tumble(ts, interval '1 minute') AS w, count(DISTINCT address) AS addresses, sum(n) AS total
    FROM events GROUP BY 1;
CREATE MATERIALIZED VIEW per_minute_even WITH (lateness = '20 seconds') AS
    SELECT tumble(ts, interval '1 minute') AS w, count(DISTINCT address) AS addresses
    FROM events WHERE n % 2 = 0 GROUP BY 1;
INSERT INTO events SELECT stepped, n, address FROM t WHERE n < 100;

CREATE SERVER east FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', dbname 'flows');
CREATE USER MAPPING FOR PUBLIC SERVER east OPTIONS (user 'reader', password 'example');
CREATE FOREIGN TABLE remote (n int) SERVER east OPTIONS (table_name 'events');
