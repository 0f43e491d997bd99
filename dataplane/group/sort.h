#pragma once

#include "weir/storage/base/common.h"

/* Sorts `keys`, with `spare` as scratch space for as many. */
void sort_keys(uint64_t *keys, uint64_t *spare, size_t count);

/* Drops repeats from sorted keys, and returns how many are left. */
size_t drop_repeats(uint64_t *keys, size_t count);
