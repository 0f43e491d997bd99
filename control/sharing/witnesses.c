/* Pools of witnesses. They are filled only when a filter is to be run over them. */
#include "control/sharing/witnesses.h"

#define FEED_PROBES 16
/* The most feeds whose other probes are tried. */
#define SURVIVORS_MAX 512

struct feed_probes {
	struct probes probes;
	uint64_t outcomes[FEED_PROBES];
	size_t witness; /* any row, if none passes */
};

struct page {
	struct probes witnesses;
	uint64_t outcomes[BATCH_ROWS];
};

struct pool {
	uint64_t key; /* first, since the table is a set of these */
	struct node_list feeds;
	size_t filled; /* how many of them are in the pages */
	struct arena arena;
	size_t page_count;
	struct page **pages;
};

static void free_pool(void *data)
{
	struct pool *pool = data;
	struct budget *budget = pool->arena.budget;

	node_list_free(budget, &pool->feeds);
	arena_free(&pool->arena);
	memory_free(budget, pool);
}

GHashTable *witnesses_create(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, free_pool, NULL);
}

static uint64_t pool_key(uint64_t table, bool is_plain)
{
	return 2 * table + is_plain;
}

static uint64_t pool_key_of(const struct feed_node *feed)
{
	return pool_key(feed->feed.table, term_is_plain(feed->filter.term));
}

void witnesses_add(GHashTable *pools, struct feed_node *feed)
{
	struct budget *budget = feed->node.arena.budget;
	uint64_t key = pool_key_of(feed);
	struct pool *pool = g_hash_table_lookup(pools, &key);

	if (!pool) {
		pool = memory_alloc(budget, sizeof(*pool));
		*pool = (struct pool){key, .arena = {budget}};
		g_hash_table_add(pools, pool);
	}
	node_list_add(budget, &pool->feeds, &feed->node);
}

void witnesses_remove(GHashTable *pools, const struct feed_node *feed)
{
	struct pool *pool = g_hash_table_lookup(pools, &(uint64_t){pool_key_of(feed)});

	node_list_remove(&pool->feeds, &feed->node);
	arena_free(&pool->arena);
	*pool = (struct pool){pool->key, pool->feeds, .arena = pool->arena};
}

static const struct feed_probes *probes_of(struct global_plan *plan, struct feed_node *feed)
{
	if (feed->probes)
		return feed->probes;
	struct feed_probes *made = ARENA_NEW(&plan->signatures, struct feed_probes, 1);

	made->probes = (struct probes){&plan->signatures, FEED_PROBES};
	probes_aim(&made->probes, feed->filter.term, FEED_PROBES);
	probes_run(&made->probes, &plan->scratch, feed->filter, made->outcomes);
	while (made->witness + 1 < FEED_PROBES && made->outcomes[made->witness] != OUTCOME_TRUE)
		made->witness++;
	return feed->probes = made;
}

static void fill(struct global_plan *plan, struct pool *pool)
{
	for (; pool->filled < pool->feeds.count; pool->filled++) {
		const struct feed_probes *own =
			probes_of(plan, AS_FEED(pool->feeds.items[pool->filled]));

		if (pool->filled % BATCH_ROWS == 0) {
			LIST_PUSH(&pool->arena, pool->pages, pool->page_count,
				  arena_alloc(&pool->arena, sizeof(struct page)));
			pool->pages[pool->page_count - 1]->witnesses =
				(struct probes){&pool->arena, BATCH_ROWS};
		}
		struct page *page = pool->pages[pool->page_count - 1];

		page->outcomes[page->witnesses.rows] = own->outcomes[own->witness];
		probes_copy(&page->witnesses, &own->probes, own->witness);
	}
}

struct search {
	struct global_plan *plan;
	struct probe_runner runner;
	size_t survivors;
	struct node_list matches;
};

static void try_feed(struct search *search, struct feed_node *feed)
{
	uint64_t outcomes[FEED_PROBES];

	if (search->survivors++ >= SURVIVORS_MAX)
		return;
	runner_run(&search->runner, &feed->probes->probes, outcomes);
	if (memcmp(outcomes, feed->probes->outcomes, sizeof(outcomes)) == 0)
		LIST_PUSH(&search->plan->scratch, search->matches.items, search->matches.count,
			  &feed->node);
}

static void search_pool(struct search *search, struct pool *pool)
{
	uint64_t outcomes[BATCH_ROWS];

	fill(search->plan, pool);
	for (size_t at = 0; at < pool->page_count; at++) {
		const struct page *page = pool->pages[at];

		runner_run(&search->runner, &page->witnesses, outcomes);
		for (size_t row = 0; row < page->witnesses.rows; row++)
			if (outcomes[row] == page->outcomes[row])
				try_feed(search, AS_FEED(pool->feeds.items[at * BATCH_ROWS + row]));
	}
}

struct node_list witnesses_match(struct global_plan *plan, uint64_t table, struct meaning filter)
{
	struct search search = {plan};

	runner_open(&search.runner, &plan->scratch, filter);
	for (int is_plain = !term_is_plain(filter.term); is_plain >= 0; is_plain--) {
		struct pool *pool =
			g_hash_table_lookup(plan->pools, &(uint64_t){pool_key(table, is_plain)});

		if (pool)
			search_pool(&search, pool);
	}
	runner_close(&search.runner);
	return search.matches;
}
