#include "control/standing/probes.h"

#include "control/sql/window.h"
#include "control/standing/tables.h"

#define LARGE_TABLE_ROWS 65536

struct answer {
	struct row_sink sink;
	void *result;
};

static int take_count(struct row_sink *sink, unsigned worker, const struct batch *batch,
		      struct error *err)
{
	uint64_t *count = CONTAINER_OF(sink, struct answer, sink)->result;

	(void)worker, (void)err;
	for (size_t row = 0; row < batch->rows; row++)
		*count += (uint64_t)batch->columns[0].values[row];
	return 0;
}

int probe_count(struct workshop *workshop, const struct expr_builder *build,
		const struct query *rows, uint64_t *count)
{
	struct answer answer = {{take_count}, count};

	*count = 0;
	rows = query_group(build->arena, rows, NULL, 0, &query_count_rows, 1);
	return workshop->read(workshop, statement_of(build, rows), &answer.sink, build->err);
}

enum day_column {
	DAY_START,
	DAY_IS_FUTURE,
	DAY_EARLIEST,
	DAY_LATEST,
	DAY_ROWS
};

static int take_days(struct row_sink *sink, unsigned worker, const struct batch *batch,
		     struct error *err)
{
	const struct vector *columns = batch->columns;

	(void)worker, (void)err;
	for (size_t row = 0; row < batch->rows; row++)
		if (!vector_is_null(&columns[DAY_EARLIEST], row))
			sighting_add(CONTAINER_OF(sink, struct answer, sink)->result,
				     (struct day){columns[DAY_EARLIEST].values[row],
						  columns[DAY_LATEST].values[row],
						  (uint64_t)columns[DAY_ROWS].values[row]});
	return 0;
}

int probe_times(struct workshop *workshop, const struct expr_builder *build,
		const struct query *rows, const struct expr *time, struct sighting *sighting)
{
	struct answer answer = {{take_days}, sighting};
	const struct expr *keys[DAY_EARLIEST];
	const struct query_aggregate aggregates[] = {
		{AGGREGATE_MIN, false, time->type, 1, &time},
		{AGGREGATE_MAX, false, time->type, 1, &time},
		query_count_rows,
	};

	TRY(window_tumble(build, time, US_PER_DAY, &keys[DAY_START]));
	TRY(build_operator(build, ">", time, expr_constant(build->arena, time->type, sighting->now),
			   &keys[DAY_IS_FUTURE]));
	rows = query_group(build->arena, rows, keys, COUNT_OF(keys), aggregates,
			   COUNT_OF(aggregates));
	return workshop->read(workshop, statement_of(build, rows), &answer.sink, build->err);
}

/* If a large table has no leap within it, its bounds and a quorum at its end tell all that counts.
 */
int probe_column(struct workshop *workshop, const struct expr_builder *build,
		 const struct catalog_table *table, const struct expr *time,
		 struct sighting *sighting)
{
	const struct query *rows = query_table(build->arena, table);
	struct bounds bounds = table->bounds[time->index];
	const struct expr *is_recent;

	if (table->rows >= LARGE_TABLE_ROWS && bounds.max <= sighting->now &&
	    bounds.max > TIMESTAMP_FIRST + US_PER_MINUTE &&
	    bounds.min >= bounds.max - CLOCK_LEAP_US) {
		TRY(build_operator(
			build, ">", time,
			expr_constant(build->arena, time->type, bounds.max - US_PER_MINUTE),
			&is_recent));
		TRY(probe_times(workshop, build, query_filter(build->arena, rows, is_recent), time,
				sighting));
		sighting->earliest = bounds.min;
		if (sighting->rows >= CLOCK_QUORUM)
			return 0;
		*sighting = sighting_at(sighting->now);
	}
	return probe_times(workshop, build, rows, time, sighting);
}
