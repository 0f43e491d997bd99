/* The standing views' global plan, as the catalog stores it. Each record of an input is its id in
 * one byte, its size in two, and its bytes. */
#include "control/catalog/ledgers.h"
#include "control/sharing/encoding.h"
#include "control/sharing/global_plan.h"
#include "tests/fuzz/rig.h"

static const char *const names[] = {"a", "b", "c"};

/* Between them they have a wider feed, a finer state, a union and a tail. */
static const char *const definitions[] = {
	"SELECT tumble(s, interval '1 min'), j, count(DISTINCT a), sum(n) FROM few WHERE i > 1 "
	"GROUP BY 1, 2",
	"SELECT hop(s, interval '10 min', interval '5 min'), j, count(DISTINCT a) FROM few WHERE "
	"i > 1 GROUP BY 1, 2 HAVING count(DISTINCT a) > 2 ORDER BY 3 LIMIT 4",
	"SELECT tumble(s, interval '1 hour'), max(t) FROM (SELECT * FROM few UNION ALL SELECT * "
	"FROM empty) u WHERE i > 2 AND a << '10.0.0.0/8' AND t IN ('S1', 'S2') GROUP BY 1",
};

static void use_plan(struct global_plan *plan, struct arena *arena)
{
	const struct state **states;
	struct plan_record *changes;
	struct buffer bytes = {0};
	size_t count = global_plan_states(plan, 0, arena, &states);

	for (size_t i = 0; i < count; i++)
		aggregation_encode(&states[i]->aggregation, &bytes);
	buffer_free(&bytes);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (global_plan_find(plan, names[i]))
			global_plan_drop(plan, names[i]);
		global_plan_take_changes(plan, arena, &changes);
	}
}

int run_views(struct span input, struct error *err)
{
	struct arena arena = {0};
	struct buffer records = {0};
	struct job job;

	for (const uint8_t *id; (id = span_take(&input, 1));)
		buffer_append(&records, &(struct plan_record){*id, take_sized(&input)},
			      sizeof(struct plan_record));
	rig_start_job(&job);

	struct global_plan *plan = global_plan_create(&job.budget);
	int rc = global_plan_restore(plan, (const struct plan_record *)records.data,
				     records.size / sizeof(struct plan_record), err);

	if (rc == 0)
		use_plan(plan, &arena);
	global_plan_destroy(plan);
	job_finish(&job);
	buffer_free(&records);
	arena_free(&arena);
	return rc;
}

void seed_views(GPtrArray *seeds)
{
	g_autoptr(GString) sql = g_string_new(NULL);
	struct catalog *catalog = rig_catalog();
	struct catalog_record *records;
	struct arena arena = {0};
	struct buffer seed = {0};
	struct error err;
	size_t count;

	for (size_t i = 0; i < COUNT_OF(names); i++)
		g_string_append_printf(sql, "CREATE MATERIALIZED VIEW %s AS %s;", names[i],
				       definitions[i]);
	must(rig_run(sql->str, NULL, &err), &err);
	must(catalog_list_records(catalog, &arena, &records, &count, &err), &err);
	for (size_t i = 0; i < count; i++) {
		field_put(&seed, records[i].id, 1);
		field_put(&seed, records[i].bytes.size, 2);
		buffer_append(&seed, records[i].bytes.data, records[i].bytes.size);
	}
	seeds_take(seeds, &seed);
	arena_free(&arena);
}
