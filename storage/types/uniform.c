#include "weir/storage/types/uniform.h"

const uint8_t no_nulls[BATCH_ROWS];
const uint8_t all_nulls[BATCH_ROWS] = {[0 ... BATCH_ROWS - 1] = 1};
const datum all_zeros[BATCH_ROWS];
const datum all_true[BATCH_ROWS] = {[0 ... BATCH_ROWS - 1] = 1};
