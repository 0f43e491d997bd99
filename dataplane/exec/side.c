#include "dataplane/exec/side.h"

#define SIDE_SIZE_MAX GIB

int side_refuse(const struct spool *spool, size_t limit, struct error *err)
{
	return error_set(err, -E2BIG,
			 "the small side of a join or IN is too large: its %" PRIu64
			 " rows need more than %zu MiB; filter or group it first",
			 spool_rows(spool), limit / MIB);
}

static void add_prefix_keys(struct side *side, const struct vector *networks, size_t rows,
			    struct addresses *scratch)
{
	struct vector keys[PREFIX_KEY_COUNT];

	addresses_unpack(&scratch[0], networks, rows);
	addresses_cut_to_own(&scratch[0], &scratch[1], keys);
	rowset_append(side->prefix_keys, &(struct batch){rows, PREFIX_KEY_COUNT, keys});
	for (size_t row = 0; row < rows; row++)
		side->has_class[keys[0].values[row]] |= !vector_is_null(&keys[0], row);
}

static int load(struct side *side, struct job *job, struct spool_cursor *cursor,
		const struct plan_step *step, struct error *err)
{
	size_t limit = MIN(budget_room(&job->budget) / 2, SIDE_SIZE_MAX);
	size_t index_size = key_index_size(spool_rows(cursor->spool));
	struct addresses *scratch =
		ARENA_NEW(&side->arena, struct addresses, step->address ? 2 : 0);
	struct batch batch;
	int rc;

	while ((rc = spool_cursor_next(cursor, &batch, err)) > 0) {
		rowset_append(side->rowset, &batch);
		if (step->address)
			add_prefix_keys(side, &batch.columns[step->expr_count], batch.rows,
					scratch);
		if (side->rowset->budget.used + side->prefix_keys->budget.used + index_size > limit)
			return side_refuse(cursor->spool, limit, err);
		TRY(job_check(job, err));
	}
	return rc;
}

static void list_null_rows(struct side *side, size_t key_count)
{
	const struct rowset *rowset = side->rowset;

	for (size_t row = 0; row < rowset->rows; row++)
		side->null_row_count += keys_have_null(rowset->columns, key_count, row);

	uint32_t *listed = ARENA_NEW(&side->arena, uint32_t, side->null_row_count);

	side->null_rows = listed;
	for (uint32_t row = 0; listed < side->null_rows + side->null_row_count; row++)
		if (keys_have_null(rowset->columns, key_count, row))
			*listed++ = row;
}

static void build_index(struct side *side, size_t key_count)
{
	size_t total = key_count + side->prefix_keys->width;
	struct vector *keys = ARENA_NEW(&side->arena, struct vector, total);

	for (size_t i = 0; i < total; i++)
		keys[i] = i < key_count ? side->rowset->columns[i]
					: side->prefix_keys->columns[i - key_count];
	key_index_build(&side->index, side->arena.budget, keys, total, side->rowset->rows);
}

int side_create(struct job *job, const struct spool *spool, const struct plan_step *step,
		struct side **side, struct error *err)
{
	static const enum type prefix_types[PREFIX_KEY_COUNT] = {TYPE_INT8, TYPE_INT8, TYPE_INT8};
	struct shape prefix_shape = {step->address ? PREFIX_KEY_COUNT : 0, prefix_types};
	struct side *fresh = memory_alloc(&job->budget, sizeof(*fresh));
	struct spool_cursor cursor;

	*fresh = (struct side){
		.arena = {.budget = &job->budget},
		.rowset = rowset_create(&job->budget, spool_shape(spool)),
		.prefix_keys = rowset_create(&job->budget, prefix_shape),
	};
	spool_cursor_init(&cursor, spool);

	int rc = load(fresh, job, &cursor, step, err);

	spool_cursor_free(&cursor);
	if (rc < 0) {
		side_destroy(fresh);
		return rc;
	}
	list_null_rows(fresh, step->expr_count);
	build_index(fresh, step->expr_count);
	*side = fresh;
	return 0;
}

void side_destroy(struct side *side)
{
	key_index_free(&side->index);
	rowset_destroy(side->prefix_keys);
	rowset_destroy(side->rowset);
	arena_free(&side->arena);
	memory_free(side->arena.budget, side);
}
