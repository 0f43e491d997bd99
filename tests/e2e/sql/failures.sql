-- PostgreSQL points at a part of these, where Weir points at the whole or at nothing.
SELECT CASE WHEN o THEN i ELSE t END FROM flows;
SELECT coalesce(i, a) FROM flows;
SELECT i FROM flows WHERE i IN (1, 'x');
SELECT count(*) FROM flows GROUP BY 1;
VALUES (1), (true);
INSERT INTO empty (i) VALUES (1, 2);
INSERT INTO empty (i) SELECT t FROM flows;
SELECT current_setting('missing');
SELECT 1 FROM flows GROUP BY CUBE (i, j, b, n, f, t, a), CUBE (i, j, b, n, f, t);
COPY flows TO STDOUT (FORCE_QUOTE *);
COPY flows (i) TO STDOUT (FORMAT csv, FORCE_QUOTE (j));
TRUNCATE missing;
