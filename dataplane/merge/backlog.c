#include "dataplane/merge/backlog.h"

#define USUAL_PAGE (64 * KIB)
#define USUAL_CAPACITY (USUAL_PAGE - BLOCK_SLACK)
#define PAGES_READ_AHEAD 4
#define PAGES_TO_BE_AHEAD 4

/* Whole blocks. Only a backlog's last page grows. */
struct page {
	uint8_t *bytes; /* absent while it is on disk, and once it is released */
	uint32_t size;
	uint32_t capacity;
	uint64_t last; /* the greatest head in it */
	struct spill_extent spilled;
	bool reached; /* a range may be reading it */
};

static size_t page_count(const struct backlog *backlog)
{
	return backlog->pages.size / sizeof(struct page);
}

static struct page *page_at(const struct backlog *backlog, size_t index)
{
	return (struct page *)backlog->pages.data + index;
}

void page_pool_init(struct page_pool *pool, struct job *job, const struct layout *layout,
		    size_t resident_limit)
{
	*pool = (struct page_pool){.job = job,
				   .layout = layout,
				   .spill = spill_create(job),
				   .resident_limit = resident_limit};
	pool_init(&pool->usual_pages, &job->budget, USUAL_PAGE);
}

void page_pool_free(struct page_pool *pool)
{
	spill_destroy(pool->spill);
	pool_free(&pool->usual_pages);
}

static void give_memory(struct page_pool *pool, struct page *page)
{
	page->bytes = page->capacity == USUAL_CAPACITY
			      ? pool_take(&pool->usual_pages)
			      : memory_alloc(&pool->job->budget, page->capacity + BLOCK_SLACK);
	pool->resident += page->capacity;
}

static void take_memory(struct page_pool *pool, struct page *page)
{
	if (!page->bytes)
		return;
	if (page->capacity == USUAL_CAPACITY)
		pool_return(&pool->usual_pages, page->bytes);
	else
		memory_free(&pool->job->budget, page->bytes);
	pool->resident -= page->capacity;
	page->bytes = NULL;
}

void backlog_init(struct backlog *backlog, struct page_pool *pool)
{
	*backlog = (struct backlog){
		.pool = pool, .pages = {&pool->job->budget}, .unfinished = {&pool->job->budget}};
}

void backlog_free(struct backlog *backlog)
{
	for (size_t index = backlog->released; index < page_count(backlog); index++)
		take_memory(backlog->pool, page_at(backlog, index));
	buffer_free(&backlog->pages);
	buffer_free(&backlog->unfinished);
}

/* At the spill limit the page stays, and the stream is given no more room. */
static int put_away(struct page_pool *pool, struct page *page, struct error *err)
{
	struct spill_area *area = pool->job->spill;

	if (page->reached || pool->resident <= pool->resident_limit || !area ||
	    spill_area_room(area) < page->size)
		return 0;
	TRY(spill_write(pool->spill, &(struct span){page->bytes, page->size}, 1, &page->spilled,
			err));
	take_memory(pool, page);
	return 0;
}

static int add_block(struct backlog *backlog, const struct block_header *block, struct error *err)
{
	struct page *page = page_count(backlog) ? page_at(backlog, page_count(backlog) - 1) : NULL;

	if (!page || page->capacity - page->size < block->size) {
		if (page)
			TRY(put_away(backlog->pool, page, err));
		page = buffer_extend(&backlog->pages, sizeof(*page));
		*page = (struct page){.capacity = MAX(block->size, USUAL_CAPACITY)};
		give_memory(backlog->pool, page);
	}
	memcpy(page->bytes + page->size, block, block->size);
	page->size += block->size;
	page->last = MAX(page->last, block->last);
	backlog->watermark = block->first;
	return 0;
}

static int check_preamble(struct backlog *backlog, const struct block_preamble *preamble,
			  struct error *err)
{
	if (preamble->version != BLOCK_FORMAT_VERSION)
		return error_set(err, -EPROTO, "the tuples are in format %" PRIu32 ", not %d",
				 preamble->version, BLOCK_FORMAT_VERSION);
	if (preamble->fingerprint != backlog->pool->layout->fingerprint)
		return error_set(err, -EPROTO, "the tuples were made for another plan");
	backlog->has_preamble = true;
	return 0;
}

/* Finds how many bytes the preamble or block at the start of `bytes` needs, as far as they tell. */
static int measure(const struct backlog *backlog, struct span bytes, size_t *size,
		   struct error *err)
{
	const struct block_header *block = bytes.data;

	*size = backlog->has_preamble ? sizeof(*block) : sizeof(struct block_preamble);
	if (!backlog->has_preamble || bytes.size < *size)
		return 0;
	if (!block_header_is_valid(backlog->pool->layout, block) ||
	    block->first < backlog->watermark)
		return damaged_tuples(err);
	*size = block->size;
	return 0;
}

static int accept(struct backlog *backlog, const void *item, struct error *err)
{
	return backlog->has_preamble ? add_block(backlog, item, err)
				     : check_preamble(backlog, item, err);
}

int backlog_feed(struct backlog *backlog, struct span bytes, struct error *err)
{
	struct buffer *unfinished = &backlog->unfinished;

	for (;;) {
		struct span item = unfinished->size
					   ? (struct span){unfinished->data, unfinished->size}
					   : bytes;
		size_t size;

		TRY(measure(backlog, item, &size, err));
		if (item.size >= size) {
			TRY(accept(backlog, item.data, err));
			if (unfinished->size == 0)
				span_take(&bytes, size);
			unfinished->size = 0;
		} else if (bytes.size > 0) {
			size = MIN(size - unfinished->size, bytes.size);
			buffer_append(unfinished, span_take(&bytes, size), size);
		} else {
			return 0;
		}
	}
}

int backlog_end(struct backlog *backlog, struct error *err)
{
	if (!backlog->has_preamble || backlog->unfinished.size)
		return error_set(err, -EBADMSG, "a stream of tuples ends in the middle of a block");
	backlog->ended = true;
	return 0;
}

static int reach(struct backlog *backlog, size_t index, struct error *err)
{
	struct page *page = page_at(backlog, index);
	struct spill *spill = backlog->pool->spill;
	size_t ahead = index + PAGES_READ_AHEAD;

	/* A walk from header to header would otherwise wait for memory at each. */
	for (size_t at = 0; page->bytes && !page->reached && at < page->size; at += 64)
		__builtin_prefetch(page->bytes + at, 0, 1);
	page->reached = true;
	if (page->bytes)
		return 0;
	if (ahead < page_count(backlog) && !page_at(backlog, ahead)->bytes)
		spill_prefetch(spill, &page_at(backlog, ahead)->spilled);
	give_memory(backlog->pool, page);

	int rc = spill_read(spill, &page->spilled, page->bytes, err);

	if (rc < 0)
		take_memory(backlog->pool, page);
	return rc;
}

int backlog_seek(struct backlog *backlog, struct backlog_cursor *cursor, uint64_t low,
		 const struct block_header **block, struct error *err)
{
	for (; cursor->page < page_count(backlog);
	     *cursor = (struct backlog_cursor){cursor->page + 1}) {
		const struct page *page = page_at(backlog, cursor->page);

		if (page->last < low)
			cursor->offset = page->size;
		if (cursor->offset < page->size)
			TRY(reach(backlog, cursor->page, err));
		for (; cursor->offset < page->size; cursor->offset += (*block)->size) {
			*block = (const void *)(page->bytes + cursor->offset);
			if ((*block)->last >= low)
				return 0;
		}
		if (cursor->page + 1 == page_count(backlog))
			break;
	}
	*block = NULL;
	return 0;
}

bool backlog_is_ahead(const struct backlog *backlog)
{
	size_t count = page_count(backlog);

	return count > PAGES_TO_BE_AHEAD &&
	       !page_at(backlog, count - 1 - PAGES_TO_BE_AHEAD)->reached;
}

void backlog_release(struct backlog *backlog, uint64_t low)
{
	while (backlog->released + 1 < page_count(backlog) &&
	       page_at(backlog, backlog->released)->last < low)
		take_memory(backlog->pool, page_at(backlog, backlog->released++));
}
