#include "dataplane/merge/backlog.h"

#define USUAL_PAGE (64 * KIB)
#define PAGES_READ_AHEAD 4
#define PAGES_TO_BE_AHEAD 4

_Static_assert(sizeof(struct held_block) >= BLOCK_SLACK, "a header is the last body's slack");

/* Bodies fill a page from its start, and their headers from its end. Only a backlog's last page
 * grows. */
struct page {
	uint8_t *bytes; /* absent while it is on disk, and once it is released */
	uint32_t size;	/* of the bodies */
	uint32_t count; /* of the blocks that are whole */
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

static struct held_block *block_at(const struct page *page, size_t index)
{
	return (struct held_block *)(page->bytes + page->capacity) - 1 - index;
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

bool page_pool_is_overfull(const struct page_pool *pool)
{
	return pool->resident / 5 > pool->resident_limit / 4;
}

static void give_memory(struct page_pool *pool, struct page *page)
{
	page->bytes = page->capacity == USUAL_PAGE
			      ? pool_take(&pool->usual_pages)
			      : memory_alloc(&pool->job->budget, page->capacity);
	pool->resident += page->capacity;
}

static void take_memory(struct page_pool *pool, struct page *page)
{
	if (!page->bytes)
		return;
	if (page->capacity == USUAL_PAGE)
		pool_return(&pool->usual_pages, page->bytes);
	else
		memory_free(&pool->job->budget, page->bytes);
	pool->resident -= page->capacity;
	page->bytes = NULL;
}

void backlog_init(struct backlog *backlog, struct page_pool *pool)
{
	*backlog = (struct backlog){.pool = pool, .pages = {&pool->job->budget}};
}

void backlog_free(struct backlog *backlog)
{
	for (size_t index = backlog->released; index < page_count(backlog); index++)
		take_memory(backlog->pool, page_at(backlog, index));
	buffer_free(&backlog->pages);
}

/* At the spill limit the page stays, and the stream is given no more room. */
static int put_away(struct page_pool *pool, struct page *page, struct error *err)
{
	struct spill_area *area = pool->job->spill;

	if (page->reached || pool->resident <= pool->resident_limit || !area ||
	    spill_area_room(area) < page->capacity)
		return 0;
	TRY(spill_write(pool->spill, &(struct span){page->bytes, page->capacity}, 1, &page->spilled,
			err));
	take_memory(pool, page);
	return 0;
}

static struct page *last_page(const struct backlog *backlog)
{
	return page_count(backlog) ? page_at(backlog, page_count(backlog) - 1) : NULL;
}

/* Checks the header that has arrived, and makes room for its block in the last page. */
static int begin_block(struct backlog *backlog, struct error *err)
{
	const struct block_header *header = &backlog->next.header;
	struct page *page = last_page(backlog);

	if (!block_header_is_valid(backlog->pool->layout, header) ||
	    header->first < backlog->watermark)
		return damaged_tuples(err);

	size_t size = header->size - sizeof(*header) + sizeof(struct held_block);

	if (page && page->size + page->count * sizeof(struct held_block) + size <= page->capacity)
		return 0;
	if (page)
		TRY(put_away(backlog->pool, page, err));
	page = buffer_extend(&backlog->pages, sizeof(*page));
	*page = (struct page){.capacity =
				      MAX(align_up(size, sizeof(struct held_block)), USUAL_PAGE)};
	give_memory(backlog->pool, page);
	return 0;
}

static void end_block(struct backlog *backlog)
{
	const struct block_header *header = &backlog->next.header;
	struct page *page = last_page(backlog);
	struct held_block *block = block_at(page, page->count++);

	*block = (struct held_block){*header, (uint8_t *)block - (page->bytes + page->size)};
	page->size += header->size - sizeof(*header);
	page->last = MAX(page->last, header->last);
	backlog->watermark = header->first;
	backlog->arrived = 0;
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
	backlog->arrived = 0;
	return 0;
}

/* Moves bytes to `to`, until `end` of the item have arrived. Returns whether they have. */
static bool take_until(struct backlog *backlog, struct span *bytes, size_t end, void *to)
{
	size_t size = MIN(end - backlog->arrived, bytes->size);

	memcpy(to, span_take(bytes, size), size);
	backlog->arrived += size;
	return backlog->arrived == end;
}

int backlog_feed(struct backlog *backlog, struct span bytes, struct error *err)
{
	const struct block_header *header = &backlog->next.header;
	uint8_t *next = (uint8_t *)&backlog->next;

	while (bytes.size > 0) {
		if (!backlog->has_preamble) {
			if (take_until(backlog, &bytes, sizeof(backlog->next.preamble),
				       next + backlog->arrived))
				TRY(check_preamble(backlog, &backlog->next.preamble, err));
			continue;
		}
		if (backlog->arrived < sizeof(*header)) {
			if (!take_until(backlog, &bytes, sizeof(*header), next + backlog->arrived))
				return 0;

			int rc = begin_block(backlog, err);

			/* No body may follow a header that was refused. */
			backlog->arrived = rc < 0 ? 0 : backlog->arrived;
			TRY(rc);
		}

		const struct page *page = last_page(backlog);

		if (take_until(backlog, &bytes, header->size,
			       page->bytes + page->size + backlog->arrived - sizeof(*header)))
			end_block(backlog);
	}
	return 0;
}

int backlog_end(struct backlog *backlog, struct error *err)
{
	if (!backlog->has_preamble || backlog->arrived)
		return error_set(err, -EBADMSG, "a stream of tuples ends in the middle of a block");
	backlog->ended = true;
	return 0;
}

static int reach(struct backlog *backlog, size_t index, struct error *err)
{
	struct page *page = page_at(backlog, index);
	struct spill *spill = backlog->pool->spill;
	size_t ahead = index + PAGES_READ_AHEAD;

	for (size_t at = 0; page->bytes && !page->reached && at < page->count; at += 2)
		__builtin_prefetch(block_at(page, at));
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
		 const struct held_block **block, struct error *err)
{
	for (; cursor->page < page_count(backlog);
	     *cursor = (struct backlog_cursor){cursor->page + 1}) {
		const struct page *page = page_at(backlog, cursor->page);

		if (page->last < low)
			cursor->block = page->count;
		if (cursor->block < page->count)
			TRY(reach(backlog, cursor->page, err));
		for (; cursor->block < page->count; cursor->block++) {
			*block = block_at(page, cursor->block);
			if ((*block)->header.last >= low)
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
