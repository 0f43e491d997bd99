/* Probes: made-up rows that lie at the edges of what an expression tests. Running two expressions
 * on them shows cheaply that most pairs differ. It never shows that they agree. */
#pragma once

#include "control/sharing/term.h"
#include "weir/dataplane/expr/evaluator.h"

/* An expression, and its normal form. */
struct meaning {
	const struct expr *expr;
	const struct term *term;
	bool is_filter; /* NULL counts as false */
};

/* The filter may be NULL. */
struct meaning meaning_of_filter(struct arena *arena, const struct expr *filter);
struct meaning meaning_of_value(struct arena *arena, const struct expr *expr);

struct probe_column {
	uint32_t index;
	datum *values;
	uint8_t *nulls;
};

/* A column that is not listed is NULL. Start with the first two fields. */
struct probes {
	struct arena *arena;
	size_t capacity; /* at most BATCH_ROWS */
	size_t rows;
	size_t column_count;
	struct probe_column *columns;
};

/* Adds rows, always the same for one term. For a condition, the even ones aim to pass it narrowly
 * and the odd ones to miss it narrowly. Values may point into the term. */
void probes_aim(struct probes *probes, const struct term *term, size_t rows);
/* Adds a row of `from`, whose values it borrows. */
void probes_copy(struct probes *probes, const struct probes *from, size_t row);

/* For a filter, any other outcome is an error. */
#define OUTCOME_FALSE 0
#define OUTCOME_TRUE 1

/* Runs one expression, with the evaluator that queries use. */
struct probe_runner {
	struct meaning meaning;
	struct evaluator *evaluator;
	size_t width;
	struct vector *vectors;
};

void runner_open(struct probe_runner *runner, struct arena *arena, struct meaning meaning);
void runner_close(struct probe_runner *runner);
/* Gives for each row a number that is the same for the same value, for NULL and for any error. */
void runner_run(struct probe_runner *runner, const struct probes *probes, uint64_t *outcomes);
/* Opens, runs and closes. */
void probes_run(const struct probes *probes, struct arena *arena, struct meaning meaning,
		uint64_t *outcomes);
