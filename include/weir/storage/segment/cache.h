/* A process's cache of column blocks, as they are stored, with their checksums already checked.
 *
 * It lodges in the room that a root budget has no other use for, and gives that back as the budget
 * fills. A block is taken in when a second scan reads it, and a large scan brings in nothing, so
 * neither those nor a run of one-off queries flush what is hot. Any thread may call these. */
#pragma once

#include "weir/storage/segment/segment.h"

struct block_cache;

/* Holds at most `capacity` bytes. The budget is a root, and outlives the cache. */
struct block_cache *block_cache_create(struct budget *root, size_t capacity);
/* No block may be in use. Takes NULL. */
void block_cache_destroy(struct block_cache *cache);

/* One scan's use of the cache. */
struct cache_pass {
	struct block_cache *cache; /* absent if the process has none */
	uint16_t ticket;
	atomic_llong allowance; /* the bytes that it may still bring in */
};

/* For a scan that expects to read so many bytes, with the cache that lodges in the budget's root.
 */
void cache_pass_begin(struct cache_pass *pass, const struct budget *budget, uint64_t bytes);

/* Segments never change and their ids are never reused, so nothing in the cache goes stale. */
struct cache_key {
	struct segment_id segment;
	uint64_t offset;
};

/* Returns a block's bytes, which have BITPACK_SLACK after them and stay until they are released, or
 * NULL. */
const uint8_t *cache_find(const struct cache_pass *pass, struct cache_key key);
/* Takes NULL. */
void cache_release(const uint8_t *bytes);
/* Tells of a block that was not found. The cache may copy it. */
void cache_offer(struct cache_pass *pass, struct cache_key key, struct span bytes);
