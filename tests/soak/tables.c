#include "tests/soak/tables.h"

#include "tests/soak/inquiry.h"

static enum ending send_load(struct client *client, struct request request)
{
	soak.loads_under_way++;

	enum ending ending = client_run(client, request, NULL);

	soak.loads_under_way--;
	return ending;
}

/* A load that was cut off is looked for, as a user would, and sent again only if it is not in. */
static void load_batch(struct client *client, struct table *table, uint32_t batch)
{
	g_autofree char *sql = g_strdup_printf("COPY %s FROM STDIN (FORMAT csv)", table->name);
	g_autofree char *rows = batch_csv(table->seed, batch);
	struct request request = {sql, rows};
	enum ending ending;

	if (client_draw(client, 20) == 0)
		client_abandon(client, request);
	while ((ending = send_load(client, request)) != ENDING_DONE) {
		while (ending == ENDING_CUT_OFF && !inquire_contents(client, table))
			continue;

		bool is_in = contents_loaded(history_known(&table->history), batch);

		if (is_in && ending == ENDING_REFUSED)
			soak_fail("%s has batch %u, whose load failed", table->name, batch);
		if (ending == ENDING_CUT_OFF)
			soak.tallies[is_in ? TALLY_CUT_OFF_IN : TALLY_CUT_OFF_OUT]++;
		if (is_in)
			return;
	}
	history_end_load(&table->history, batch);
	soak.tallies[TALLY_LOADS]++;
}

void tables_make(struct client *client)
{
	g_autoptr(GString) copies = g_string_new("(0)");

	for (unsigned i = 1; i < COPY_COUNT; i++)
		g_string_append_printf(copies, ", (%u)", i);
	client_insist(client, "CREATE TABLE copies (copy int); INSERT INTO copies VALUES %s",
		      copies->str);
	for (struct table *table = soak.tables; table < soak.tables + TABLE_COUNT; table++) {
		uint32_t batch = 0;

		client_insist(client, "CREATE TABLE %s " ROWS_DEFINITION " WITH (%s)", table->name,
			      table->options);
		while (batch < BATCHES_LIVE_MIN && history_begin_load(&table->history, &batch))
			load_batch(client, table, batch);
	}
}

void tables_load(struct client *client)
{
	struct table *table = &soak.tables[client->number % TABLE_COUNT];
	uint32_t batch;

	if (history_begin_load(&table->history, &batch))
		load_batch(client, table, batch);
	client_rest(client, 1200);
}

/* Most compaction is left to the appliance. */
void tables_trim(struct client *client)
{
	static const char *const manners[] = {"", ", rewrite => true",
					      ", zorder_by => 'source, port'"};
	struct table *table = &soak.tables[client->number % TABLE_COUNT];
	uint32_t first;

	if (history_begin_deletion(&table->history, &first)) {
		client_insist(client, "DELETE FROM %s WHERE batch < %u", table->name, first);
		history_end_deletion(&table->history, first);
		soak.tallies[TALLY_DELETIONS]++;
	} else if (client_draw(client, 60) == 0) {
		client_insist(client, "CALL optimize('%s'%s)", table->name,
			      manners[client_draw(client, COUNT_OF(manners))]);
	}
	client_rest(client, 1000);
}

static struct question draw_question(struct client *client)
{
	static const struct question shapes[] = {
		{.counted = FIELD_SOURCE},
		{.counted = FIELD_SOURCE, 1, {FIELD_DEVICE}},
		{.counted = FIELD_SOURCE, 2, {FIELD_DEVICE, FIELD_TAG}},
		{.counted = FIELD_SOURCE, 1, {FIELD_PORT}},
		{.counted = FIELD_PORT, 1, {FIELD_SOURCE}, .distinct_above = 3},
		{.counted = FIELD_TAG, 2, {FIELD_BATCH, FIELD_DEVICE}},
		{.counted = FIELD_BYTES, 1, {FIELD_TAG}},
	};
	struct question question = shapes[client_draw(client, COUNT_OF(shapes))];

	question.measures =
		client_draw(client, 2) ? MEASURE_BOTH : MEASURE_DISTINCT + client_draw(client, 2);
	question.ports_below = client_draw(client, 2) ? client_draw(client, PORT_COUNT) : 0;
	return question;
}

static void ask(struct client *client, struct table *table, struct question question,
		struct period period, bool (*inquire)(struct client *, struct inquiry))
{
	g_autoptr(GString) sql = g_string_new(NULL);

	question_append(sql, &question, table->name, &period);
	inquire(client, (struct inquiry){{sql->str}, table, &question, period});
}

void tables_ask(struct client *client)
{
	/* Its tuples do not fit in memory. */
	static const struct question large = {MEASURE_BOTH, FIELD_BYTES, .is_copied = true};
	struct table *table = &soak.tables[client_draw(client, TABLE_COUNT)];
	struct contents known = history_known(&table->history);
	int64_t start_s = batch_start_s(known.first), end_s = batch_start_s(known.end);
	int64_t cut_s = start_s + client_draw(client, (uint64_t)(end_s - start_s));
	uint32_t kind = client_draw(client, 200);

	if (kind == 0)
		ask(client, table, large, (struct period){0, end_s}, inquire_settled);
	else if (kind % 2)
		ask(client, table, draw_question(client), (struct period){0, cut_s},
		    inquire_settled);
	else
		ask(client, table, draw_question(client), (struct period){cut_s, INT32_MAX},
		    inquire_witnessed);
}

void tables_audit(struct client *client)
{
	for (struct table *table = soak.tables; table < soak.tables + TABLE_COUNT; table++)
		if (!inquire_contents(client, table))
			soak_fail("%s cannot be read", table->name);
	client_insist(client, "CALL check_table()");
}
