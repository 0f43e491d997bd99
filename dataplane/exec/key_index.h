/* A hash index over some columns of rows that do not change. Any thread may search one. */
#pragma once

#include "dataplane/exec/rowset.h"

struct key_index {
	struct budget *budget;
	size_t key_count;
	const struct vector *keys;
	size_t slot_mask;
	struct key_slot *slots;
	uint32_t *next; /* for each row, the next one with the same keys, or ROW_NONE */
	bool *flags;	/* for a short list of one key: by hash, whether it may have a value */
};

/* The memory that an index of so many rows takes. */
size_t key_index_size(size_t rows);

/* Borrows the keys, which are `rows` long. A row with a NULL key is left out. With no keys, all
 * rows are equal. */
void key_index_build(struct key_index *index, struct budget *budget, const struct vector *keys,
		     size_t key_count, size_t rows);
void key_index_free(struct key_index *index);

/* For each row of the batch, gives the first indexed row with identical keys, or ROW_NONE. */
void key_index_find(const struct key_index *index, const struct vector *keys, size_t rows,
		    uint32_t *found);

bool keys_have_null(const struct vector *keys, size_t key_count, size_t row);
