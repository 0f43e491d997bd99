-- A shard that sorts as English does, and whose sessions start with other habits.
ALTER DATABASE english SET timezone = 'Asia/Tokyo';
ALTER DATABASE english SET datestyle = 'German, DMY';
ALTER DATABASE english SET intervalstyle = sql_standard;
ALTER DATABASE english SET standard_conforming_strings = off;
ALTER DATABASE english SET transform_null_equals = on;
ALTER DATABASE english SET extra_float_digits = -3;
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
CREATE TABLE flows (i int, j smallint, b bigint, n numeric(12, 2), f double precision, t text,
                    a inet, s timestamptz, o boolean);
CREATE TABLE many (LIKE flows);
CREATE TABLE empty (LIKE flows);
CREATE TABLE few (LIKE flows);
CREATE TABLE words (k int, t text COLLATE caseless, at timestamp, day date, span interval);
CREATE SCHEMA "a ""b""; c";
CREATE TABLE "a ""b""; c"."it's\" ("x"" FROM y --" int);
INSERT INTO "a ""b""; c"."it's\" VALUES (1), (2);
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE DOMAIN port AS int;
CREATE TABLE odd (wide bigint, fraction numeric, address inet, flag boolean, padded char(4),
                  single real, instant timestamptz, id uuid, mood mood, port port, pair int[],
                  long text, span interval);
INSERT INTO odd VALUES
  (1, 1.505, '1.2.3.4', true, 'ab', 0.1, '2024-03-04 05:06:07.891Z',
   '00000000-0000-0000-0000-000000000001', 'sad', 80, '{1,NULL}', 'abcdef', '-1 day +2 hours'),
  (5000000000, 2, '::1/64', false, '', 'NaN', 'infinity', NULL, 'glad', 443, '{}', 'a', '1 year'),
  (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE SCHEMA imported;
CREATE TABLE imported.plain (k int NOT NULL, "A b" text, port port);
CREATE TABLE imported.unwanted (k int);
CREATE DOMAIN low_port AS port CHECK (VALUE < 1024);
CREATE TABLE imported.services (code char(4), port low_port);
INSERT INTO imported.services VALUES ('ssh', 22), ('http', 80), ('ntp', 123);
CREATE VIEW imported.seen AS SELECT 1 AS k;
INSERT INTO imported.plain VALUES (1, 'x', 22);
