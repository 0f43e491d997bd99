/* A naive grouping, to check the real one against: it sorts the rows and walks over them. */
#pragma once

#include "tests/dataplane/group/table.h"

/* A set of result rows, as their number and the sum of their hashes. It is also a sink. */
struct answer {
	struct row_sink sink;
	_Atomic uint64_t rows;
	_Atomic uint64_t digest;
};

void answer_init(struct answer *answer);
void assert_same_answer(const struct answer *actual, const struct answer *expected);

void model_group(const struct table *table, const struct grouping *grouping, struct answer *answer);

/* A job with a spill folder, whose memory must all be returned by the time it is closed. */
struct test_job {
	struct job job;
	char *folder;
};

void test_job_open(struct test_job *test, size_t memory_limit, uint64_t spill_limit,
		   unsigned workers);
void test_job_close(struct test_job *test);

#define COLUMN(number)                                                                             \
	1, (const uint32_t[])                                                                      \
	{                                                                                          \
		number                                                                             \
	}
#define COUNT_ROWS                                                                                 \
	{                                                                                          \
		AGGREGATE_COUNT_ROWS                                                               \
	}
#define COUNT_DISTINCT(number)                                                                     \
	{                                                                                          \
		AGGREGATE_COUNT, true, COLUMN(number)                                              \
	}
#define PLAIN(kind, number)                                                                        \
	{                                                                                          \
		AGGREGATE_##kind, false, COLUMN(number)                                            \
	}
