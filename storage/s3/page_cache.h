/* Pages of objects on the local disk, up to a size. The cache only ever saves time: if the disk
 * fails or fills, pages are missing. It starts empty, and any thread may use it. An object is known
 * by a hash of its name, so whoever reads must check the bytes, as against a damaged disk. */
#pragma once

#include "weir/storage/s3/s3.h"

struct page_cache;

/* The index of a full cache. Pages grow until it is small beside the memory limit. */
size_t page_cache_resident_bytes(const struct s3_cache_settings *settings);

WEIR_MUST_CHECK int page_cache_open(const struct s3_cache_settings *settings,
				    struct page_cache **cache, struct error *err);
void page_cache_close(struct page_cache *cache);
/* A power of two. */
size_t page_cache_page_size(const struct page_cache *cache);

/* The bytes start a page, and end one or the object. */
void page_cache_put(struct page_cache *cache, uint64_t object, uint64_t offset, struct span bytes);
/* Copies as much of the range's start as it has, and returns how much that is. */
size_t page_cache_read(struct page_cache *cache, uint64_t object, struct store_range range,
		       void *bytes);
/* Whether it has the page that an offset lies in, which then counts as used. */
bool page_cache_has(struct page_cache *cache, uint64_t object, uint64_t offset);
void page_cache_forget(struct page_cache *cache, uint64_t object, struct store_range range);
