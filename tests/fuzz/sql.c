/* SQL text, from the scanner to the last row. tools/fuzz adds the SQL tests' statements as seeds.
 */
#include "tests/fuzz/rig.h"

int run_sql(struct span input, struct error *err)
{
	g_autofree char *sql = g_strndup(input.size ? input.data : "", input.size);

	return rig_run(sql, NULL, err);
}

void seed_sql(GPtrArray *seeds)
{
	static const char *const scripts[] = {
		"SELECT j, count(DISTINCT a) FROM flows WHERE t LIKE 'S%' GROUP BY CUBE (j)",
		"SET TIME ZONE 'Europe/Paris'; SELECT s + '1 mon 2:03', '2001-02-03 4:05 PM "
		"+01'::timestamptz FROM few",
		"SELECT '1e-3'::numeric ^ 2, '::1/64'::inet, 'P1Y2DT3H'::interval, '1.5e10'::real",
		"BEGIN; EXPLAIN ANALYZE SELECT * FROM indexed WHERE a = '10.0.0.1'; COMMIT",
		"COPY (SELECT * FROM few) TO STDOUT (FORMAT csv, HEADER)",
		"CREATE MATERIALIZED VIEW v AS SELECT tumble(s, interval '1 min'), count(DISTINCT "
		"a) FROM flows WHERE i > 1 GROUP BY 1; SELECT * FROM v; "
		"SELECT * FROM closed_windows('v', '2024-01-01')",
		"SELECT hop(s, interval '10 min', interval '5 min'), count(*) FROM few GROUP BY 1",
		"CREATE TABLE w (i int NOT NULL, s timestamptz) WITH (order_by = 'i'); "
		"ALTER TABLE w SET (bloom = 'i'); DROP TABLE w",
	};

	for (size_t i = 0; i < COUNT_OF(scripts); i++)
		seeds_add(seeds, scripts[i], strlen(scripts[i]));
}
