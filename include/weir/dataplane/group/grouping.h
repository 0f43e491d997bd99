/* The one mechanism behind GROUP BY, DISTINCT, distinct aggregates and set operations. */
#pragma once

#include "weir/dataplane/stream/endpoint.h"
#include "weir/storage/base/job.h"
#include "weir/storage/types/batch.h"

#define GROUPING_LANES_MAX 64

enum aggregate_kind {
#define AGGREGATE(kind, ...) AGGREGATE_##kind,
#include "weir/dataplane/group/aggregates.def"
#undef AGGREGATE
	AGGREGATE_KIND_COUNT,
};

/* Aggregates skip NULL, and all but the counts give NULL for no values. The planner writes avg as
 * a sum over a count, and FILTER as a CASE around the argument. */
struct aggregate {
	enum aggregate_kind kind;
	bool distinct;
	/* The input columns that it reads: one, except that a distinct count may have several. It
	 * then counts tuples, whose members may be NULL, and skips rows where the first is NULL:
	 * the planner puts TRUE there, or the FILTER. */
	size_t column_count;
	const uint32_t *columns;
};

/* The input's first `key_count` columns are the group's. The output has those, then one column for
 * each aggregate, with the groups in no set order. With no keys it has exactly one row.
 *
 * Values are equal here when their datums or blobs are. Where SQL's equality is wider (-0, NaN,
 * numeric scale, intervals), the planner passes canonical values. */
struct grouping {
	size_t key_count;
	size_t aggregate_count;
	const struct aggregate *aggregates;
	/* If set, nothing reads the output's keys, and their vectors hold zeros. */
	bool keys_unused;
};

const char *aggregate_kind_name(enum aggregate_kind kind);
/* The aggregate that gives this one's result from its results over parts of the rows. */
enum aggregate_kind aggregate_combiner(enum aggregate_kind kind);
/* Whether DISTINCT makes no difference to it. */
bool aggregate_ignores_repeats(enum aggregate_kind kind);

static inline bool aggregate_is_count(enum aggregate_kind kind)
{
	return kind == AGGREGATE_COUNT_ROWS || kind == AGGREGATE_COUNT;
}

/* Finds PostgreSQL's result type. Returns false if the aggregate does not take `input`. */
bool aggregate_result_type(enum aggregate_kind kind, enum type input, enum type *result);

/* Groups all of `source` in this process, on the job's workers. */
WEIR_MUST_CHECK int grouping_run(struct job *job, const struct grouping *grouping,
				 struct row_source *source, struct row_sink *sink,
				 struct error *err);

/* A node's part: writes `source` as sorted, pre-aggregated tuples for merge_create()'s consumer.
 * The source's bounds must be the same on every node, and the same as the merge is given. */
WEIR_MUST_CHECK int grouping_send(struct job *job, const struct grouping *grouping,
				  struct row_source *source, struct stream_writer *writer,
				  struct error *err);
