-- Has postgres_fdw finish filling the shards, and copies their rows to plain tables in the schema
-- "whole". Those are the judge: postgres_fdw itself would compare text as each shard does.
INSERT INTO words
SELECT 3 * number::int + shard, t, timestamp '2024-03-30 22:30' + number * interval '50 min',
       date '2024-01-31' + number::int, (number - 5) * interval '1 day -1 hour'
FROM unnest(ARRAY['a', 'A', 'á', 'b', 'B', '€', 'é', 'ÿ', '', ' ', 'it''s', 'back\slash', '\x61',
                  'a%', 'a_', 'one longer word', 'ONE LONGER WORD', NULL])
       WITH ORDINALITY AS list(t, number), generate_series(0, 2) AS shard;
CREATE SCHEMA whole;
CREATE TABLE whole.flows AS TABLE flows;
CREATE TABLE whole.many AS TABLE many;
CREATE TABLE whole.few AS TABLE few;
CREATE TABLE whole.nets AS TABLE nets;
CREATE TABLE whole.empty AS TABLE empty;
CREATE TABLE whole.words AS TABLE words;
ANALYZE whole.flows, whole.many, whole.few, whole.nets, whole.empty;
