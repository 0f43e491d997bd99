-- The tables of the SQL tests. PostgreSQL alone runs fill.sql, and Weir gets a copy of the rows.
CREATE TABLE flows (i int, j smallint, b bigint, n numeric(12, 2), f double precision, t text,
                    a inet, s timestamptz, o boolean);
CREATE TABLE many (i int, j smallint, b bigint, n numeric(12, 2), f double precision, t text,
                   a inet, s timestamptz, o boolean);
CREATE TABLE few (i int, j smallint, b bigint, n numeric(12, 2), f double precision, t varchar(20),
                  a inet, s timestamptz, o boolean);
CREATE TABLE nets (i int, j smallint, b bigint, n numeric(12, 2), f double precision, t text,
                   a cidr, s timestamptz, o boolean);
CREATE TABLE empty (i int, j smallint, b bigint, n numeric(12, 2), f double precision, t text,
                    a inet, s timestamptz, o boolean);
