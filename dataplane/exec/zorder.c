#include "dataplane/exec/zorder.h"

#include <stdlib.h>

#include "weir/storage/base/random.h"
#include "weir/storage/types/rank.h"
#include "weir/storage/types/value.h"

#define CELL_BITS_MAX 10
#define CELLS_MAX (1 << CELL_BITS_MAX)
#define SAMPLE_PAGES_MAX ((size_t)1024)
#define SAMPLE_ROWS ((uint64_t)16 * CELLS_MAX)

struct axis {
	value_rank cuts[CELLS_MAX]; /* the greatest rank in each cell */
	/* A common value fills many cells. It takes the middle one, which parts it from its
	 * neighbours at the highest bit that can. This is for the first of them. */
	uint16_t middles[CELLS_MAX];
};

struct zorder {
	struct column_positions columns;
	size_t cell_count;
	uint64_t spread[CELLS_MAX]; /* a cell's bits, with gaps for the other columns' */
	struct axis axes[];
};

/* NULL comes last. */
static value_rank rank_at(const struct vector *vector, size_t row)
{
	return vector_is_null(vector, row) ? RANK_MAX : rank_of(vector->type, vector->values[row]);
}

static int compare_ranks(const void *left, const void *right)
{
	return THREE_WAY(*(const value_rank *)left, *(const value_rank *)right);
}

/* A reservoir of rows, from pages that are evenly spaced. */
struct sample {
	struct column_positions columns;
	value_rank *ranks; /* SAMPLE_ROWS for each column */
	uint64_t seen;
	uint64_t random;
};

static void sample_batch(struct sample *sample, const struct batch *batch)
{
	for (size_t row = 0; row < batch->rows; row++, sample->seen++) {
		uint64_t at = sample->seen < SAMPLE_ROWS
				      ? sample->seen
				      : random_below(&sample->random, sample->seen + 1);

		for (size_t i = 0; at < SAMPLE_ROWS && i < sample->columns.count; i++)
			sample->ranks[i * SAMPLE_ROWS + at] =
				rank_at(&batch->columns[sample->columns.positions[i]], row);
	}
}

static int sample_pages(struct sample *sample, const struct spool *rows, struct error *err)
{
	size_t count = MIN(spool_page_count(rows), SAMPLE_PAGES_MAX);
	struct spool_cursor cursor;
	struct batch batch;
	int rc = 0;

	spool_cursor_init(&cursor, rows);
	for (size_t i = 0; rc == 0 && i < count; i++) {
		spool_cursor_seek(&cursor, i * spool_page_count(rows) / count);
		while ((rc = spool_cursor_next(&cursor, &batch, err)) > 0)
			sample_batch(sample, &batch);
	}
	spool_cursor_free(&cursor);
	return rc;
}

static void cut_axis(struct axis *axis, size_t cells, value_rank *ranks, size_t count)
{
	qsort(ranks, count, sizeof(*ranks), compare_ranks);
	for (size_t cell = 0; count && cell + 1 < cells; cell++)
		axis->cuts[cell] = ranks[(cell + 1) * count / cells];
	axis->cuts[cells - 1] = RANK_MAX;
	for (size_t first = 0, end = 0; first < cells; first = end) {
		while (end < cells && axis->cuts[end] == axis->cuts[first])
			end++;
		axis->middles[first] = (uint16_t)((first + end - 1) / 2);
	}
}

int zorder_create(const struct spool *rows, struct column_positions columns, struct arena *arena,
		  const struct zorder **zorder, struct error *err)
{
	struct zorder *fresh =
		arena_zalloc(arena, sizeof(*fresh) + columns.count * sizeof(fresh->axes[0]));
	size_t bits = MIN(CELL_BITS_MAX, 63 / columns.count);
	struct sample sample = {columns, memory_alloc(arena->budget, columns.count * SAMPLE_ROWS *
									     sizeof(value_rank))};
	int rc = sample_pages(&sample, rows, err);

	fresh->columns = columns;
	fresh->cell_count = (size_t)1 << bits;
	for (size_t cell = 0; cell < fresh->cell_count; cell++)
		for (size_t bit = 0; bit < bits; bit++)
			fresh->spread[cell] |= (cell >> bit & 1) << bit * columns.count;
	for (size_t i = 0; i < columns.count; i++)
		cut_axis(&fresh->axes[i], fresh->cell_count, sample.ranks + i * SAMPLE_ROWS,
			 MIN(sample.seen, SAMPLE_ROWS));
	memory_free(arena->budget, sample.ranks);
	*zorder = fresh;
	return rc;
}

/* The rows take each step of their searches together, so that no step waits for the one before. */
static void find_cells(const struct axis *axis, size_t cell_count, const struct vector *vector,
		       size_t rows, uint16_t *cells)
{
	value_rank ranks[BATCH_ROWS];

	for (size_t row = 0; row < rows; row++) {
		ranks[row] = rank_at(vector, row);
		cells[row] = 0;
	}
	for (size_t step = cell_count / 2; step > 0; step /= 2)
		for (size_t row = 0; row < rows; row++)
			cells[row] +=
				step & -(size_t)(axis->cuts[cells[row] + step - 1] < ranks[row]);
	for (size_t row = 0; row < rows; row++)
		if (axis->cuts[cells[row]] == ranks[row])
			cells[row] = axis->middles[cells[row]];
}

void zorder_keys(const struct zorder *zorder, const struct batch *batch, datum *keys)
{
	uint16_t cells[BATCH_ROWS];

	memset(keys, 0, batch->rows * sizeof(*keys));
	for (size_t i = 0; i < zorder->columns.count; i++) {
		find_cells(&zorder->axes[i], zorder->cell_count,
			   &batch->columns[zorder->columns.positions[i]], batch->rows, cells);
		for (size_t row = 0; row < batch->rows; row++)
			keys[row] = keys[row] << 1 | (datum)zorder->spread[cells[row]];
	}
}
