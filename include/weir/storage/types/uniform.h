/* Values and NULL flags that are the same in every row of a batch. They let one loop serve
 * vectors with and without NULLs. */
#pragma once

#include "weir/storage/types/batch.h"

extern const uint8_t no_nulls[BATCH_ROWS];
extern const uint8_t all_nulls[BATCH_ROWS];
extern const datum all_zeros[BATCH_ROWS];
extern const datum all_true[BATCH_ROWS];
