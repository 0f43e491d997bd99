-- A shard whose columns have other names, types and places than those that are declared.
CREATE TABLE flows (extra int, o text, s timestamp, a text, "T" varchar(40), f numeric, n numeric,
                    b numeric, j bigint, i smallint);
CREATE TABLE many (LIKE flows);
ALTER TABLE many RENAME "T" TO t;
CREATE TABLE words (k int, t text, at timestamp, day date, span interval);
