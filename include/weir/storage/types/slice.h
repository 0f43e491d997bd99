/* Taking a batch a part at a time, so that long values do not all have to be copied at once. */
#pragma once

#include "weir/storage/types/batch.h"

/* Points `to` at the rows of `from` that start at `first`. */
void columns_slice(const struct vector *from, size_t width, size_t first, struct vector *to);

/* What the blobs of `count` rows hold together. */
size_t vector_blob_bytes(const struct vector *vector, size_t first, size_t count);

/* How many rows from `first` on to take, for their blobs to hold at most `blob_bytes`. At least
 * one, if there are any. */
size_t batch_rows_within(const struct batch *batch, size_t first, size_t blob_bytes);
