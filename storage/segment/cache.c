/* The least recently used block goes first. */
#include "weir/storage/segment/cache.h"

#include <glib.h>
#include <malloc.h>

#include "weir/storage/base/random.h"
#include "weir/storage/segment/bitpack.h"

/* A scan is large if it reads more than the capacity over this. */
#define LARGE_SCAN_DIVISOR 4
#define SIGHTING_COUNT ((size_t)65536)
/* What the table and the allocator take for an entry, besides its own size. */
#define ENTRY_OVERHEAD 64

struct entry {
	struct cache_key key;
	GList link;
	size_t size;
	atomic_uint holders; /* the cache is one */
	uint8_t bytes[];
};

struct block_cache {
	struct lodger lodger; /* its size changes under the lock */
	struct budget *root;
	size_t capacity;
	atomic_uint tickets;
	/* For blocks that were read but not taken in: 16 bits of the hash, and the scan's ticket.
	 */
	_Atomic uint32_t *sightings;

	GMutex lock; /* guards the rest; nothing is charged to a budget under it */
	GHashTable *entries;
	GQueue by_use; /* the latest first */
};

static uint64_t hash_of(const struct cache_key *key)
{
	return random_mix(random_mix(key->segment.write ^ key->segment.serial) + key->offset);
}

static guint hash_key(gconstpointer key)
{
	return (guint)hash_of(key);
}

static gboolean keys_are_equal(gconstpointer left, gconstpointer right)
{
	return memcmp(left, right, sizeof(struct cache_key)) == 0;
}

void cache_release(const uint8_t *bytes)
{
	struct entry *entry = bytes ? CONTAINER_OF(bytes, struct entry, bytes) : NULL;

	if (entry && --entry->holders == 0)
		memory_free(NULL, entry);
}

static void evict_down_to(struct block_cache *cache, size_t size)
{
	while (cache->lodger.size > size) {
		struct entry *entry = g_queue_pop_tail_link(&cache->by_use)->data;

		g_hash_table_remove(cache->entries, entry);
		cache->lodger.size -= entry->size;
		cache_release(entry->bytes);
	}
}

static void shrink(struct lodger *lodger, size_t size)
{
	struct block_cache *cache = CONTAINER_OF(lodger, struct block_cache, lodger);

	g_mutex_lock(&cache->lock);
	evict_down_to(cache, size);
	g_mutex_unlock(&cache->lock);
}

struct block_cache *block_cache_create(struct budget *root, size_t capacity)
{
	struct block_cache *cache = g_new0(struct block_cache, 1);

	cache->lodger.shrink = shrink;
	cache->root = root;
	cache->capacity = capacity;
	cache->sightings = g_new0(_Atomic uint32_t, SIGHTING_COUNT);
	cache->entries = g_hash_table_new(hash_key, keys_are_equal);
	g_mutex_init(&cache->lock);
	root->lodger = &cache->lodger;
	return cache;
}

void block_cache_destroy(struct block_cache *cache)
{
	if (!cache)
		return;
	cache->root->lodger = NULL;
	evict_down_to(cache, 0);
	g_hash_table_unref(cache->entries);
	g_mutex_clear(&cache->lock);
	g_free((void *)cache->sightings);
	g_free(cache);
}

void cache_pass_begin(struct cache_pass *pass, const struct budget *budget, uint64_t bytes)
{
	*pass = (struct cache_pass){0};
	while (budget->parent)
		budget = budget->parent;
	if (!budget->lodger)
		return;
	pass->cache = CONTAINER_OF(budget->lodger, struct block_cache, lodger);
	pass->ticket = (uint16_t)pass->cache->tickets++;

	size_t most = pass->cache->capacity / LARGE_SCAN_DIVISOR;

	pass->allowance = bytes > most ? 0 : (long long)most;
}

const uint8_t *cache_find(const struct cache_pass *pass, struct cache_key key)
{
	struct block_cache *cache = pass->cache;

	if (!cache || !cache->lodger.size)
		return NULL;
	g_mutex_lock(&cache->lock);

	struct entry *entry = g_hash_table_lookup(cache->entries, &key);

	if (entry) {
		entry->holders++;
		g_queue_unlink(&cache->by_use, &entry->link);
		g_queue_push_head_link(&cache->by_use, &entry->link);
	}
	g_mutex_unlock(&cache->lock);
	return entry ? entry->bytes : NULL;
}

static bool was_seen_by_another(const struct cache_pass *pass, const struct cache_key *key)
{
	uint64_t hash = hash_of(key);
	uint32_t tag = (uint32_t)(hash >> 48) | 1;
	uint32_t before = atomic_exchange(&pass->cache->sightings[hash % SIGHTING_COUNT],
					  tag << 16 | pass->ticket);

	return before >> 16 == tag && (uint16_t)before != pass->ticket;
}

static void insert(struct block_cache *cache, struct entry *entry)
{
	g_mutex_lock(&cache->lock);
	if (!g_hash_table_contains(cache->entries, entry)) {
		entry->holders++;
		g_hash_table_add(cache->entries, entry);
		g_queue_push_head_link(&cache->by_use, &entry->link);
		cache->lodger.size += entry->size;
		evict_down_to(cache, cache->capacity);
	}
	g_mutex_unlock(&cache->lock);
}

void cache_offer(struct cache_pass *pass, struct cache_key key, struct span bytes)
{
	struct block_cache *cache = pass->cache;
	size_t size = sizeof(struct entry) + bytes.size + BITPACK_SLACK;

	if (pass->allowance < (long long)size || !was_seen_by_another(pass, &key))
		return;

	struct entry *entry = memory_alloc(NULL, size);

	*entry = (struct entry){key, {entry}, malloc_usable_size(entry) + ENTRY_OVERHEAD, 1};
	memcpy(entry->bytes, bytes.data, bytes.size);
	pass->allowance -= (long long)size;
	insert(cache, entry);
	cache_release(entry->bytes);
	budget_settle(cache->root);
}
