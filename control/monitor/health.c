/* Health checks. Anyone may ask, so they name nothing. */
#include "control/monitor/reports.h"

/* A node that is down and holds nothing, such as one that was drained, is not missed. */
int report_health(struct sample *sample, struct buffer *body, struct error *err)
{
	const struct sql_relation *nodes;
	size_t up = 0, missed = 0;

	TRY(sample_read(sample, "nodes", &nodes, err));
	for (size_t row = 0; row < nodes->row_count; row++) {
		if (!sample_cell_is(sample_cell(nodes, row, "state"), "down"))
			up++;
		else if (sample_cell(nodes, row, "row_count").scalar.value)
			missed++;
	}
	if (missed)
		return error_set(err, -EAGAIN, "degraded: rows are on %zu %s down", missed,
				 missed == 1 ? "node that is" : "nodes that are");
	if (!up)
		return error_set(err, -EAGAIN, "degraded: no node is up");
	buffer_printf(body, "ok\n");
	return 0;
}

int report_leader(struct sample *sample, struct buffer *body, struct error *err)
{
	(void)sample, (void)err;
	buffer_printf(body, "leader\n");
	return 0;
}
