/* Each row writes its number into the slot of its hash. The last one there leads the slot, and the
 * other rows go if they equal their leader. */
#include "dataplane/group/repeat_filter.h"

#include "weir/storage/types/builder.h"

#define SLOT_BITS 12
/* Each column takes a store, and makes repeats less likely. */
#define WIDTH_MAX 8
/* After a batch that did not pay, this many pass before the next trial. */
#define BATCHES_TO_PASS 64

struct repeat_filter {
	struct budget *budget;
	unsigned to_pass;
	uint32_t hashes[BATCH_ROWS];
	uint16_t slots[1 << SLOT_BITS];
	uint16_t leaders[BATCH_ROWS];
	uint8_t stays[BATCH_ROWS];
	uint16_t kept[BATCH_ROWS];
	struct vector columns[WIDTH_MAX];
	struct vector_store *stores[WIDTH_MAX]; /* each from its first use */
};

struct repeat_filter *repeat_filter_create(const struct grouping *grouping, struct budget *budget)
{
	for (size_t i = 0; i < grouping->aggregate_count; i++) {
		const struct aggregate *aggregate = &grouping->aggregates[i];

		if (!aggregate->distinct && !aggregate_ignores_repeats(aggregate->kind))
			return NULL;
	}

	struct repeat_filter *filter = memory_zalloc(budget, sizeof(*filter));

	filter->budget = budget;
	return filter;
}

void repeat_filter_destroy(struct repeat_filter *filter)
{
	if (!filter)
		return;
	for (size_t i = 0; i < WIDTH_MAX; i++)
		memory_free(filter->budget, filter->stores[i]);
	memory_free(filter->budget, filter);
}

static bool is_one_run(const struct batch *batch)
{
	for (size_t i = 0; i < batch->column_count; i++) {
		const struct vector *column = &batch->columns[i];

		if (memcmp(column->values, column->values + 1, (batch->rows - 1) * sizeof(datum)) !=
			    0 ||
		    (column->nulls &&
		     memcmp(column->nulls, column->nulls + 1, batch->rows - 1) != 0))
			return false;
	}
	return true;
}

WEIR_VECTORISED
static void hash_column(const datum *values, size_t rows, uint32_t *restrict hashes)
{
	for (size_t row = 0; row < rows; row++)
		hashes[row] =
			(hashes[row] + (uint32_t)(values[row] ^ values[row] >> 32)) * 0x9e3779b1;
}

static void find_leaders(struct repeat_filter *filter, const struct batch *batch)
{
	size_t rows = batch->rows;

	memset(filter->hashes, 0, rows * sizeof(*filter->hashes));
	for (size_t i = 0; i < batch->column_count; i++)
		hash_column(batch->columns[i].values, rows, filter->hashes);
#pragma GCC unroll 4
	for (size_t row = 0; row < rows; row++)
		filter->slots[filter->hashes[row] >> (32 - SLOT_BITS)] = (uint16_t)row;
#pragma GCC unroll 4
	for (size_t row = 0; row < rows; row++)
		filter->leaders[row] = filter->slots[filter->hashes[row] >> (32 - SLOT_BITS)];
}

WEIR_VECTORISED
static void mark_leaders(const uint16_t *leaders, size_t rows, uint8_t *restrict stays)
{
	for (size_t row = 0; row < rows; row++)
		stays[row] = leaders[row] == (uint16_t)row;
}

static void mark_different(struct vector column, const uint16_t *leaders, size_t rows,
			   uint8_t *restrict stays)
{
#pragma GCC unroll 4
	for (size_t row = 0; row < rows; row++)
		stays[row] |= column.values[row] != column.values[leaders[row]];
	for (size_t row = 0; column.nulls && row < rows; row++)
		stays[row] |= column.nulls[row] ^ column.nulls[leaders[row]];
}

static struct batch take_kept(struct repeat_filter *filter, const struct batch *batch, size_t count)
{
	for (size_t i = 0; i < batch->column_count; i++) {
		if (!filter->stores[i])
			filter->stores[i] =
				memory_alloc(filter->budget, sizeof(struct vector_store));
		filter->columns[i] =
			vector_gather(&batch->columns[i], filter->kept, count, filter->stores[i]);
	}
	return (struct batch){count, batch->column_count, filter->columns};
}

struct batch repeat_filter_apply(struct repeat_filter *filter, const struct batch *batch)
{
	if (!filter || batch->rows < 2)
		return *batch;
	if (is_one_run(batch))
		return (struct batch){1, batch->column_count, batch->columns};
	if (batch->column_count > WIDTH_MAX || filter->to_pass) {
		filter->to_pass -= filter->to_pass > 0;
		return *batch;
	}
	find_leaders(filter, batch);
	mark_leaders(filter->leaders, batch->rows, filter->stays);
	for (size_t i = 0; i < batch->column_count; i++)
		mark_different(batch->columns[i], filter->leaders, batch->rows, filter->stays);

	size_t count = marks_select(filter->stays, 1, batch->rows, filter->kept);

	if (count > batch->rows * 2 / 3)
		filter->to_pass = BATCHES_TO_PASS;
	return take_kept(filter, batch, count);
}
