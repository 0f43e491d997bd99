#include "tests/soak/views.h"

#include "tests/soak/inquiry.h"

/* Loads overtake each other by less than this, so no row is late. */
#define LATENESS_S (BATCHES_AHEAD_MAX * BATCH_STEP_S + BATCH_SPAN_S)
#define ASKED_S 400
#define LASTING_COUNT TABLE_COUNT
#define VIEW_COUNT COUNT_OF(questions)

/* The tables take these in turn. The last two on each can share their work. */
static const struct question questions[] = {
	{MEASURE_TOTALS, .key_count = 1, {FIELD_TIME}, 300, 300},
	{MEASURE_TOTALS, .key_count = 1, {FIELD_TIME}, 300, 300},
	{MEASURE_BOTH, FIELD_SOURCE, 2, {FIELD_TIME, FIELD_DEVICE}, 60, 60},
	{MEASURE_BOTH, FIELD_SOURCE, 2, {FIELD_TIME, FIELD_TAG}, 150, 60, .ports_below = 300},
	{MEASURE_BOTH, FIELD_SOURCE, 2, {FIELD_TIME, FIELD_DEVICE}, 60, 60, .distinct_above = 250},
	{MEASURE_BOTH, FIELD_SOURCE, 2, {FIELD_TIME, FIELD_TAG}, 150, 60, .ports_below = 300},
};

static struct view {
	size_t place;
	unsigned edition;
	int64_t whole_from_s; /* earlier windows may lack rows that were deleted before it was made
			       */
	char name[32];
} views[VIEW_COUNT];

static GMutex lock; /* of `views` */

static struct view view_at(size_t place)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	return views[place];
}

static struct table *table_of(const struct view *view)
{
	return &soak.tables[view->place % TABLE_COUNT];
}

/* If the appliance dies while the view is being filled, the next one must finish that. */
static void make_view(struct client *client, size_t place)
{
	struct view view = {place, view_at(place).edition + 1};
	struct table *table = table_of(&view);
	g_autoptr(GString) query = g_string_new(NULL);

	g_snprintf(view.name, sizeof(view.name), "view%zu_%u", place, view.edition);
	question_append(query, &questions[place], table->name, NULL);
	client_insist(client,
		      "CREATE MATERIALIZED VIEW IF NOT EXISTS %s WITH (lateness = '%d s') AS %s",
		      view.name, LATENESS_S, query->str);
	while (client_insist(client, "SELECT count(*) FROM weir.standing WHERE state = 'filling'"))
		g_usleep(G_USEC_PER_SEC / 4);

	uint32_t first = history_tried(&table->history).first;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	view.whole_from_s = first ? batch_start_s(first) + BATCH_SPAN_S : 0;
	views[place] = view;
	soak.tallies[TALLY_VIEWS_MADE]++;
}

void views_make(struct client *client)
{
	for (size_t place = 0; place < VIEW_COUNT; place++)
		make_view(client, place);
}

static void check_health(struct client *client)
{
	if (client_insist(client, "SELECT count(*) FROM weir.standing "
				  "WHERE state = 'stopped' OR late_rows > 0"))
		soak_fail("a view has stopped, or has counted a row as late");
}

void views_renew(struct client *client)
{
	static size_t turn;
	struct view old = view_at(LASTING_COUNT + turn++ % (VIEW_COUNT - LASTING_COUNT));

	check_health(client);
	make_view(client, old.place);
	client_insist(client, "DROP MATERIALIZED VIEW IF EXISTS %s", old.name);
	client_rest(client, 10000);
}

static bool was_replaced(const void *context, const char *sqlstate)
{
	const struct view *view = context;

	return strcmp(sqlstate, "42P01") == 0 && view_at(view->place).edition != view->edition;
}

static struct inquiry inquiry_of(const struct view *view, const char *sql, struct period period)
{
	return (struct inquiry){{sql, .excuses = was_replaced, view},
				table_of(view),
				&questions[view->place],
				period,
				.is_of_view = true};
}

static bool ask_all_since(struct client *client, const struct view *view, int64_t from_s)
{
	struct period period = {MAX(from_s, view->whole_from_s), INT32_MAX};
	g_autoptr(GString) sql = g_string_new(NULL);

	g_string_printf(sql, "SELECT * FROM %s", view->name);
	period_append(sql, "w", period);
	return inquire_witnessed(client, inquiry_of(view, sql->str, period));
}

/* Waits for the last windows that the known loads are sure to close. */
static bool ask_closed(struct client *client, const struct view *view)
{
	int64_t reached_s = batch_start_s(history_known(&table_of(view)->history).end - 1);
	int64_t last_s = reached_s - LATENESS_S - questions[view->place].window_s;
	struct period period = {MAX(last_s - ASKED_S, view->whole_from_s), last_s};
	g_autoptr(GString) sql = g_string_new(NULL);

	g_string_printf(sql, "CALL await_windows('%s', ", view->name);
	time_append(sql, last_s);
	g_string_append_printf(sql, "); SELECT * FROM closed_windows('%s', ", view->name);
	time_append(sql, period.from_s);
	g_string_append(sql, ", ");
	time_append(sql, period.until_s);
	g_string_append(sql, ")");
	return inquire_settled(client, inquiry_of(view, sql->str, period));
}

void views_ask(struct client *client)
{
	struct view view = view_at(client_draw(client, VIEW_COUNT));
	int64_t now_s = batch_start_s(history_known(&table_of(&view)->history).end);

	if (client_draw(client, 3))
		ask_all_since(client, &view, now_s - ASKED_S);
	else
		ask_closed(client, &view);
}

void views_audit(struct client *client)
{
	for (const struct view *view = views; view < views + VIEW_COUNT; view++)
		if (!ask_closed(client, view) || !ask_all_since(client, view, 0))
			soak_fail("%s cannot be read", view->name);
	check_health(client);
}
