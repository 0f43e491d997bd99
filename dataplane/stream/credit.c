#include "dataplane/stream/credit.h"

size_t credit_want(struct credit *credit, bool hungry)
{
	struct credit_stage *stage = credit->stage;
	struct credit_pool *pool = stage->pool;

	if (pool->per_stream)
		return pool->size;
	if (hungry && !credit->hungry && stage->hungry_streams++ == 0)
		pool->hungry_stages++;
	if (!hungry && credit->hungry && --stage->hungry_streams == 0)
		pool->hungry_stages--;
	credit->hungry = hungry;

	size_t claims = (size_t)pool->hungry_stages * stage->hungry_streams;

	return pool->size / MAX(claims, 1);
}

size_t credit_take(struct credit *credit, size_t size, size_t unit)
{
	struct credit_pool *pool = credit->stage->pool;
	size_t taken = pool->taken;
	size_t part;

	if (pool->per_stream)
		return size;
	do {
		size_t left = pool->size - taken;

		part = size <= left ? size : left - left % unit;
	} while (!atomic_compare_exchange_weak(&pool->taken, &taken, taken + part));
	credit->held += part;
	return part;
}

void credit_keep(struct credit *credit, size_t size)
{
	if (credit->held <= size)
		return;
	credit->stage->pool->taken -= credit->held - size;
	credit->held = size;
}
