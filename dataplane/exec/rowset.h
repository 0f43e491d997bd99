/* Rows held in memory for random access, and batches picked from them. */
#pragma once

#include "dataplane/exec/shape.h"
#include "weir/storage/types/builder.h"
#include "weir/storage/types/slice.h"

#define ROW_NONE UINT32_MAX

/* Its vectors are as long as it has rows. It owns their values and blobs, and counts them in a
 * budget of its own, so it must not move. One thread changes it; any may read it otherwise. */
struct rowset {
	size_t rows;
	size_t capacity;
	size_t width;
	struct vector *columns;
	struct budget budget;
	struct arena blobs;
};

struct rowset *rowset_create(struct budget *budget, struct shape shape);
void rowset_destroy(struct rowset *rowset);
/* The caller keeps the count of rows under ROW_NONE. */
void rowset_append(struct rowset *rowset, const struct batch *batch);

/* Stands in for a column that nothing reads. */
struct vector vector_unread(enum type type);

/* Room for a batch of picked rows. Blobs stay where they are. One thread owns a picker. */
struct picker {
	struct budget *budget;
	size_t width;
	struct vector *columns;
	struct vector_store **stores; /* absent for a column that is not read */
};

/* Picks only the columns that `is_read` marks; with no marks, all of them. */
void picker_init(struct picker *picker, struct budget *budget, struct shape shape,
		 const bool *is_read);
void picker_free(struct picker *picker);
/* Fills the picker's first columns with the listed rows of a batch. */
struct batch picker_take_batch(struct picker *picker, const struct batch *from,
			       const uint16_t *rows, size_t count);
/* Fills its last columns with the listed rows of a rowset. ROW_NONE gives NULLs. */
struct batch picker_take_rowset(struct picker *picker, const struct rowset *from,
				const uint32_t *rows, size_t count);
