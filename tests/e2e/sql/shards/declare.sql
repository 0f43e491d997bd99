-- Weir and postgres_fdw both run this. The first five tables are those of tables.sql.
CREATE EXTENSION IF NOT EXISTS postgres_fdw;
CREATE SERVER english FOREIGN DATA WRAPPER postgres_fdw
  OPTIONS (host '127.0.0.1', port '@PORT@', dbname 'english', fetch_size '1000', batch_size '100');
CREATE SERVER windows TYPE 'PostgreSQL' VERSION '15' FOREIGN DATA WRAPPER postgres_fdw
  OPTIONS (host '127.0.0.1', port '@PORT@', dbname 'windows', batch_size '100');
CREATE SERVER loose FOREIGN DATA WRAPPER postgres_fdw
  OPTIONS (host '127.0.0.1', port '@PORT@', dbname 'loose', batch_size '100');
CREATE USER MAPPING FOR CURRENT_USER SERVER english OPTIONS (user 'english', password '@PASSWORD@');
CREATE USER MAPPING FOR PUBLIC SERVER windows OPTIONS (user 'english', password '@PASSWORD@');
CREATE USER MAPPING FOR USER SERVER loose OPTIONS (user 'english', password '@PASSWORD@');

CREATE TABLE flows (i int, j smallint, b bigint, n numeric(12, 2), f double precision, t text,
                    a inet, s timestamptz, o boolean) PARTITION BY RANGE (i);
CREATE FOREIGN TABLE flows_low PARTITION OF flows FOR VALUES FROM (MINVALUE) TO (0)
  SERVER english OPTIONS (table_name 'flows');
CREATE FOREIGN TABLE flows_middle PARTITION OF flows FOR VALUES FROM (0) TO (7)
  SERVER windows OPTIONS (schema_name 'public', table_name 'flows');
CREATE FOREIGN TABLE flows_rest (o boolean DEFAULT true, i int, j smallint, b bigint,
                                 n numeric(12, 2), f double precision,
                                 t text OPTIONS (column_name 'T'), a inet, s timestamptz)
  SERVER loose OPTIONS (table_name 'flows');
ALTER TABLE flows ATTACH PARTITION flows_rest DEFAULT;

CREATE TABLE many (i int, j smallint, b bigint, n numeric(12, 2), f double precision, t text,
                   a inet, s timestamptz, o boolean) PARTITION BY LIST (j);
CREATE FOREIGN TABLE many_few PARTITION OF many FOR VALUES IN (1, 3, NULL)
  SERVER loose OPTIONS (table_name 'many');
CREATE TABLE many_rest PARTITION OF many FOR VALUES IN (0, 2) PARTITION BY HASH (a);
CREATE FOREIGN TABLE many_even PARTITION OF many_rest FOR VALUES WITH (MODULUS 2, REMAINDER 0)
  SERVER english OPTIONS (table_name 'many');
CREATE FOREIGN TABLE many_odd PARTITION OF many_rest FOR VALUES WITH (MODULUS 2, REMAINDER 1)
  SERVER windows OPTIONS (table_name 'many');

CREATE FOREIGN TABLE few (i int, j smallint, b bigint, n numeric(12, 2), f double precision,
                          t varchar(20), a inet, s timestamptz, o boolean) SERVER english;
CREATE FOREIGN TABLE nets (i int, j smallint, b bigint, n numeric(12, 2), f double precision,
                           t text, a cidr, s timestamptz, o boolean) SERVER windows;
CREATE FOREIGN TABLE empty (i int, j smallint, b bigint, n numeric(12, 2), f double precision,
                            t text, a inet, s timestamptz, o boolean) SERVER english;

CREATE TABLE words (k int, t text, at timestamp, day date, span interval)
  PARTITION BY LIST ((k % 3));
CREATE FOREIGN TABLE words_0 PARTITION OF words FOR VALUES IN (0)
  SERVER english OPTIONS (table_name 'words');
CREATE FOREIGN TABLE words_1 PARTITION OF words FOR VALUES IN (1)
  SERVER windows OPTIONS (table_name 'words');
CREATE FOREIGN TABLE words_2 PARTITION OF words FOR VALUES IN (2)
  SERVER loose OPTIONS (table_name 'words');
