/* How a run behaves: its pace, its figures, and its failures. */
#include <unistd.h>

#include "tests/dataplane/exec/rig.h"
#include "weir/storage/base/random.h"

static const struct rig_settings here = {"here", 2, GIB};
static const struct rig_settings on_nodes = {"on nodes", 2, GIB, true};
static const struct rig_settings cramped = {"cramped", 1, 5 * MIB};

static int open_rig(void **state)
{
	rig_init(*state = g_new(struct rig, 1));
	return 0;
}

static int close_rig(void **state)
{
	rig_free(*state);
	g_free(*state);
	return 0;
}

static struct rows expect_rows(struct rig *rig, const struct rig_settings *settings, size_t count)
{
	struct rows rows;
	struct error err;

	rig_start(rig, settings);
	assert_ok(rig_read(rig, &rows, &err), &err);
	assert_int_equal(rows.count, count);
	return rows;
}

/* Returns how many rows came first. */
static size_t expect_failure(struct rig *rig, const struct rig_settings *settings,
			     const char *sqlstate, const char *words)
{
	struct rows rows;
	struct error err;

	rig_start(rig, settings);
	assert_true(rig_read(rig, &rows, &err) < 0);
	rig_stop(rig);
	if (strcmp(err.sqlstate, sqlstate) != 0 || !strstr(err.message, words))
		fail_msg("the error was %s: %s", err.sqlstate, err.message);
	return rows.count;
}

static void wait_until_done(struct rig *rig)
{
	while (!execution_is_over(rig->execution))
		usleep(1000);
}

/* Each row of the table, `times` times. */
static void write_copies(struct draft *draft, uint32_t table, int64_t times)
{
	const struct expr *count = draft_number(draft, times);

	draft_stage(draft, FROM_TABLE(table));
	draft_step(draft, (struct plan_step){STEP_REPEAT, 1,
					     arena_copy(&draft->arena, &count, sizeof(count))});
}

static void a_limit_stops_the_scan(void **state)
{
	struct rig *rig = *state;

	draft_stage(&rig->draft, FROM_TABLE(TABLE_LARGE));
	draft_limit(&rig->draft, 1020, 10);
	expect_rows(rig, &here, 10);
	assert_in_range(rig->job.counters.rows_scanned, 1030, 4 * BATCH_ROWS);
	rig_stop(rig);
	expect_rows(rig, &on_nodes, 10);
	assert_int_equal(rig->job.counters.tuples_merged, NODE_COUNT * 1030);
	rig_stop(rig);
	draft_limit(&rig->draft, 0, 0);
	expect_rows(rig, &here, 0);
	assert_int_equal(rig->job.counters.rows_scanned, 0);
	rig_stop(rig);
}

static void nodes_send_only_their_top_rows(void **state)
{
	struct rig *rig = *state;

	draft_stage(&rig->draft, FROM_TABLE(TABLE_LARGE));
	draft_order(&rig->draft, (struct order_key){COLUMN_ID, true});
	draft_limit(&rig->draft, 2, 3);
	assert_int_equal(expect_rows(rig, &on_nodes, 3).items[0]->value, LARGE_ROWS - 3);
	assert_int_equal(rig->job.counters.tuples_merged, NODE_COUNT * 5);
	rig_stop(rig);
}

static void figures_count_each_row_once(void **state)
{
	struct rig *rig = *state;

	draft_stage(&rig->draft, FROM_TABLE(TABLE_LARGE));
	DRAFT_SELECT(&rig->draft, COLUMN_ID);
	draft_group(&rig->draft);
	draft_stage(&rig->draft, FROM_STAGE(0));
	draft_where(&rig->draft, 0, "<", 7);
	for (int nodes = 0; nodes <= NODE_COUNT; nodes += NODE_COUNT) {
		uint64_t start_ns = clock_now_ns();

		expect_rows(rig, nodes ? &on_nodes : &here, 7);

		const struct stage_figures *figures = execution_figures(rig->execution);

		assert_int_equal(figures[0].rows, LARGE_ROWS);
		assert_int_equal(figures[0].rows_scanned, LARGE_ROWS);
		assert_int_equal(figures[0].node_count, nodes);
		assert_int_equal(figures[0].wire_bytes, rig->job.counters.wire_bytes);
		assert_int_equal(figures[1].rows, 7);
		assert_int_equal(figures[1].rows_scanned + figures[1].node_count, 0);
		assert_in_range(execution_first_row_ns(rig->execution), start_ns, clock_now_ns());
		assert_true(execution_progress(rig->execution) == 1);
		rig_stop(rig);
	}
}

static void the_work_does_not_wait_for_its_reader(void **state)
{
	struct rig *rig = *state;
	struct rows rows;
	struct error err;

	write_copies(&rig->draft, TABLE_LARGE, 5);
	rig_start(rig, &cramped);
	wait_until_done(rig);
	assert_true(rig->job.counters.spill_bytes > 0);
	assert_ok(rig_read(rig, &rows, &err), &err);
	assert_int_equal(rows.count, 5 * LARGE_ROWS);
	for (size_t i = 0; i < rows.count; i++)
		assert_int_equal(rows.items[i][COLUMN_ID].value, i / 5);
	rig_stop(rig);
}

static void rows_come_before_the_work_ends_and_cancelling_ends_it(void **state)
{
	struct rig *rig = *state;
	struct batch batch;
	struct error err;

	write_copies(&rig->draft, TABLE_SMALL, INT64_MAX);
	rig_start(rig, &here);
	assert_int_equal(execution_next(rig->execution, NO_DEADLINE, &batch, &err), EXECUTION_ROWS);
	job_fail(&rig->job, error_set(&err, -ECANCELED, "enough"), &err);
	assert_int_equal(execution_next(rig->execution, NO_DEADLINE, &batch, &err), -ECANCELED);
	assert_string_equal(err.message, "enough");
	rig_stop(rig);
}

static void a_deadline_passes_and_an_abandoned_run_stops(void **state)
{
	struct rig *rig = *state;
	uint64_t deadline_ns = clock_now_ns() + 5 * NS_PER_MS;
	struct batch batch;
	struct error err;

	write_copies(&rig->draft, TABLE_SMALL, INT64_MAX);

	/* No row passes, though no index can tell that. */
	const struct expr *id = draft_column(&rig->draft, COLUMN_ID);

	draft_step(&rig->draft, (struct plan_step){STEP_FILTER, .condition = draft_operator(
									&rig->draft, id, "<", id)});
	rig_start(rig, &here);
	assert_int_equal(execution_next(rig->execution, deadline_ns, &batch, &err),
			 EXECUTION_PENDING);
	assert_true(clock_now_ns() >= deadline_ns);
	assert_int_equal(execution_first_row_ns(rig->execution), 0);
	rig_stop(rig);
}

static void an_error_follows_the_rows_before_it(void **state)
{
	struct rig *rig = *state;
	struct draft *draft = &rig->draft;

	draft_stage(draft, FROM_TABLE(TABLE_LARGE));

	const struct expr *quotient =
		draft_operator(draft, draft_number(draft, 1), "/",
			       draft_operator(draft, draft_column(draft, COLUMN_ID), "-",
					      draft_number(draft, 5000)));

	draft_step(draft, (struct plan_step){STEP_PROJECT, 1, &quotient});
	assert_int_equal(expect_failure(rig, &cramped, "22012", "zero"), 4 * BATCH_ROWS);

	/* Nothing computes a column that nothing reads. */
	draft_step(draft, (struct plan_step){STEP_PROJECT});
	expect_rows(rig, &here, LARGE_ROWS);
	rig_stop(rig);
}

static void a_subquery_with_two_rows_fails(void **state)
{
	struct rig *rig = *state;

	write_copies(&rig->draft, TABLE_SMALL, INT64_MAX);
	DRAFT_SELECT(&rig->draft, COLUMN_ID);
	rig->draft.stage->is_parameter = true;
	draft_stage(&rig->draft, FROM_TABLE(TABLE_SMALL));
	expect_failure(rig, &here, "21000", "more than one row");
	expect_failure(rig, &on_nodes, "21000", "more than one row");
}

static void a_side_that_is_too_large_is_refused(void **state)
{
	struct rig *rig = *state;

	write_copies(&rig->draft, TABLE_LARGE, 3);
	draft_stage(&rig->draft, FROM_TABLE(TABLE_SMALL));
	draft_step(&rig->draft, ON_COLUMNS(&rig->draft, STEP_JOIN, COLUMN_ID));
	expect_failure(rig, &cramped, "54000", "120000 rows");
	expect_failure(rig, &(struct rig_settings){"nodes", 1, 5 * MIB, true}, "54000",
		       "120000 rows");
}

static void the_spill_limit_fails_the_query(void **state)
{
	struct rig *rig = *state;

	write_copies(&rig->draft, TABLE_LARGE, 5);
	draft_order(&rig->draft, (struct order_key){COLUMN_TEXT});
	assert_int_equal(expect_failure(rig, &(struct rig_settings){"full", 1, 5 * MIB, false, MIB},
					"53100", "limit"),
			 0);
}

static void long_values_sort_in_many_passes(void **state)
{
	enum {
		COUNT = 600,
		SIZE = 40000
	};
	struct rig *rig = *state;
	struct scalar *cells = ARENA_NEW(&rig->draft.arena, struct scalar, COUNT);
	char *text = memset(arena_alloc(&rig->draft.arena, SIZE), 'x', SIZE);

	for (size_t i = 0; i < COUNT; i++) {
		g_snprintf(text + 100, 8, "%07zu", i * 7 % COUNT);
		text[107] = 'x';
		cells[i].value = datum_from_text(&rig->draft.arena, text, SIZE);
	}
	draft_stage(&rig->draft,
		    (struct plan_source){SOURCE_ROWS, 0, COUNT, 1, &(enum type){TYPE_TEXT}, cells});
	draft_stage(&rig->draft, FROM_STAGE(0));
	draft_order(&rig->draft, (struct order_key){0});

	struct rows rows =
		expect_rows(rig, &(struct rig_settings){"a third of them", 1, 8 * MIB}, COUNT);

	for (size_t i = 0; i < COUNT; i++) {
		const char *sorted = datum_to_text(&rows.items[i]->value).data;

		assert_int_equal(g_ascii_strtoull(sorted + 100, NULL, 10), i);
	}
	assert_true(rig->job.counters.spill_bytes > 4 * COUNT * SIZE);
	rig_stop(rig);
}

static void the_longest_list_of_steps_runs(void **state)
{
	struct rig *rig = *state;
	struct draft *draft = &rig->draft;
	struct plan_step *steps = ARENA_NEW(&draft->arena, struct plan_step, PLAN_STEPS_MAX);

	draft_stage(draft, FROM_TABLE(TABLE_SMALL));
	DRAFT_SELECT(draft, COLUMN_ID);
	draft_stage(draft, FROM_STAGE(0));
	draft->steps->items = steps;
	while (draft->steps->count < PLAN_STEPS_MAX - 1)
		draft_step(draft, ON_COLUMNS(draft, STEP_JOIN, 0));
	DRAFT_SELECT(draft, 0);
	expect_rows(rig, &here, rig_tables[TABLE_SMALL].count);
	rig_stop(rig);
}

static void cut_last_byte(struct buffer *bytes)
{
	bytes->size--;
}

static void change_version(struct buffer *bytes)
{
	bytes->data[4]++;
}

static void cut_or_newer_bytes_are_refused(void **state)
{
	struct rig *rig = *state;

	draft_stage(&rig->draft, FROM_TABLE(TABLE_SMALL));
	rig->tamper_stream = cut_last_byte;
	expect_failure(rig, &on_nodes, "XX001", "cut short");
	rig->tamper_stream = change_version;
	expect_failure(rig, &on_nodes, "XX001", "version");
	rig->tamper_stream = NULL;
	rig->tamper_request = cut_last_byte;
	expect_failure(rig, &on_nodes, "XX001", "damaged");
	rig->tamper_request = change_version;
	expect_failure(rig, &on_nodes, "XX001", "version");
}

static void write_every_clause(struct draft *draft)
{
	const struct rows *rows = &rig_tables[TABLE_SMALL];

	draft_stage(draft, (struct plan_source){SOURCE_ROWS, 0, 1, COLUMN_COUNT, rows->shape.types,
						rows->items[1]});
	DRAFT_SELECT(draft, COLUMN_SMALL, COLUMN_ADDRESS);
	draft_stage(draft, FROM_TABLE(TABLE_SMALL));
	draft_where(draft, COLUMN_SMALL, "<", 9);
	draft_step(draft, ON_COLUMNS(draft, STEP_MEMBER, COLUMN_SMALL));

	struct plan_step *join = draft_step(draft, ON_COLUMNS(draft, STEP_JOIN, COLUMN_SMALL));

	join->address = draft_column(draft, COLUMN_ADDRESS);
	join->keeps_unmatched = true;
	DRAFT_SELECT(draft, COLUMN_TEXT, COLUMN_COUNT);
	draft_group(draft);
	draft_step(draft, ON_COLUMNS(draft, STEP_REPEAT, 2));
	draft_order(draft, (struct order_key){0, true});
	draft_limit(draft, 1, 20);
}

/* Whatever the decoder lets through must run without harm, which the sanitizers judge. */
static void a_damaged_plan_is_refused_or_safe(void **state)
{
	struct rig *rig = *state;
	struct buffer bytes = {0};
	struct buffer again = {0};
	const struct plan *plan;
	struct error err;
	struct rows rows;
	uint64_t seed = 1;

	write_every_clause(&rig->draft);
	plan_encode(&rig->draft.plan, &bytes);
	assert_ok(
		plan_decode((struct span){bytes.data, bytes.size}, &rig->draft.arena, &plan, &err),
		&err);
	plan_encode(plan, &again);
	assert_int_equal(again.size, bytes.size);
	assert_memory_equal(again.data, bytes.data, bytes.size);
	for (size_t at = 0; at < bytes.size; at++) {
		struct span damaged = {again.data, again.size};

		assert_true(plan_decode((struct span){bytes.data, at}, &rig->draft.arena, &plan,
					&err) < 0);
		again.data[at] ^= (uint8_t)(1 << random_below(&seed, 3));
		if (plan_decode(damaged, &rig->draft.arena, &plan, &err) == 0) {
			rig->draft.plan.stages = plan->stages;
			rig_start(rig, &here);
			assert_true(rig_read(rig, &rows, &err) <= EXECUTION_DONE);
			rig_stop(rig);
		}
		again.data[at] = bytes.data[at];
	}
	buffer_free(&bytes);
	buffer_free(&again);
}

#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, open_rig, close_rig)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_limit_stops_the_scan),
		RIG_TEST(nodes_send_only_their_top_rows),
		RIG_TEST(figures_count_each_row_once),
		RIG_TEST(the_work_does_not_wait_for_its_reader),
		RIG_TEST(rows_come_before_the_work_ends_and_cancelling_ends_it),
		RIG_TEST(a_deadline_passes_and_an_abandoned_run_stops),
		RIG_TEST(an_error_follows_the_rows_before_it),
		RIG_TEST(a_subquery_with_two_rows_fails),
		RIG_TEST(a_side_that_is_too_large_is_refused),
		RIG_TEST(the_spill_limit_fails_the_query),
		RIG_TEST(long_values_sort_in_many_passes),
		RIG_TEST(the_longest_list_of_steps_runs),
		RIG_TEST(cut_or_newer_bytes_are_refused),
		RIG_TEST(a_damaged_plan_is_refused_or_safe),
	};

	rig_make_tables();

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	rig_free_tables();
	return failures;
}
