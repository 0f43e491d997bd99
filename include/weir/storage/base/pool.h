/* Equal pieces of memory, cut from slabs and aligned to their size. Slabs go back only when the
 * pool is freed. One thread at a time uses a pool. */
#pragma once

#include "weir/storage/base/memory.h"

struct pool {
	size_t piece_size;
	size_t used; /* pieces */
	size_t carved;
	void *returned;
	struct buffer slabs;
};

/* `piece_size` is a power of two, from a pointer's size to a slab's. */
void pool_init(struct pool *pool, struct budget *budget, size_t piece_size);
/* Takes back every piece. The pool can be used again. */
void pool_free(struct pool *pool);
/* The same, but keeps the slabs. */
void pool_reset(struct pool *pool);

WEIR_ALLOCATOR void *pool_take(struct pool *pool);
void pool_return(struct pool *pool, void *piece);
