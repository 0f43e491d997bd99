/* Rows move through Weir as batches of columns. */
#pragma once

#include "weir/storage/types/datum.h"

#define BATCH_ROWS 1024
#define COLUMNS_MAX 1600

struct vector {
	enum type type;
	const datum *values;  /* 0 where the row is NULL */
	const uint8_t *nulls; /* 1 for NULL and 0 otherwise; may be absent if no row is NULL */
};

/* A batch may have rows and no columns. */
struct batch {
	size_t rows; /* at most BATCH_ROWS */
	size_t column_count;
	const struct vector *columns;
};

static inline bool vector_is_null(const struct vector *vector, size_t row)
{
	return vector->nulls && vector->nulls[row];
}

struct column {
	const char *name;
	enum type type;
};

/* What a column may hold. Bounds can be too wide, never too narrow. Keys are packed by them.
 * Every datum that is neither NULL nor boxed is min + k * step and at most max, compared as signed
 * integers whatever the type. If min > max there is no such datum. */
struct bounds {
	datum min;
	datum max;
	uint64_t step; /* at least 1 */
	bool has_null;
	bool has_boxed;
};

/* The bounds of no rows. */
#define BOUNDS_EMPTY ((struct bounds){.min = INT64_MAX, .max = INT64_MIN, .step = 1})

/* The bounds of every value of a type, and NULL. */
struct bounds bounds_of_type(enum type type);
void bounds_add_bounds(struct bounds *bounds, const struct bounds *other);
void bounds_add_vector(struct bounds *bounds, const struct vector *vector, size_t rows);

/* Takes batches. Calls with different worker numbers may overlap. */
struct row_sink {
	/* The batch and its blobs are borrowed for the call. Returns 0, a negative errno, or
	 * SINK_FULL if it wants no more rows, which the caller may ignore. */
	int (*push)(struct row_sink *sink, unsigned worker, const struct batch *batch,
		    struct error *err);
};

#define SINK_FULL 1

/* Rows in pieces of some thousands, which can be read in any order and more than once. */
struct row_source {
	size_t column_count;
	const enum type *types;
	const struct bounds *bounds;
	size_t piece_count;
	uint64_t rows; /* before any filter */
	/* Pushes a piece's rows, and stops early and returns SINK_FULL if the sink does. Calls with
	 * different worker numbers may overlap. */
	int (*read)(struct row_source *source, unsigned worker, size_t piece, struct row_sink *sink,
		    struct error *err);
};
