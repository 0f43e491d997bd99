/* The soak's queries, as SQL and as the model answers them: by sorting the rows' numbers. */
#pragma once

#include "tests/soak/history.h"
#include "tests/soak/rows.h"

#define QUESTION_KEYS_MAX 2
/* The table `copies` has the numbers below this, in a column `copy`. */
#define COPY_COUNT 200

enum measure {
	MEASURE_DISTINCT = 1,
	MEASURE_TOTALS = 2, /* count(*), sum(bytes) and max(bytes) */
	MEASURE_BOTH = 3,
};

struct question {
	enum measure measures;
	enum field counted; /* by MEASURE_DISTINCT */
	size_t key_count;
	enum field keys[QUESTION_KEYS_MAX]; /* FIELD_TIME is the window, named w; it comes first */
	int64_t window_s;
	int64_t slide_s;
	int64_t ports_below;	 /* 0 for every row */
	uint64_t distinct_above; /* a HAVING, unless it is 0 */
	bool is_copied;		 /* each row is joined to `copies`, and counted with its copy */
};

/* Limits the windows' starts if the question has windows, and otherwise the rows' times. */
struct period {
	int64_t from_s;
	int64_t until_s;
};

/* `period` is NULL if the question has windows. */
void question_append(GString *sql, const struct question *question, const char *table,
		     const struct period *period);
/* " WHERE", and a test that the column is in the period. */
void period_append(GString *sql, const char *column, struct period period);

/* The rows as lines of CSV, in no set order, for g_ptr_array_unref(). */
GPtrArray *question_answer(const struct question *question, struct period period, uint64_t seed,
			   struct contents contents);
/* Sorts both. Returns their first difference, for g_free(), or NULL. */
char *answers_differ(GPtrArray *found, GPtrArray *expected);
