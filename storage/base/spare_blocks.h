/* Freed blocks of middling size, kept for the next allocation. The allocator gives freed pages back
 * to the system at once, so that the memory limit holds, and faulting them in again would be most
 * of what a short query costs. Any thread may call these. */
#pragma once

#include "weir/storage/base/common.h"

/* Returns a block of at least this size, or NULL. */
void *spare_block_take(size_t size);
/* Keeps or frees a block from the allocator, whose usable size this is. */
void spare_block_give(void *block, size_t size);

/* The bytes that are kept. */
size_t spare_blocks_size(void);
void spare_blocks_free(void);
