#include "tests/dataplane/group/table.h"

#include <stdio.h>

#include "tests/support/test.h"
#include "weir/storage/base/random.h"
#include "weir/storage/types/value.h"

#define PIECE_ROWS 5000
#define HOUR_US INT64_C(3600000000)

static const enum type shape_types[SHAPE_COUNT] = {
	[SHAPE_TRUE] = TYPE_BOOL,      [SHAPE_SMALL] = TYPE_INT4,
	[SHAPE_SERIAL] = TYPE_INT8,    [SHAPE_EXTREME] = TYPE_INT8,
	[SHAPE_CLUSTERED] = TYPE_INT8, [SHAPE_HOURS] = TYPE_TIMESTAMP,
	[SHAPE_DOUBLE] = TYPE_FLOAT8,  [SHAPE_NUMERIC] = TYPE_NUMERIC,
	[SHAPE_IPV4] = TYPE_INET,      [SHAPE_ADDRESS] = TYPE_INET,
	[SHAPE_TEXT] = TYPE_TEXT,      [SHAPE_LONG_TEXT] = TYPE_TEXT,
};

static datum make_address(uint64_t rank, bool mixed, struct arena *arena)
{
	/* Neighbouring IPv6 ranks have the same two halves, swapped. */
	uint64_t halves[] = {random_mix(rank / 20), rank / 20 + 1, random_mix(rank / 20)};

	if (mixed && rank % 10 == 2)
		return inet_from_bytes((const uint8_t *)(halves + rank / 10 % 2), 16, arena);
	return rank < 2 ? (uint32_t)-rank : (uint32_t)random_mix(rank);
}

static datum make_text(uint64_t rank, size_t padding, struct arena *arena)
{
	char text[8192];

	memset(text, 'x', padding);

	size_t size = padding + (size_t)sprintf(text + padding, "%" PRIu64, rank);

	return datum_from_text(arena, text, rank ? size : 0);
}

static datum make_value(const struct column_plan *plan, size_t row, uint64_t rank,
			struct arena *arena)
{
	switch (plan->shape) {
	case SHAPE_SMALL:
		return (datum)rank - 3;
	case SHAPE_SERIAL:
		return (datum)(row / plan->distinct);
	case SHAPE_EXTREME:
		return rank < 2 ? INT64_MIN ^ -(datum)rank : (datum)random_mix(rank);
	case SHAPE_CLUSTERED:
		return (datum)rank + (rank % 2 ? INT64_C(1) << 60 : 0);
	case SHAPE_HOURS:
		return ((datum)rank - 5) * HOUR_US;
	case SHAPE_DOUBLE:
		return datum_from_double((double)rank - 10);
	case SHAPE_NUMERIC:
		return numeric_from_int128((datum)rank - 4, arena);
	case SHAPE_IPV4:
	case SHAPE_ADDRESS:
		return make_address(rank, plan->shape == SHAPE_ADDRESS, arena);
	case SHAPE_TEXT:
		return make_text(rank, rank % 12, arena);
	case SHAPE_LONG_TEXT:
		return make_text(rank, 2000 + rank % 3 * 3000, arena);
	default:
		return 1;
	}
}

static void add_column(struct table *table, const struct column_plan *plan, uint64_t *seed)
{
	size_t column = table->column_count++;
	datum *values = ARENA_NEW(&table->arena, datum, table->rows);
	uint8_t *nulls = ARENA_NEW(&table->arena, uint8_t, table->rows);

	for (size_t row = 0; row < table->rows; row++) {
		nulls[row] = random_below(seed, 100) < plan->null_percent;
		if (!nulls[row])
			values[row] = make_value(plan, row, random_below(seed, plan->distinct),
						 &table->arena);
	}
	table->types[column] = shape_types[plan->shape];
	table->columns[column] =
		(struct vector){table->types[column], values, plan->null_percent ? nulls : NULL};
	table->bounds[column] = BOUNDS_EMPTY;
	bounds_add_vector(&table->bounds[column], &table->columns[column], table->rows);
	if (plan->shape == SHAPE_HOURS)
		table->bounds[column].step = HOUR_US;
}

void table_init(struct table *table, const struct column_plan *columns, size_t rows, uint64_t seed)
{
	*table = (struct table){.rows = rows};
	for (size_t i = 0; i < TABLE_COLUMNS_MAX && columns[i].shape != SHAPE_END; i++)
		add_column(table, &columns[i], &seed);
}

void table_free(struct table *table)
{
	arena_free(&table->arena);
}

static int read_piece(struct row_source *source, unsigned worker, size_t piece,
		      struct row_sink *sink, struct error *err)
{
	const struct slice *slice = CONTAINER_OF(source, struct slice, source);
	size_t end = slice->first + MIN((piece + 1) * PIECE_ROWS, source->rows);
	struct vector columns[TABLE_COLUMNS_MAX];
	int rc = 0;

	for (size_t row = slice->first + piece * PIECE_ROWS; rc == 0 && row < end;
	     row += BATCH_ROWS) {
		for (size_t i = 0; i < source->column_count; i++) {
			columns[i] = slice->table->columns[i];
			columns[i].values += row;
			if (columns[i].nulls)
				columns[i].nulls += row;
		}
		rc = sink->push(
			sink, worker,
			&(struct batch){MIN(end - row, BATCH_ROWS), source->column_count, columns},
			err);
	}
	return rc;
}

struct slice table_slice(const struct table *table, size_t part, size_t parts)
{
	size_t first = table->rows * part / parts;
	size_t rows = table->rows * (part + 1) / parts - first;

	return (struct slice){.source = {.column_count = table->column_count,
					 .types = table->types,
					 .bounds = table->bounds,
					 .piece_count = (rows + PIECE_ROWS - 1) / PIECE_ROWS,
					 .rows = rows,
					 .read = read_piece},
			      .table = table,
			      .first = first};
}

struct recorder {
	struct stream_writer writer;
	struct buffer *stream;
};

static int record(struct stream_writer *writer, const void *bytes, size_t size, struct error *err)
{
	(void)err;
	buffer_append(CONTAINER_OF(writer, struct recorder, writer)->stream, bytes, size);
	return 0;
}

void slice_send(struct slice *slice, struct job *job, const struct grouping *grouping,
		struct buffer *stream)
{
	struct recorder recorder = {{record}, stream};
	struct error err;

	assert_ok(grouping_send(job, grouping, &slice->source, &recorder.writer, &err), &err);
}
