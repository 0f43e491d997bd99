/* CALL check_table: reads every byte of a table's files, and warns of each that is damaged. */

#include "control/coordinator/chores.h"
#include "control/coordinator/procedures.h"

struct findings {
	size_t segments;
	size_t damaged;
};

static const char *place_of(uint32_t node, const struct catalog_node *nodes, size_t count,
			    struct arena *arena)
{
	for (size_t i = 0; i < count; i++)
		if (nodes[i].id == node)
			return arena_printf(arena, " on %s", nodes[i].name);
	return "";
}

static int check(struct run *run, const struct catalog_table *table, struct findings *findings,
		 struct error *err)
{
	struct arena *arena = &run->binding.arena;
	LABOUR labour = {{CHORE_CHECK}};
	struct catalog_node *nodes;
	size_t node_count;

	TRY(labour_perform(&labour, run, table, NULL, err));
	TRY(catalog_list_node_states(run->session->database->catalog, arena, &nodes, &node_count,
				     err));
	for (unsigned i = 0; i < labour.sources->len; i++) {
		const struct segment_info *segment =
			&g_array_index(labour.sources, struct segment_info, i);

		session_notify(run->session, "WARNING", "XX001", "%" PRIu64 " rows of \"%s\"%s: %s",
			       segment->rows, table->name,
			       place_of(segment->node, nodes, node_count, arena),
			       (const char *)labour.damages->pdata[i]);
	}
	findings->segments += table->segment_count;
	findings->damaged += labour.sources->len;
	return 0;
}

static int check_all(struct run *run, struct findings *findings, struct error *err)
{
	struct catalog_snapshot *snapshot;
	const struct catalog_table *listed, *table;
	size_t count;

	TRY(binding_snapshot(&run->binding, &snapshot, err));
	TRY(catalog_list_kinds(snapshot, KINDS_WITH_ROWS, &listed, &count, err));
	for (size_t i = 0; i < count; i++) {
		TRY(catalog_find_table(snapshot, listed[i].name, &table, err));
		TRY(check(run, table, findings, err));
	}
	return 0;
}

int call_check_table(struct run *run, const char *const *arguments, struct error *err)
{
	struct findings findings = {0};
	const struct catalog_table *table;

	if (arguments[0])
		TRY(run_find_stored(run, arguments[0], "check", &table, err)
			    ?: check(run, table, &findings, err));
	else
		TRY(check_all(run, &findings, err));
	if (findings.damaged)
		return error_set(err, -EBADMSG, "%zu of %zu segments cannot be read",
				 findings.damaged, findings.segments);
	session_notify(run->session, "NOTICE", "00000", "%zu of %zu segments are sound",
		       findings.segments, findings.segments);
	return 0;
}
