#include "weir/storage/base/pool.h"

void pool_init(struct pool *pool, struct budget *budget, size_t piece_size)
{
	*pool = (struct pool){.piece_size = piece_size, .slabs = {budget}};
}

void pool_reset(struct pool *pool)
{
	pool->used = pool->carved = 0;
	pool->returned = NULL;
}

void pool_free(struct pool *pool)
{
	for (size_t i = 0; i < pool->slabs.size / sizeof(void *); i++)
		slab_free(pool->slabs.budget, ((void **)pool->slabs.data)[i]);
	buffer_free(&pool->slabs);
	pool_reset(pool);
}

void *pool_take(struct pool *pool)
{
	void *piece = pool->returned;

	pool->used++;
	if (piece) {
		pool->returned = *(void **)piece;
		return piece;
	}

	size_t offset = pool->carved++ * pool->piece_size;

	if (offset / SLAB_SIZE == pool->slabs.size / sizeof(void *))
		*(void **)buffer_extend(&pool->slabs, sizeof(void *)) =
			slab_alloc(pool->slabs.budget);
	return ((uint8_t **)pool->slabs.data)[offset / SLAB_SIZE] + offset % SLAB_SIZE;
}

void pool_return(struct pool *pool, void *piece)
{
	*(void **)piece = pool->returned;
	pool->returned = piece;
	pool->used--;
}
