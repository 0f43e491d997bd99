/* One stream's blocks, from their arrival until every range has passed them. They wait encoded, in
 * pages. When the merge's memory is full, pages that no range has reached go to disk.
 * The caller serialises calls on all the backlogs of a pool. */
#pragma once

#include "dataplane/group/block.h"
#include "weir/storage/base/pool.h"
#include "weir/storage/io/spill.h"

/* What the backlogs of one merge share. */
struct page_pool {
	struct job *job;
	const struct layout *layout;
	struct spill *spill;
	struct pool usual_pages;
	atomic_size_t resident; /* may be read at any time */
	size_t resident_limit;
};

/* A block's header in a page. Headers lie together, so that a walk over them stays in cache. */
struct held_block {
	struct block_header header;
	uint32_t distance; /* from its body to here */
} __attribute__((aligned(32)));

static inline const uint8_t *held_body(const struct held_block *block)
{
	return (const uint8_t *)block - block->distance;
}

struct backlog {
	struct page_pool *pool;
	struct buffer pages;
	size_t released; /* this many pages at the front are gone */
	/* The preamble or block that is arriving, and how many of its bytes have. */
	union {
		struct block_preamble preamble;
		struct block_header header;
	} next;
	size_t arrived;
	bool has_preamble;
	bool ended;
	uint64_t watermark; /* no head below this is still to come */
};

/* A place between two blocks. Zeros are the start. */
struct backlog_cursor {
	size_t page;
	size_t block;
};

void page_pool_init(struct page_pool *pool, struct job *job, const struct layout *layout,
		    size_t resident_limit);
void page_pool_free(struct page_pool *pool);
/* Whether pages that were read back, or could not be put away, have taken it well past its limit.
 */
bool page_pool_is_overfull(const struct page_pool *pool);

void backlog_init(struct backlog *backlog, struct page_pool *pool);
void backlog_free(struct backlog *backlog);

/* Takes the stream's next bytes, untrusted and cut anywhere. */
WEIR_MUST_CHECK int backlog_feed(struct backlog *backlog, struct span bytes, struct error *err);
WEIR_MUST_CHECK int backlog_end(struct backlog *backlog, struct error *err);

/* Moves the cursor to the first block at or after it that reaches `low`, and gives that block, or
 * NULL if none has arrived. The block stays in place until it is released. */
WEIR_MUST_CHECK int backlog_seek(struct backlog *backlog, struct backlog_cursor *cursor,
				 uint64_t low, const struct held_block **block, struct error *err);
/* Whether several whole pages have come that no range has reached. */
bool backlog_is_ahead(const struct backlog *backlog);
/* No one will again seek a head below `low`. */
void backlog_release(struct backlog *backlog, uint64_t low);
