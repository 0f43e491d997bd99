/* Reads objects through the page cache, and fills it ahead of readers, many ranges at a time. Any
 * thread may use a fetcher. */
#pragma once

#include "storage/s3/objects.h"
#include "storage/s3/page_cache.h"

struct fetcher;

/* Its buffers and connections, at most. */
size_t fetcher_resident_bytes(const struct s3_cache_settings *settings);

/* The client and the cache outlive the fetcher. */
struct fetcher *fetcher_create(struct s3 *s3, struct page_cache *cache,
			       const struct s3_cache_settings *settings);
void fetcher_destroy(struct fetcher *fetcher);

/* What the page cache knows an object by. */
uint64_t fetcher_key(const char *name);

WEIR_MUST_CHECK int fetcher_read(struct fetcher *fetcher, struct job *job, struct s3_object object,
				 struct store_range range, void *bytes, struct error *err);
/* As store_prefetch(). */
bool fetcher_prefetch(struct fetcher *fetcher, struct s3_object object,
		      const struct store_range *ranges, size_t count);
