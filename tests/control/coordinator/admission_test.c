#include "control/coordinator/admission.h"
#include "control/coordinator/roster.h"
#include "tests/support/test.h"
#include "weir/storage/base/clock.h"
#include "weir/storage/base/random.h"

static const struct grant_case {
	const char *name;
	size_t pool_mib;
	size_t held_mib;
	unsigned running;
	unsigned waiting;
	size_t grant_mib;
} grants[] = {
	{"a lone query gets most of the pool", 1024, 0, 0, 1, 768},
	{"a second query starts beside it", 1024, 768, 1, 1, 128},
	{"queries that wait together share equally", 1024, 0, 0, 4, 256},
	{"a crowd shares among the slots", 1024, 0, 0, 100, 128},
	{"a useless remainder is granted too", 100, 0, 0, 1, 100},
	{"no grant is under the least", 200, 0, 0, 100, 32},
	{"a query waits for memory", 1024, 1000, 2, 1, 0},
	{"a query waits for a slot", 1024, 256, ADMISSION_SLOTS, 1, 0},
	{"a pool that is overdrawn grants nothing", 1024, 2000, 0, 1, 0},
};

static void test_grant(void **state)
{
	const struct grant_case *row = *state;
	struct admission_state now = {row->pool_mib * MIB, row->held_mib * MIB, row->running,
				      row->waiting};

	assert_int_equal(admission_grant(&now), row->grant_mib * MIB);
}

static void grants_never_pass_the_pool(void **state)
{
	uint64_t random = 1;

	(void)state;
	for (int round = 0; round < 10000; round++) {
		struct admission_state now = {.pool_bytes = GRANT_MIN + random_below(&random, GIB)};
		size_t grant;

		do {
			now.waiting = 1 + (unsigned)random_below(&random, 12);
			grant = admission_grant(&now);
			now.held_bytes += grant;
			now.running += grant > 0;
		} while (grant);
		assert_in_range(now.running, 1, ADMISSION_SLOTS);
		assert_in_range(now.held_bytes, GRANT_MIN, now.pool_bytes);
	}
}

static void a_node_grants_its_share_but_no_less_than_the_appliance_would(void **state)
{
	(void)state;
	assert_int_equal(admission_node_grant(GIB, 0.25), 256 * MIB);
	assert_int_equal(admission_node_grant(128 * MIB, 0.001), GRANT_MIN);
	assert_int_equal(admission_node_grant(GRANT_MIN / 2, 0.001), GRANT_MIN / 2);
	assert_int_equal(admission_node_grant(GIB, 1), GIB);
	assert_int_equal(admission_node_grant(GIB, 0), GIB);
}

/* A roster with room for one query, which `holder` has taken. */
struct queue {
	struct resources resources;
	struct roster *roster;
	struct query *holder;
};

struct waiter {
	struct query *query;
	GThread *thread;
	struct error err;
	int rc;
};

static int open_queue(void **state)
{
	struct queue *queue = *state = g_new0(struct queue, 1);
	struct error err;

	queue->resources.threads = 4;
	budget_init(&queue->resources.budget, NULL, 45 * MIB);
	queue->roster = roster_create(&queue->resources);
	queue->holder = query_begin(queue->roster, queue, "ann", "holder", 0);
	return query_admit(queue->holder, APPETITE_ANY, &err);
}

static int close_queue(void **state)
{
	struct queue *queue = *state;

	if (queue->holder)
		query_end(queue->holder, NULL);
	roster_destroy(queue->roster);
	g_free(queue);
	return 0;
}

static void count_waiting(void *count, const struct query *query)
{
	*(unsigned *)count += query->state == QUERY_WAITING;
}

static unsigned waiting(struct queue *queue)
{
	unsigned count = 0;

	roster_visit(queue->roster, count_waiting, &count);
	return count;
}

static void *ask(void *argument)
{
	struct waiter *waiter = argument;

	waiter->rc = query_admit(waiter->query, APPETITE_ANY, &waiter->err);
	return NULL;
}

static void join_queue(struct queue *queue, struct waiter *waiter)
{
	unsigned before = waiting(queue);

	waiter->query = query_begin(queue->roster, waiter, "bob", "waiter", 0);
	waiter->thread = g_thread_new("waiter", ask, waiter);
	while (waiting(queue) == before)
		g_usleep(200);
}

static void queries_start_in_order_of_arrival(void **state)
{
	struct queue *queue = *state;
	struct waiter waiters[5];

	for (size_t i = 0; i < COUNT_OF(waiters); i++)
		join_queue(queue, &waiters[i]);
	for (size_t i = 0; i < COUNT_OF(waiters); i++) {
		assert_int_equal(waiting(queue), COUNT_OF(waiters) - i);
		query_end(queue->holder, NULL);
		g_thread_join(waiters[i].thread);
		assert_ok(waiters[i].rc, &waiters[i].err);
		queue->holder = waiters[i].query;
		assert_int_equal(queue->holder->job.budget.limit, 45 * MIB);
		assert_int_equal(queue->holder->job.workers, 2);
	}
}

static void a_waiting_query_can_be_cancelled(void **state)
{
	struct queue *queue = *state;
	struct waiter waiter;
	struct error err;

	join_queue(queue, &waiter);

	int64_t id = waiter.query->id;

	assert_true(roster_cancel(queue->roster, id, "ann", &err) < 0);
	assert_string_equal(err.sqlstate, "42501");
	assert_ok(roster_cancel(queue->roster, id, "bob", &err), &err);
	g_thread_join(waiter.thread);
	assert_int_equal(waiter.rc, -ECANCELED);
	assert_ok(job_check(&queue->holder->job, &err), &err);
	query_end(waiter.query, &waiter.err);
	assert_true(roster_cancel(queue->roster, id, NULL, &err) < 0);
}

static void a_waiting_query_times_out(void **state)
{
	struct queue *queue = *state;
	struct query *query = query_begin(queue->roster, NULL, "bob", "late", 5 * NS_PER_MS);
	struct error err;

	assert_int_equal(query_admit(query, APPETITE_ANY, &err), -ECANCELED);
	assert_string_equal(err.message, "canceling statement due to statement timeout");
	query_end(query, &err);
}

static void count_query(void *count, const struct query *query)
{
	assert_true(g_utf8_validate(query->text, -1, NULL));
	assert_true(strlen(query->text) < QUERY_TEXT_MAX + 4);
	++*(unsigned *)count;
}

static void the_history_is_bounded(void **state)
{
	struct queue *queue = *state;
	g_autoptr(GString) text = g_string_new("x");
	unsigned count = 0;

	while (text->len < 2 * QUERY_TEXT_MAX)
		g_string_append(text, "é");
	for (int i = 0; i < ROSTER_RECENT_MAX + 10; i++)
		query_end(query_begin(queue->roster, NULL, "bob", text->str, 0), NULL);
	roster_visit(queue->roster, count_query, &count);
	assert_int_equal(count, ROSTER_RECENT_MAX + 1);
}

#define QUEUE_TEST(name) cmocka_unit_test_setup_teardown(name, open_queue, close_queue)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(grants_never_pass_the_pool),
		cmocka_unit_test(a_node_grants_its_share_but_no_less_than_the_appliance_would),
		QUEUE_TEST(queries_start_in_order_of_arrival),
		QUEUE_TEST(a_waiting_query_can_be_cancelled),
		QUEUE_TEST(a_waiting_query_times_out),
		QUEUE_TEST(the_history_is_bounded),
	};

	return run_cases(grants, test_grant) + cmocka_run_group_tests(tests, NULL, NULL);
}
