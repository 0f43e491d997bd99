/* Making batches: row by row, or by picking rows of other batches. One thread owns each object. */
#pragma once

#include "weir/storage/types/batch.h"

/* Room for one vector. */
struct vector_store {
	datum values[BATCH_ROWS];
	uint8_t nulls[BATCH_ROWS];
};

/* Lists the rows where a boolean vector is true, in order, and returns how many there are.
 * `selection` has room for BATCH_ROWS. */
size_t vector_select(const struct vector *condition, size_t rows, uint16_t *selection);
/* The same for the rows whose mark is `wanted`. */
size_t marks_select(const uint8_t *marks, uint8_t wanted, size_t rows, uint16_t *selection);
/* The same for the boxed values of a boxable type. */
size_t boxed_select(const datum *values, size_t rows, uint16_t *selection);
void words_gather(const uint64_t *from, const uint16_t *selection, size_t count, uint64_t *to);

/* The rows of `from` that `selection` lists, in that order. Blobs stay where they are. If the
 * selection rises, `from` may already lie in `store`. */
struct vector vector_gather(const struct vector *from, const uint16_t *selection, size_t count,
			    struct vector_store *store);

/* Sets the values of NULL rows to 0, as a vector has them. */
void values_clear_nulls(datum *values, const uint8_t *nulls, size_t rows);

/* `rows` copies of one value. A blob stays where it is. */
struct vector vector_repeat(enum type type, datum value, bool is_null, size_t rows,
			    struct vector_store *store);

/* A batch that owns its values and blobs. */
struct batch_builder {
	size_t rows;
	size_t column_count;
	struct vector_store *stores;
	struct vector *columns;
	struct arena arena; /* for blobs; emptied by batch_builder_reset() */
};

void batch_builder_init(struct batch_builder *builder, struct budget *budget,
			const enum type *types, size_t column_count);
void batch_builder_free(struct batch_builder *builder);
void batch_builder_reset(struct batch_builder *builder);

/* Set each column of the next row, then end it. A blob is not copied: make it in the builder's
 * arena, or pass it through datum_keep(). */
static inline void batch_builder_set(struct batch_builder *builder, size_t column, datum value)
{
	builder->stores[column].values[builder->rows] = value;
	builder->stores[column].nulls[builder->rows] = 0;
}

static inline void batch_builder_set_null(struct batch_builder *builder, size_t column)
{
	builder->stores[column].values[builder->rows] = 0;
	builder->stores[column].nulls[builder->rows] = 1;
}

/* Returns true if the batch is now full. */
static inline bool batch_builder_end_row(struct batch_builder *builder)
{
	return ++builder->rows == BATCH_ROWS;
}

/* Copies as many rows as fit, from row `first` on, with their blobs. Returns how many. */
size_t batch_builder_append(struct batch_builder *builder, const struct batch *batch, size_t first);

/* The rows so far, valid until the builder changes. */
struct batch batch_builder_view(struct batch_builder *builder);

/* Pushes the rows so far, if there are any, and resets the builder. Returns as the sink does. */
WEIR_MUST_CHECK int batch_builder_flush(struct batch_builder *builder, struct row_sink *sink,
					unsigned worker, struct error *err);
