/* Pages are the bytes of a query's intermediate rows. They stay in memory while they are within a
 * share of it, and past that go to one spill file. Any thread may call these. */
#pragma once

#include "weir/storage/io/spill.h"

struct page_store {
	struct job *job;
	struct spill *spill;
	size_t share;
	atomic_size_t held;
};

struct page {
	uint8_t *bytes; /* absent if it was spilled */
	struct spill_extent extent;
};

void page_store_init(struct page_store *store, struct job *job);
/* Every page has been released. */
void page_store_free(struct page_store *store);

/* Copies the bytes. */
WEIR_MUST_CHECK int page_keep(struct page_store *store, struct span bytes, struct page *page,
			      struct error *err);
void page_release(struct page_store *store, struct page *page);

void page_prefetch(struct page_store *store, const struct page *page);
/* The bytes live as long as the page, and until `scratch` changes. */
WEIR_MUST_CHECK int page_read(struct page_store *store, const struct page *page,
			      struct buffer *scratch, struct span *bytes, struct error *err);
