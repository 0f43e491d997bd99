/* The global plan as views come and go, and as it is stored and restored. */
#include "control/sharing/graph.h"
#include "tests/control/sharing/fixture.h"
#include "tools/bench/rules.h"

#define CLASSES 100
#define VIEW(window, filter, rest)                                                                 \
	"SELECT tumble(ts, interval '" window "'), s, count(DISTINCT ip) FROM t WHERE " filter     \
	" GROUP BY 1, 2 " rest

static int add_rule(struct global_plan *plan, const char *name, size_t class, size_t spelling)
{
	struct buffer sql = {0};

	rule_write(1, class, spelling, "event_base", &sql);
	int is_new = fixture_add(plan, name, (char *)sql.data);

	buffer_free(&sql);
	return is_new;
}

static void test_each_class_has_one_plan(void **state)
{
	struct global_plan *plan = global_plan_create(NULL);
	uint64_t plans[CLASSES];

	(void)state;
	for (size_t i = 0; i < (size_t)120 * CLASSES; i++) {
		g_autofree char *name = g_strdup_printf("v%zu", i);

		add_rule(plan, name, i % CLASSES, i / CLASSES);
		uint64_t found = global_plan_find(plan, name)->shared_plan;

		if (i < CLASSES) {
			assert_true(!i || found > plans[i - 1]);
			plans[i] = found;
		}
		assert_int_equal(found, plans[i % CLASSES]);
	}
	assert_in_range(plan->judge.proofs, 1100, 1400);
	global_plan_destroy(plan);
}

/* Stands in for the catalog: records by id. */
struct shelf {
	struct arena arena;
	size_t count;
	struct plan_record *records;
};

static void save(struct global_plan *plan, struct shelf *shelf)
{
	struct plan_record *changes;
	size_t count = global_plan_take_changes(plan, &shelf->arena, &changes);

	for (size_t i = 0; i < count; i++) {
		while (shelf->count <= changes[i].id)
			LIST_PUSH(&shelf->arena, shelf->records, shelf->count, {0});
		shelf->records[changes[i].id] = changes[i];
	}
}

static size_t list_records(struct shelf *shelf, struct plan_record **records)
{
	size_t count = 0;

	*records = ARENA_NEW(&shelf->arena, struct plan_record, shelf->count);
	for (size_t i = 0; i < shelf->count; i++)
		if (shelf->records[i].bytes.size)
			(*records)[count++] = shelf->records[i];
	return count;
}

static struct global_plan *restore(struct shelf *shelf, struct budget *budget)
{
	struct global_plan *plan = global_plan_create(budget);
	struct plan_record *records;
	size_t count = list_records(shelf, &records);
	struct error err;

	assert_ok(global_plan_restore(plan, records, count, &err), &err);
	assert_null(plan->judge.solver);
	return plan;
}

static char *explain(const struct global_plan *plan, const char *name)
{
	struct buffer text = {0};

	global_plan_explain(plan, name, fixture_tables, FIXTURE_TABLE_COUNT, &text);
	char *copy = g_strdup((char *)text.data);

	buffer_free(&text);
	return copy;
}

#define SLOTS 60
#define CHURNED_CLASSES 30

static void assert_same_views(const struct global_plan *before, const struct global_plan *after,
			      const size_t classes[SLOTS])
{
	uint64_t plans[CHURNED_CLASSES] = {0};

	for (size_t slot = 0; slot < SLOTS; slot++) {
		g_autofree char *name = g_strdup_printf("v%zu", slot);
		const struct shared_view *old = global_plan_find(before, name);
		const struct shared_view *new = global_plan_find(after, name);

		assert_int_equal(!old, !new);
		if (!old || !new)
			continue;
		const struct feed *wider[] = {old->state->feeds[0][0]->wider,
					      new->state->feeds[0][0]->wider};

		assert_int_equal(old->shared_plan, new->shared_plan);
		assert_int_equal(old->state->id, new->state->id);
		assert_int_equal(wider[0] ? wider[0]->id : 0, wider[1] ? wider[1]->id : 0);
		assert_int_equal(old->state->finer ? old->state->finer->id : 0,
				 new->state->finer ? new->state->finer->id : 0);
		assert_memory_equal(old->columns, new->columns, 3 * sizeof(*old->columns));
		plans[classes[slot]] = plans[classes[slot]] ?: new->shared_plan;
		assert_int_equal(new->shared_plan, plans[classes[slot]]);
	}
}

static void test_views_come_and_go(void **state)
{
	struct budget budget;
	struct shelf shelf = {0};
	struct plan_record *records;
	size_t classes[SLOTS] = {0}, states = 0;
	uint64_t random = 1;

	(void)state;
	budget_init(&budget, NULL, GIB);
	struct global_plan *plan = global_plan_create(&budget);

	for (size_t step = 0; step < 3000; step++) {
		size_t slot = random_below(&random, SLOTS);
		g_autofree char *name = g_strdup_printf("v%zu", slot);

		if (global_plan_find(plan, name)) {
			states -= global_plan_drop(plan, name) != 0;
		} else {
			classes[slot] = random_below(&random, CHURNED_CLASSES);
			states += (size_t)add_rule(plan, name, classes[slot], step);
		}
		save(plan, &shelf);
		assert_int_equal(
			global_plan_states(plan, 4, &shelf.arena, &(const struct state **){NULL}),
			states);
		/* The second half runs in one plan, which has to reclaim its signatures. */
		if (step % 100 == 99 && (step < 1500 || step == 2999)) {
			struct global_plan *restored = restore(&shelf, &budget);

			assert_same_views(plan, restored, classes);
			global_plan_destroy(plan);
			plan = restored;
		}
	}
	for (size_t slot = 0; slot < SLOTS; slot++)
		global_plan_drop(plan, arena_printf(&shelf.arena, "v%zu", slot));
	save(plan, &shelf);
	assert_int_equal(list_records(&shelf, &records), 1);
	global_plan_destroy(plan);
	assert_int_equal(budget.used, 0);
	arena_free(&shelf.arena);
}

static struct global_plan *make_family(void)
{
	struct global_plan *plan = global_plan_create(NULL);

	fixture_add(plan, "wide", VIEW("1 minute", "b > 0", ""));
	fixture_add(plan, "fine", VIEW("1 minute", "b > 5", ""));
	fixture_add(plan, "rule", VIEW("5 minutes", "b > 5", "HAVING count(DISTINCT ip) > 20"));
	fixture_add(plan, "twin", VIEW("300 s", "6 <= b", "HAVING count(DISTINCT ip) >= 21"));
	fixture_add(plan, "loud", VIEW("5 minutes", "b > 5", "HAVING count(DISTINCT ip) > 99"));
	fixture_add(plan, "hourly", VIEW("1 hour", "b > 5", ""));
	fixture_add(plan, "narrow", VIEW("1 minute", "b > 5 AND ok", ""));
	return plan;
}

static void test_explain_names_all_that_is_shared(void **state)
{
	struct global_plan *plan = make_family();
	g_autofree char *text = explain(plan, "rule");

	(void)state;
	assert_string_equal(
		text,
		"Shared plan 11: having (count(DISTINCT ip) > 20)\n"
		"  Fully merged with: twin\n"
		"  State 10: count(DISTINCT ip) by tumble(ts, '00:05:00'), s, lateness 00:00:00\n"
		"    Shares this state with: loud\n"
		"    Windows that read its sets: hourly\n"
		"    Reads the sets of state 7: tumble(ts, '00:01:00')\n"
		"      Of: fine\n"
		"    Feed 6: t where (b > 5)\n"
		"      Shares these rows with: fine, hourly\n"
		"      Narrower filters that read them: narrow\n"
		"      Reads the rows of feed 2: t where (b > 0)\n"
		"        Of: wide\n");
	global_plan_destroy(plan);
}

static void test_readers_move_up_when_a_view_is_dropped(void **state)
{
	struct global_plan *plan = global_plan_create(NULL);

	(void)state;
	fixture_add(plan, "fine",
		    "SELECT tumble(ts, interval '1 minute'), a, s, min(b), max(b) "
		    "FROM t WHERE c > 0 GROUP BY 1, 2, 3");
	fixture_add(plan, "middle",
		    "SELECT tumble(ts, interval '5 minutes'), s, a, max(b), min(b) "
		    "FROM t WHERE c > 0 GROUP BY 1, 2, 3");
	fixture_add(plan, "coarse",
		    "SELECT tumble(ts, interval '1 hour'), s, a, max(b) "
		    "FROM t WHERE c > 0 GROUP BY 1, 2, 3");
	fixture_add(plan, "narrowest", VIEW("1 minute", "c > 9", ""));
	fixture_add(plan, "narrow", VIEW("1 minute", "c > 5", ""));
	const struct state *fine = global_plan_find(plan, "fine")->state;
	const struct state *coarse = global_plan_find(plan, "coarse")->state;
	const struct feed *narrowest = global_plan_find(plan, "narrowest")->state->feeds[0][0];

	assert_ptr_equal(coarse->finer, global_plan_find(plan, "middle")->state);
	assert_ptr_equal(narrowest->wider, global_plan_find(plan, "narrow")->state->feeds[0][0]);
	assert_true(global_plan_drop(plan, "middle") && global_plan_drop(plan, "narrow"));
	assert_ptr_equal(coarse->finer, fine);
	assert_memory_equal(coarse->finer_columns, ((uint32_t[]){0, 2, 1, 4}),
			    4 * sizeof(uint32_t));
	assert_ptr_equal(narrowest->wider, fine->feeds[0][0]);
	global_plan_destroy(plan);
}

static void test_a_wide_filter_is_found_in_a_crowd(void **state)
{
	struct global_plan *plan = global_plan_create(NULL);

	(void)state;
	for (int i = 0; i < 200; i++) {
		g_autofree char *name = g_strdup_printf("v%d", i);
		g_autofree char *sql = g_strdup_printf(VIEW("1 minute", "a = 6 AND b = %d", ""), i);

		if (i == 100)
			fixture_add(plan, "wide", VIEW("1 minute", "a = 6", ""));
		fixture_add(plan, name, sql);
	}
	assert_int_equal(node_of_feed(global_plan_find(plan, "wide")->state->feeds[0][0])
				 ->node.children.count,
			 200);
	global_plan_destroy(plan);
}

/* Whatever one byte is changed to, the records are refused, or give a plan that can be used. */
static void test_damaged_records(void **state)
{
	struct global_plan *plan = make_family();
	struct shelf shelf = {0};
	struct plan_record *records;
	size_t refused = 0;
	struct error err;

	(void)state;
	save(plan, &shelf);
	global_plan_destroy(plan);
	size_t count = list_records(&shelf, &records);

	for (size_t i = 0; i < count; i++) {
		for (size_t at = 0; at < records[i].bytes.size; at++) {
			uint8_t *byte = (uint8_t *)records[i].bytes.data + at, flip = 1 << at % 3;

			*byte ^= flip;
			plan = global_plan_create(NULL);
			if (global_plan_restore(plan, records, count, &err) < 0) {
				assert_string_equal(err.sqlstate, "XX001");
				refused++;
			} else {
				global_plan_drop(plan, "fine");
			}
			global_plan_destroy(plan);
			*byte ^= flip;
		}
	}
	assert_true(refused > 500);
	arena_free(&shelf.arena);
}

static void test_a_failed_add_changes_nothing(void **state)
{
	struct arena arena = {0};
	struct budget budget;
	struct view_form form;
	struct error err;
	size_t failures = 0;

	(void)state;
	budget_init(&budget, NULL, GIB);
	struct global_plan *plan = global_plan_create(&budget);

	fixture_add(plan, "narrow", VIEW("1 minute", "b > 5", ""));
	g_autofree char *before = explain(plan, "narrow");

	assert_ok(fixture_form(VIEW("1 minute", "b > 0", ""), &arena, &form, &err), &err);
	for (budget.limit = budget.used;
	     global_plan_add(plan, "wide", &form, &(struct view_settings){"UTC"}, &err) < 0;
	     budget.limit += 256) {
		g_autofree char *after = explain(plan, "narrow");

		assert_string_equal(err.sqlstate, "53200");
		assert_string_equal(after, before);
		assert_int_equal(g_hash_table_size(plan->nodes), 4);
		failures++;
	}
	assert_true(failures > 3);
	global_plan_destroy(plan);
	assert_int_equal(budget.used, 0);
	arena_free(&arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_class_has_one_plan),
		cmocka_unit_test(test_views_come_and_go),
		cmocka_unit_test(test_explain_names_all_that_is_shared),
		cmocka_unit_test(test_readers_move_up_when_a_view_is_dropped),
		cmocka_unit_test(test_a_wide_filter_is_found_in_a_crowd),
		cmocka_unit_test(test_damaged_records),
		cmocka_unit_test(test_a_failed_add_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
