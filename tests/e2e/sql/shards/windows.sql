-- A shard in the encoding WIN1252, where the euro sorts before é and there is no Greek.
CREATE TABLE flows (i int, j smallint, b bigint, n numeric(12, 2), f double precision, t text,
                    a inet, s timestamptz, o boolean);
CREATE TABLE many (LIKE flows);
CREATE TABLE nets (i int, j smallint, b bigint, n numeric(12, 2), f double precision, t text,
                   a cidr, s timestamptz, o boolean);
CREATE TABLE words (k int, t text, at timestamp, day date, span interval);
