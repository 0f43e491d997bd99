#include "tests/soak/inquiry.h"

#include <inttypes.h>

#define WITNESS "SELECT batch, count(*), sum(bytes) FROM %s GROUP BY 1 ORDER BY 1"

static char *batch_summary(uint64_t seed, uint32_t batch)
{
	int64_t sum = 0;

	for (uint32_t i = 0; i < batch_row_count(batch); i++)
		sum += batch_row(seed, batch, i).cells[FIELD_BYTES];
	return g_strdup_printf("%u,%u,%" PRId64, batch, batch_row_count(batch), sum);
}

static struct contents judge_witness(struct table *table, struct contents before,
				     const GPtrArray *lines)
{
	g_autoptr(GArray) batches = g_array_new(false, false, sizeof(uint32_t));
	struct contents seen;

	for (unsigned i = 0; i < lines->len; i++) {
		const char *line = lines->pdata[i];
		uint32_t batch = (uint32_t)g_ascii_strtoull(line, NULL, 10);
		g_autofree char *whole = batch_summary(table->seed, batch);

		if (strcmp(line, whole) != 0)
			soak_fail(WITNESS "\ngave \"%s\", and the model \"%s\"", table->name, line,
				  whole);
		g_array_append_val(batches, batch);
	}

	char *fault = history_witness(&table->history, before, (uint32_t *)batches->data,
				      batches->len, &seen);

	if (fault)
		soak_fail("in %s, %s", table->name, fault);
	soak.tallies[TALLY_TABLE_ANSWERS]++;
	return seen;
}

/* The statement may have seen any deletion from those of `contents` up to `last_first`. */
static void judge_answer(struct inquiry inquiry, GPtrArray *found, struct contents contents,
			 uint32_t last_first)
{
	if (inquiry.is_of_view)
		contents.first = last_first = 0;
	for (;; contents.first += BATCHES_DELETED_AT_ONCE) {
		g_autoptr(GPtrArray) expected = question_answer(inquiry.question, inquiry.period,
								inquiry.table->seed, contents);
		g_autofree char *difference = answers_differ(found, expected);

		if (!difference)
			break;
		if (contents.first >= last_first)
			soak_fail("%s\nis wrong for batches %u to %u: %s", inquiry.request.sql,
				  contents.first, contents.end, difference);
	}
	soak.tallies[inquiry.is_of_view ? TALLY_VIEW_ANSWERS : TALLY_TABLE_ANSWERS]++;
}

bool inquire_settled(struct client *client, struct inquiry inquiry)
{
	struct history *history = &inquiry.table->history;
	struct contents before = history_known(history);
	g_autoptr(GPtrArray) results = NULL;

	if (client_run(client, inquiry.request, &results) != ENDING_DONE)
		return false;
	judge_answer(inquiry, results->pdata[0], before, history_tried(history).first);
	return true;
}

bool inquire_witnessed(struct client *client, struct inquiry inquiry)
{
	struct contents before = history_known(&inquiry.table->history);
	g_autoptr(GPtrArray) results = NULL;
	g_autofree char *opening = g_strdup_printf(
		"BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; " WITNESS, inquiry.table->name);
	g_autofree char *rest = g_strconcat(inquiry.request.sql, "; COMMIT", NULL);

	inquiry.request.opening = opening;
	inquiry.request.sql = rest;
	if (client_run(client, inquiry.request, &results) != ENDING_DONE)
		return false;

	struct contents seen = judge_witness(inquiry.table, before, results->pdata[0]);

	judge_answer(inquiry, results->pdata[1], seen, seen.first);
	return true;
}

bool inquire_contents(struct client *client, struct table *table)
{
	struct contents before = history_known(&table->history);
	g_autoptr(GPtrArray) results = NULL;
	g_autofree char *sql = g_strdup_printf(WITNESS, table->name);

	if (client_run(client, (struct request){sql}, &results) != ENDING_DONE)
		return false;
	judge_witness(table, before, results->pdata[0]);
	return true;
}
