-- The reference queries. A comment with its name comes before each.
-- B1
SELECT inout_id, dev_id, count(DISTINCT src_ip), count(DISTINCT dst_ip)
FROM event_base GROUP BY inout_id, dev_id;
-- B2
SELECT inout_id, dev_id, count(DISTINCT src_ip), count(DISTINCT dst_ip)
FROM event_base WHERE proto = 6 AND bytes > 100 GROUP BY inout_id, dev_id;
-- B3
SELECT count(DISTINCT src_ip) FROM event_base;
-- B4
SELECT src_ip, count(DISTINCT dst_ip) AS n
FROM event_base GROUP BY src_ip ORDER BY n DESC, src_ip LIMIT 20;
-- B5
SELECT dst_port, count(DISTINCT src_ip) AS n, count(*), sum(bytes)
FROM event_base GROUP BY dst_port ORDER BY n DESC, dst_port LIMIT 20;
-- B6
SELECT date_trunc('hour', ts) AS h, count(DISTINCT src_ip) FROM event_base GROUP BY h;
-- B7
SELECT count(*) FROM (SELECT DISTINCT src_ip, dst_ip FROM event_base) t;
