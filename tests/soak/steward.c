#include "tests/soak/steward.h"

#include <inttypes.h>

void steward_move_rows(struct client *client)
{
	static unsigned drained_count;

	client_rest(client, 10000);

	unsigned leaving = soak_draw_node(&client->random, false);

	if (soak.node_count - drained_count == NODES_IN_USE) {
		if (!drained_count)
			return;
		unsigned returning = soak_draw_node(&client->random, true);

		client_insist(client, "CALL resume_node('node%u')", returning);
		soak.is_drained[returning] = false;
		drained_count--;
	}
	client_insist(client, "CALL drain_node('node%u')", leaving);
	soak.is_drained[leaving] = true;
	drained_count++;
	soak.tallies[TALLY_DRAINS]++;
	if (client_draw(client, 2))
		client_insist(client, "CALL rebalance('%s')",
			      soak.tables[client_draw(client, TABLE_COUNT)].name);
}

static struct work {
	enum tally tally;
	const char *rows;
	unsigned appliance_outages; /* its ids start again with each appliance */
	int64_t last_id;
} works[] = {
	{TALLY_COMPACTIONS, "weir.queries WHERE query LIKE 'maintenance of %'"},
	{TALLY_SPILLS, "weir.queries WHERE spill_bytes > 0"},
	{TALLY_MOVES, "weir.migrations WHERE rows_copied > 0"},
};

/* It misses some, as when the appliance dies, but counts none twice. */
static void count_work(struct client *client, struct work *work)
{
	unsigned outages = soak.appliance_outages;
	g_autoptr(GPtrArray) results = NULL;

	if (outages % 2)
		return;
	if (work->appliance_outages != outages)
		*work = (struct work){work->tally, work->rows, outages};

	g_autofree char *sql = g_strdup_printf(
		"SELECT id FROM %s AND state = 'done' AND id > %" PRId64 " ORDER BY 1", work->rows,
		work->last_id);

	if (client_run(client, (struct request){sql}, &results) != ENDING_DONE ||
	    soak.appliance_outages != outages)
		return;

	const GPtrArray *ids = results->pdata[0];

	soak.tallies[work->tally] += ids->len;
	if (ids->len)
		work->last_id = g_ascii_strtoll(ids->pdata[ids->len - 1], NULL, 10);
}

void steward_count_work(struct client *client)
{
	for (size_t i = 0; i < COUNT_OF(works); i++)
		count_work(client, &works[i]);
	client_rest(client, 2000);
}
