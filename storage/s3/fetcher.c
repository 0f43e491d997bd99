/* Fetching ahead is a favour: it is tried once, belongs to no job, and may be dropped. A reader
 * waits for a fetch that covers its bytes, and asks the store itself if they are missing still. */
#include "storage/s3/fetcher.h"

#include <xxhash.h>

#define FETCH_SIZE_MAX (1 * MIB)
#define GAP_SIZE_FREE (32 * KIB)
#define CONNECTION_COST (512 * KIB)
#define PENDING_MAX 1024
#define JOB_CHECK_US (10 * G_TIME_SPAN_MILLISECOND)

struct fetch {
	uint64_t key;
	struct store_range range; /* of whole pages */
	bool has_begun;
	uint64_t object_size;
	char name[];
};

struct fetcher {
	struct s3 *s3;
	struct page_cache *cache;
	uint64_t page_size;
	uint64_t pending_size_max; /* lest pages be evicted before they are read */
	GThreadPool *threads;

	GMutex lock; /* guards the rest */
	GCond fetched;
	GPtrArray *pending; /* waiting or under way */
	uint64_t pending_size;
};

static unsigned thread_count(const struct s3_cache_settings *settings)
{
	return (unsigned)CLAMP(settings->memory_limit / (32 * MIB), 4, 32);
}

size_t fetcher_resident_bytes(const struct s3_cache_settings *settings)
{
	return thread_count(settings) * (FETCH_SIZE_MAX + CONNECTION_COST);
}

uint64_t fetcher_key(const char *name)
{
	return XXH3_64bits(name, strlen(name));
}

static void run_fetch(void *pointer, void *context)
{
	struct fetcher *fetcher = context;
	struct fetch *fetch = pointer;
	struct buffer bytes = {0};
	struct error ignored;

	g_mutex_lock(&fetcher->lock);
	fetch->has_begun = true;
	g_mutex_unlock(&fetcher->lock);
	if (s3_read(fetcher->s3, NULL, (struct s3_object){fetch->name, fetch->object_size},
		    fetch->range, &bytes, &ignored) == 0)
		page_cache_put(fetcher->cache, fetch->key, fetch->range.offset,
			       (struct span){bytes.data, bytes.size});
	buffer_free(&bytes);

	g_mutex_lock(&fetcher->lock);
	fetcher->pending_size -= fetch->range.size;
	g_ptr_array_remove_fast(fetcher->pending, fetch);
	g_cond_broadcast(&fetcher->fetched);
	g_mutex_unlock(&fetcher->lock);
}

struct fetcher *fetcher_create(struct s3 *s3, struct page_cache *cache,
			       const struct s3_cache_settings *settings)
{
	struct fetcher *fetcher = g_new(struct fetcher, 1);

	*fetcher = (struct fetcher){
		s3,
		cache,
		page_cache_page_size(cache),
		MIN(settings->size / 4, 256 * MIB),
		g_thread_pool_new(run_fetch, fetcher, (int)thread_count(settings), false, NULL),
		.pending = g_ptr_array_new_with_free_func(g_free)};
	g_mutex_init(&fetcher->lock);
	g_cond_init(&fetcher->fetched);
	return fetcher;
}

void fetcher_destroy(struct fetcher *fetcher)
{
	g_thread_pool_free(fetcher->threads, true, true);
	g_ptr_array_unref(fetcher->pending);
	g_mutex_clear(&fetcher->lock);
	g_cond_clear(&fetcher->fetched);
	g_free(fetcher);
}

/* The caller holds the lock. */
static struct fetch *find_pending(const struct fetcher *fetcher, uint64_t key, uint64_t offset)
{
	for (unsigned i = 0; i < fetcher->pending->len; i++) {
		struct fetch *fetch = fetcher->pending->pdata[i];

		if (fetch->key == key && offset - fetch->range.offset < fetch->range.size)
			return fetch;
	}
	return NULL;
}

/* The caller holds the lock. */
static void enqueue(struct fetcher *fetcher, struct s3_object object, struct store_range range)
{
	if (!range.size || fetcher->pending->len == PENDING_MAX ||
	    fetcher->pending_size + range.size > fetcher->pending_size_max)
		return;

	size_t name_size = strlen(object.name) + 1;
	struct fetch *fetch = g_malloc(sizeof(*fetch) + name_size);

	*fetch = (struct fetch){fetcher_key(object.name), range, false, object.size};
	memcpy(fetch->name, object.name, name_size);
	fetcher->pending_size += range.size;
	g_ptr_array_add(fetcher->pending, fetch);
	g_thread_pool_push(fetcher->threads, fetch, NULL);
}

/* The next fetch, while pages are being added. */
struct gathering {
	struct store_range range;
	uint64_t wanted; /* of its bytes */
};

/* Adds a page to the next fetch, or starts another with it. A request is dear, so one may span gaps
 * that come to as much as the bytes that are wanted. */
static void want_page(struct fetcher *fetcher, struct s3_object object, uint64_t page,
		      struct gathering *next)
{
	uint64_t end = MIN(page + fetcher->page_size, object.size);

	if (!next->wanted || page - next->range.offset > 2 * next->wanted + GAP_SIZE_FREE ||
	    end - next->range.offset > FETCH_SIZE_MAX) {
		enqueue(fetcher, object, next->range);
		*next = (struct gathering){{page}};
	}
	next->range.size = end - next->range.offset;
	next->wanted += end - page;
}

bool fetcher_prefetch(struct fetcher *fetcher, struct s3_object object,
		      const struct store_range *ranges, size_t count)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetcher->lock);
	uint64_t key = fetcher_key(object.name);
	uint64_t page = 0;
	struct gathering next = {0};
	bool lacks = false;

	for (const struct store_range *range = ranges; count-- > 0; range++) {
		uint64_t end = MIN(range->offset + range->size, object.size);

		page = MAX(page, range->offset & ~(fetcher->page_size - 1));
		for (; page < end; page += fetcher->page_size) {
			if (page_cache_has(fetcher->cache, key, page))
				continue;

			const struct fetch *fetch = find_pending(fetcher, key, page);

			lacks = true;
			if (fetch) /* on to its last page */
				page = (fetch->range.offset + fetch->range.size - 1) &
				       ~(fetcher->page_size - 1);
			else
				want_page(fetcher, object, page, &next);
		}
	}
	enqueue(fetcher, object, next.range);
	return lacks;
}

static int await_pending(struct fetcher *fetcher, struct job *job, uint64_t key, uint64_t offset,
			 struct error *err)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fetcher->lock);
	bool has_hurried = false;

	for (struct fetch *fetch; (fetch = find_pending(fetcher, key, offset));) {
		TRY(job_check(job, err));
		/* In an outage the fetches ahead would each take their time to fail. */
		if (!fetch->has_begun && fetcher->s3->failing_since_ns)
			break;
		if (!fetch->has_begun && !has_hurried)
			has_hurried = g_thread_pool_move_to_front(fetcher->threads, fetch);
		g_cond_wait_until(&fetcher->fetched, &fetcher->lock,
				  g_get_monotonic_time() + JOB_CHECK_US);
	}
	return 0;
}

/* Fetches the pages at the start of a range, and returns how many of its bytes they gave. */
static int fetch_now(struct fetcher *fetcher, struct job *job, struct s3_object object,
		     struct store_range range, void *bytes, struct error *err)
{
	uint64_t start = range.offset & ~(fetcher->page_size - 1);
	uint64_t end =
		MIN(MIN(align_up(range.offset + range.size, fetcher->page_size), object.size),
		    start + FETCH_SIZE_MAX);
	struct buffer pages = {&job->budget};
	int rc = s3_read(fetcher->s3, job, object, (struct store_range){start, end - start}, &pages,
			 err);

	if (rc == 0) {
		rc = (int)MIN(range.size, end - range.offset);
		memcpy(bytes, pages.data + (range.offset - start), (size_t)rc);
		page_cache_put(fetcher->cache, fetcher_key(object.name), start,
			       (struct span){pages.data, pages.size});
	}
	buffer_free(&pages);
	return rc;
}

int fetcher_read(struct fetcher *fetcher, struct job *job, struct s3_object object,
		 struct store_range range, void *bytes, struct error *err)
{
	uint64_t key = fetcher_key(object.name);

	for (size_t done = page_cache_read(fetcher->cache, key, range, bytes); done < range.size;) {
		struct store_range rest = {range.offset + done, range.size - done};

		TRY(await_pending(fetcher, job, key, rest.offset, err));

		size_t cached = page_cache_read(fetcher->cache, key, rest, (char *)bytes + done);
		int fetched =
			cached ? 0
			       : fetch_now(fetcher, job, object, rest, (char *)bytes + done, err);

		TRY(fetched);
		done += cached + (size_t)fetched;
	}
	return 0;
}
