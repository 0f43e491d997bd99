/* The pages lie in the slots of one file, which has no name and so needs no cleaning up. A chained
 * hash table finds them, and a clock hand takes the next slot that has not been used since it last
 * came by. The hand fills neighbouring slots, so most ranges take one system call. */
#include "storage/s3/page_cache.h"

#include <glib.h>

#include "weir/storage/io/file.h"

#define PAGE_SIZE_MIN (16 * KIB)
#define PAGE_SIZE_MAX (1 * MIB)
#define INDEX_SHARE 64 /* of the memory limit */
#define SLOT_COST (sizeof(struct slot) + sizeof(uint32_t))

/* Slots are numbered from 1, so that cleared memory is an empty table. */
struct slot {
	uint64_t object;
	uint32_t page;
	uint32_t next;
	uint32_t users; /* threads that are reading or filling it, outside the lock */
	bool is_listed;
	bool was_used;
};

/* Neighbouring slots for consecutive pages. */
struct run {
	uint32_t first;
	uint32_t count;
};

struct page_cache {
	struct file file;
	size_t page_size;
	uint32_t capacity;

	GMutex lock; /* guards the rest */
	uint32_t hand;
	uint32_t *chains; /* as many as the capacity */
	struct slot *slots;
};

static size_t slots_allowed(const struct s3_cache_settings *settings)
{
	return MIN(settings->memory_limit / INDEX_SHARE / SLOT_COST, INT32_MAX);
}

static size_t page_size_for(const struct s3_cache_settings *settings)
{
	size_t size = PAGE_SIZE_MIN;

	while (size < PAGE_SIZE_MAX && settings->size / size > slots_allowed(settings))
		size *= 2;
	return size;
}

static uint32_t capacity_for(const struct s3_cache_settings *settings)
{
	return (uint32_t)CLAMP(settings->size / page_size_for(settings), 1,
			       slots_allowed(settings));
}

size_t page_cache_resident_bytes(const struct s3_cache_settings *settings)
{
	return capacity_for(settings) * SLOT_COST;
}

int page_cache_open(const struct s3_cache_settings *settings, struct page_cache **result,
		    struct error *err)
{
	struct file file;

	TRY(file_create_unnamed(&file, settings->folder, err));

	struct page_cache *cache = *result = g_new(struct page_cache, 1);

	*cache = (struct page_cache){file, page_size_for(settings), capacity_for(settings),
				     .hand = 1};
	cache->chains = g_new0(uint32_t, cache->capacity);
	cache->slots = g_new0(struct slot, cache->capacity + 1);
	g_mutex_init(&cache->lock);
	return 0;
}

void page_cache_close(struct page_cache *cache)
{
	file_close(&cache->file);
	g_mutex_clear(&cache->lock);
	g_free(cache->chains);
	g_free(cache->slots);
	g_free(cache);
}

size_t page_cache_page_size(const struct page_cache *cache)
{
	return cache->page_size;
}

/* The link that holds the page's slot, or the 0 that ends its chain. */
static uint32_t *find(struct page_cache *cache, uint64_t object, uint64_t page)
{
	uint32_t *link = &cache->chains[(object + page) % cache->capacity];

	while (*link && (cache->slots[*link].object != object || cache->slots[*link].page != page))
		link = &cache->slots[*link].next;
	return link;
}

static void unlist(struct page_cache *cache, uint32_t *link)
{
	struct slot *slot = &cache->slots[*link];

	*link = slot->next;
	slot->is_listed = slot->was_used = false;
}

/* Takes up to `wanted` slots, or none if all are in use. */
static struct run take_slots(struct page_cache *cache, size_t wanted)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
	struct run run = {0};

	for (size_t looks = 2 * (size_t)cache->capacity; looks > 0 && run.count < wanted; looks--) {
		uint32_t number = cache->hand;
		struct slot *slot = &cache->slots[number];
		bool is_free = !slot->users && !slot->was_used;

		if (run.count && (!is_free || number != run.first + run.count))
			break;
		cache->hand = number % cache->capacity + 1;
		slot->was_used = false;
		if (!is_free)
			continue;
		if (slot->is_listed)
			unlist(cache, find(cache, slot->object, slot->page));
		slot->users = 1;
		run = (struct run){run.first ?: number, run.count + 1};
	}
	return run;
}

static uint64_t place_of(const struct page_cache *cache, struct run run)
{
	return (uint64_t)(run.first - 1) * cache->page_size;
}

/* A page that is there already gives way, since it may be the damaged one that was fetched anew. */
static void list_slots(struct page_cache *cache, struct run run, uint64_t object, uint64_t page)
{
	for (uint32_t i = 0; i < run.count; i++) {
		uint32_t *link = find(cache, object, page + i);

		if (*link)
			unlist(cache, link);
		cache->slots[run.first + i] =
			(struct slot){object, (uint32_t)(page + i), *link, 1, .is_listed = true};
		*link = run.first + i;
	}
}

static void release(struct page_cache *cache, struct run run)
{
	for (uint32_t i = 0; i < run.count; i++)
		cache->slots[run.first + i].users--;
}

void page_cache_put(struct page_cache *cache, uint64_t object, uint64_t offset, struct span bytes)
{
	for (bool goes_on = true; goes_on && bytes.size > 0;) {
		struct run run = take_slots(cache, howmany(bytes.size, cache->page_size));
		size_t size = MIN(bytes.size, run.count * cache->page_size);
		struct span piece = {span_take(&bytes, size), size};
		struct error ignored;

		goes_on = run.count && file_write_lazily(&cache->file, place_of(cache, run), piece,
							 &ignored) == 0;
		g_mutex_lock(&cache->lock);
		if (goes_on)
			list_slots(cache, run, object, offset / cache->page_size);
		else /* on a full disk, the slots that have been written before can be again */
			cache->hand = 1;
		release(cache, run);
		g_mutex_unlock(&cache->lock);
		offset += size;
	}
}

static struct run hold_pages(struct page_cache *cache, uint64_t object, uint64_t page,
			     size_t wanted)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
	struct run run = {*find(cache, object, page)};

	while (run.first && run.count < wanted &&
	       *find(cache, object, page + run.count) == run.first + run.count) {
		cache->slots[run.first + run.count].users++;
		cache->slots[run.first + run.count].was_used = true;
		run.count++;
	}
	return run;
}

size_t page_cache_read(struct page_cache *cache, uint64_t object, struct store_range range,
		       void *bytes)
{
	size_t done = 0;

	for (bool goes_on = true; goes_on && done < range.size;) {
		uint64_t offset = range.offset + done;
		size_t lead = offset % cache->page_size;
		struct run run = hold_pages(cache, object, offset / cache->page_size,
					    howmany(lead + range.size - done, cache->page_size));
		struct error ignored;

		if (!run.count)
			break;

		size_t size = MIN(range.size - done, run.count * cache->page_size - lead);

		goes_on = file_read(&cache->file, place_of(cache, run) + lead, (char *)bytes + done,
				    size, &ignored) == 0;
		done += goes_on ? size : 0;
		g_mutex_lock(&cache->lock);
		release(cache, run);
		g_mutex_unlock(&cache->lock);
	}
	return done;
}

bool page_cache_has(struct page_cache *cache, uint64_t object, uint64_t offset)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
	uint32_t number = *find(cache, object, offset / cache->page_size);

	cache->slots[number].was_used = true;
	return number != 0;
}

void page_cache_forget(struct page_cache *cache, uint64_t object, struct store_range range)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
	uint64_t end = howmany(range.offset + range.size, cache->page_size);

	for (uint64_t page = range.offset / cache->page_size; page < end; page++) {
		uint32_t *link = find(cache, object, page);

		if (*link)
			unlist(cache, link);
	}
}
