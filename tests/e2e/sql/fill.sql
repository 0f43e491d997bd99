-- Small ranges, so that groups and joins meet; NULLs in every column; floats that add up exactly.
SELECT setseed(0.25);
CREATE FUNCTION pg_temp.pick(n int) RETURNS int LANGUAGE sql AS
  $$ SELECT CASE WHEN random() > 0.1 THEN floor(n * random() ^ 2) END $$;
CREATE FUNCTION pg_temp.draw(count int) RETURNS SETOF flows LANGUAGE sql AS $$
  SELECT pg_temp.pick(20) - 3, pg_temp.pick(4), pg_temp.pick(50) * 5000000000 - 5000000000,
         pg_temp.pick(400) / 8.0 - 5, pg_temp.pick(40) / 4.0 - 2,
         (ARRAY['', 'a', 'SF', 'S0', 'REJ', 'a longer state', 'a longer stare', 'é'])[1 + pg_temp.pick(8)],
         (ARRAY[inet '10.0.0.0', '10.0.1.0', '0.0.0.0', '2001:db8::', '10.1.0.0/16', '::ffff:10.0.0.0'])
           [1 + pg_temp.pick(6)] + floor(6 * random())::int,
         timestamptz '2024-03-31 00:00Z' + pg_temp.pick(300) * interval '7 min 1.5 s',
         pg_temp.pick(2) = 0
  FROM generate_series(1, count) $$;
INSERT INTO flows SELECT * FROM pg_temp.draw(200);
INSERT INTO many SELECT * FROM pg_temp.draw(12000);
INSERT INTO few SELECT * FROM pg_temp.draw(8);
INSERT INTO nets SELECT i, j, b, n, f, t, net, s, o
FROM ROWS FROM (pg_temp.draw(8), unnest(ARRAY[cidr '10.0.0.0/8', '10.0.0.0/24', '10.0.0.0/24', '10.0.1.2/32',
     '0.0.0.0/0', '2001:db8::/126', '192.168.0.0/16', NULL])) AS d(i, j, b, n, f, t, a, s, o, net);
ANALYZE;
