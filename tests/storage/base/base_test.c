#include <sys/mman.h>

#include "tests/support/test.h"
#include "weir/storage/base/arena.h"
#include "weir/storage/base/job.h"

#define TASKS 1000

static void a_query_is_held_to_the_process_limit_too(void **state)
{
	struct budget process;
	struct budget query;
	struct error err;

	(void)state;
	budget_init(&process, NULL, 3 * SLAB_SIZE);
	budget_init(&query, &process, GIB);
	budget_charge(&process, 2 * SLAB_SIZE);

	void *first = slab_alloc(&query);

	assert_int_equal(budget_room(&query), 0);
	assert_ok(budget_check(&query, &err), &err);

	void *second = slab_alloc(&query);

	assert_int_equal(budget_check(&query, &err), -ENOMEM);
	assert_string_equal(err.sqlstate, "53200");
	slab_free(&query, first);
	slab_free(&query, second);
	assert_int_equal(query.used, 0);
	assert_int_equal(query.peak, 2 * SLAB_SIZE);
}

static void arenas_and_buffers_return_all_that_they_took(void **state)
{
	struct budget budget;
	struct arena arena = {&budget};
	struct buffer text = {&budget};

	(void)state;
	budget_init(&budget, NULL, GIB);
	for (int i = 0; i < 5000; i++)
		buffer_printf(&text, "%s", arena_printf(&arena, "%0*d", i % 700, i));
	assert_int_equal(strlen((char *)text.data), text.size);
	assert_true(budget.used >= 2 * text.size);
	arena_reset(&arena);
	assert_in_range(arena.held, 1, text.size / 2);
	arena_free(&arena);
	buffer_free(&text);
	assert_int_equal(budget.used, 0);
}

static void a_long_message_is_cut_between_characters(void **state)
{
	struct buffer text = {0};
	struct error err;

	(void)state;
	for (int i = 0; i < 2000; i++)
		buffer_printf(&text, "\u00e9");
	assert_int_equal(error_set(&err, -ENOTSUP, "%s", (char *)text.data), -ENOTSUP);
	error_prefix(&err, "in");
	assert_string_equal(err.sqlstate, SQLSTATE_UNSUPPORTED);
	assert_memory_equal(err.message, "in: \u00e9", 6);
	assert_string_equal(err.message + strlen(err.message) - 2, "\u00e9");
	buffer_free(&text);
}

static int add_index(void *context, unsigned worker, size_t index, struct error *err)
{
	(void)worker;
	if (index == TASKS)
		return error_set(err, -ENOSPC, "task %zu failed", index);
	*(atomic_size_t *)context += index;
	return 0;
}

static void each_task_runs_once_and_the_first_failure_stands(void **state)
{
	atomic_size_t sum = 0;
	struct error err;
	struct job job;

	(void)state;
	job_init(&job, NULL, GIB, 4, NULL);
	assert_ok(job_run(&job, TASKS, add_index, &sum, &err), &err);
	assert_int_equal(sum, TASKS * (TASKS - 1) / 2);
	assert_int_equal(job_run(&job, 2 * TASKS, add_index, &sum, &err), -ENOSPC);
	error_word(&err, -ECANCELED, "cancelled");
	job_fail(&job, -ECANCELED, &err);
	sum = 0;
	assert_int_equal(job_run(&job, TASKS, add_index, &sum, &err), -ENOSPC);
	assert_string_equal(err.message, "task 1000 failed");
	assert_int_equal(sum, 0);
	job_finish(&job);
}

static void *touch_and_trim(void *resident)
{
	uint8_t *frame = __builtin_frame_address(0);
	uint8_t *deep = frame - (uintptr_t)frame % (64 * KIB) - 256 * KIB;

	*(volatile uint8_t *)deep = 1;
	mincore(deep, 1, resident);
	stack_trim();
	mincore(deep, 1, (uint8_t *)resident + 1);
	return NULL;
}

static void a_thread_gives_back_the_stack_that_it_has_left(void **state)
{
	uint8_t resident[2] = {0, 1};
	pthread_t thread;

	(void)state;
	assert_int_equal(pthread_create(&thread, NULL, touch_and_trim, resident), 0);
	pthread_join(thread, NULL);
	assert_memory_equal(resident, "\1\0", 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_query_is_held_to_the_process_limit_too),
		cmocka_unit_test(arenas_and_buffers_return_all_that_they_took),
		cmocka_unit_test(a_thread_gives_back_the_stack_that_it_has_left),
		cmocka_unit_test(a_long_message_is_cut_between_characters),
		cmocka_unit_test(each_task_runs_once_and_the_first_failure_stands),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
