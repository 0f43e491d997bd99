#include "control/coordinator/quarantine.h"

#include "control/coordinator/chores.h"
#include "weir/storage/base/log.h"

#define QUARANTINE_US (10 * G_TIME_SPAN_MINUTE)

void quarantine_clear(struct quarantine *quarantine)
{
	g_clear_pointer(&quarantine->names, g_hash_table_unref);
}

/* A file is damaged or missing. Other failures, as of a store that is away, may pass. */
bool quarantine_suspects(const struct error *failure)
{
	return g_str_equal(failure->sqlstate, "XX001") || g_str_equal(failure->sqlstate, "58P01");
}

int quarantine_examine(struct quarantine *quarantine, struct run *run,
		       const struct catalog_table *suspects, struct error *err)
{
	LABOUR labour = {{CHORE_CHECK}};

	TRY(labour_perform(&labour, run, suspects, NULL, err));
	for (unsigned i = 0; i < labour.sources->len; i++) {
		struct segment_id id = g_array_index(labour.sources, struct segment_info, i).id;

		if (!quarantine->names)
			quarantine->names =
				g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
		g_hash_table_add(quarantine->names, g_strdup(segment_name(id).text));
		quarantine->until_us = g_get_monotonic_time() + QUARANTINE_US;
		log_warning("the maintenance of \"%s\" passes over a segment: %s", suspects->name,
			    (const char *)labour.damages->pdata[i]);
	}
	return (int)labour.sources->len;
}

const struct catalog_table *quarantine_omit(struct quarantine *quarantine,
					    const struct catalog_table *table, struct arena *arena)
{
	if (g_get_monotonic_time() >= quarantine->until_us)
		quarantine_clear(quarantine);
	if (!quarantine->names)
		return table;

	struct catalog_table *rest = arena_copy(arena, table, sizeof(*table));
	struct segment_info *sound = ARENA_NEW(arena, struct segment_info, table->segment_count);
	size_t count = 0;

	for (size_t i = 0; i < table->segment_count; i++)
		if (!g_hash_table_contains(quarantine->names,
					   segment_name(table->segments[i].id).text))
			sound[count++] = table->segments[i];
	catalog_table_set_segments(rest, sound, count, arena);
	return rest;
}
