#include "dataplane/exec/page.h"

void page_store_init(struct page_store *store, struct job *job)
{
	/* A grouping takes up to three fifths of the room, and a sort up to one. */
	size_t share = budget_room(&job->budget) / 8;

	/* The spill's buffers come out of the same share, but pages keep at least half of it. */
	*store = (struct page_store){job, spill_create(job), share - MIN(share / 2, SPILL_MEMORY)};
}

void page_store_free(struct page_store *store)
{
	spill_destroy(store->spill);
}

/* Other queries may have taken the room that the share was cut from. */
static bool has_room(const struct page_store *store, size_t size)
{
	return store->held + size <= store->share &&
	       budget_room(&store->job->budget) >= size + store->share / 2;
}

int page_keep(struct page_store *store, struct span bytes, struct page *page, struct error *err)
{
	*page = (struct page){0};
	if (!has_room(store, bytes.size))
		return spill_write(store->spill, &bytes, 1, &page->extent, err);
	page->bytes = memcpy(memory_alloc(&store->job->budget, bytes.size), bytes.data, bytes.size);
	page->extent.size = (uint32_t)bytes.size;
	store->held += bytes.size;
	return 0;
}

void page_release(struct page_store *store, struct page *page)
{
	if (page->bytes)
		store->held -= page->extent.size;
	memory_free(&store->job->budget, page->bytes);
	*page = (struct page){0};
}

void page_prefetch(struct page_store *store, const struct page *page)
{
	if (!page->bytes)
		spill_prefetch(store->spill, &page->extent);
}

int page_read(struct page_store *store, const struct page *page, struct buffer *scratch,
	      struct span *bytes, struct error *err)
{
	*bytes = (struct span){page->bytes, page->extent.size};
	if (page->bytes)
		return 0;
	bytes->data = buffer_reserve(scratch, bytes->size);
	return spill_read(store->spill, &page->extent, scratch->data, err);
}
