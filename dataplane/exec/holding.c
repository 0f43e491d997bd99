/* Each held table is a spool. */
#include "weir/dataplane/exec/holding.h"

#include "dataplane/exec/spool.h"

struct held_rows {
	struct row_sink sink;
	struct spool *spool;
	/* A spool takes as many pushes at once as its job has workers, and these may be more. */
	unsigned lock_count;
	pthread_mutex_t *locks;
};

struct holding {
	struct page_store store;
	struct arena arena;
	size_t table_count;
	struct held_rows **tables;
};

struct holding *holding_create(struct job *job, size_t table_count)
{
	struct holding *holding = memory_alloc(&job->budget, sizeof(*holding));

	*holding = (struct holding){.arena = {.budget = &job->budget}, .table_count = table_count};
	holding->tables = ARENA_NEW(&holding->arena, struct held_rows *, table_count);
	page_store_init(&holding->store, job);
	return holding;
}

void holding_destroy(struct holding *holding)
{
	if (!holding)
		return;

	struct budget *budget = holding->arena.budget;

	for (size_t i = 0; i < holding->table_count; i++)
		if (holding->tables[i])
			spool_destroy(holding->tables[i]->spool);
	page_store_free(&holding->store);
	arena_free(&holding->arena);
	memory_free(budget, holding);
}

static int push(struct row_sink *sink, unsigned worker, const struct batch *batch,
		struct error *err)
{
	struct held_rows *held = CONTAINER_OF(sink, struct held_rows, sink);
	struct row_sink *spool = spool_sink(held->spool);
	unsigned slot = worker % held->lock_count;

	pthread_mutex_lock(&held->locks[slot]);

	int rc = spool->push(spool, slot, batch, err);

	pthread_mutex_unlock(&held->locks[slot]);
	return rc;
}

struct held_rows *holding_add(struct holding *holding, size_t table, const enum type *types,
			      size_t column_count)
{
	struct arena *arena = &holding->arena;
	struct shape shape = {column_count,
			      arena_copy(arena, types, column_count * sizeof(*types))};
	struct held_rows *held = ARENA_NEW(arena, struct held_rows, 1);
	unsigned workers = holding->store.job->workers;

	*held = (struct held_rows){{push},
				   spool_create(&holding->store, shape, SPOOL_MEASURED),
				   workers,
				   ARENA_NEW(arena, pthread_mutex_t, workers)};
	for (unsigned i = 0; i < workers; i++)
		pthread_mutex_init(&held->locks[i], NULL);
	return holding->tables[table] = held;
}

struct held_rows *holding_find(const struct holding *holding, size_t table)
{
	return table < holding->table_count ? holding->tables[table] : NULL;
}

struct row_sink *held_sink(struct held_rows *held)
{
	return &held->sink;
}

int held_seal(struct held_rows *held, struct error *err)
{
	return spool_seal(held->spool, err);
}

uint64_t held_row_count(const struct held_rows *held)
{
	return spool_rows(held->spool);
}

const struct bounds *held_bounds(const struct held_rows *held)
{
	return spool_bounds(held->spool);
}

const struct spool *held_spool(const struct held_rows *held)
{
	return held->spool;
}
