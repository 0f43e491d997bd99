#include "dataplane/exec/spool.h"

#include "weir/storage/base/clock.h"

#define PAGE_ROWS (16 * BATCH_ROWS)
#define PAGE_BYTES (64 * KIB)

/* The page that a worker is filling. */
struct draft {
	_Alignas(64) struct buffer bytes;
	size_t rows;
	struct bounds *bounds;
};

struct spool {
	struct row_sink sink;
	struct page_store *store;
	struct budget *budget;
	struct shape shape;
	enum spool_kind kind;
	struct draft *drafts; /* one for each worker; the first ends with the bounds of all */
	_Atomic uint64_t rows;
	_Atomic uint64_t first_row_ns;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	struct buffer pages;
	size_t taken_count;
	size_t largest_page;
	bool closed;
};

static struct page *page_at(const struct spool *spool, size_t index)
{
	return (struct page *)spool->pages.data + index;
}

static struct bounds *draft_bounds(const struct spool *spool, struct draft *draft)
{
	if (!draft->bounds) {
		draft->bounds =
			memory_alloc(spool->budget, spool->shape.width * sizeof(struct bounds));
		for (size_t i = 0; i < spool->shape.width; i++)
			draft->bounds[i] = BOUNDS_EMPTY;
	}
	return draft->bounds;
}

static int publish(struct spool *spool, struct draft *draft, struct error *err)
{
	struct span bytes = {draft->bytes.data, draft->bytes.size};
	size_t rows = draft->rows;
	struct page page;

	draft->bytes.size = 0;
	draft->rows = 0;
	if (rows == 0)
		return 0;
	TRY(page_keep(spool->store, bytes, &page, err));
	pthread_mutex_lock(&spool->lock);
	buffer_append(&spool->pages, &page, sizeof(page));
	spool->largest_page = MAX(spool->largest_page, bytes.size);
	if (spool->rows == 0)
		spool->first_row_ns = clock_now_ns();
	spool->rows += rows;
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_signal(&spool->changed);
	return 0;
}

static int push(struct row_sink *sink, unsigned worker, const struct batch *batch,
		struct error *err)
{
	struct spool *spool = CONTAINER_OF(sink, struct spool, sink);
	struct draft *draft = &spool->drafts[worker];

	for (size_t i = 0; spool->kind == SPOOL_MEASURED && i < batch->column_count; i++)
		bounds_add_vector(&draft_bounds(spool, draft)[i], &batch->columns[i], batch->rows);
	for (size_t first = 0; first < batch->rows;) {
		size_t count = chunk_write(batch, first, &draft->bytes);

		first += count;
		draft->rows += count;
		if (spool->kind == SPOOL_LIVE || draft->rows >= PAGE_ROWS ||
		    draft->bytes.size >= PAGE_BYTES)
			TRY(publish(spool, draft, err));
	}
	return 0;
}

struct spool *spool_create(struct page_store *store, struct shape shape, enum spool_kind kind)
{
	struct budget *budget = &store->job->budget;
	struct spool *spool = memory_alloc(budget, sizeof(*spool));

	*spool = (struct spool){{push}, store, budget, shape, kind, .pages = {.budget = budget}};
	spool->drafts = memory_alloc(budget, store->job->workers * sizeof(*spool->drafts));
	for (unsigned i = 0; i < store->job->workers; i++)
		spool->drafts[i] = (struct draft){{.budget = budget}};
	pthread_mutex_init(&spool->lock, NULL);
	pthread_cond_init(&spool->changed, NULL);
	return spool;
}

void spool_destroy(struct spool *spool)
{
	if (!spool)
		return;
	for (unsigned i = 0; i < spool->store->job->workers; i++) {
		buffer_free(&spool->drafts[i].bytes);
		memory_free(spool->budget, spool->drafts[i].bounds);
	}
	for (size_t i = spool->taken_count; i < spool_page_count(spool); i++)
		page_release(spool->store, page_at(spool, i));
	buffer_free(&spool->pages);
	pthread_cond_destroy(&spool->changed);
	pthread_mutex_destroy(&spool->lock);
	memory_free(spool->budget, spool->drafts);
	memory_free(spool->budget, spool);
}

struct row_sink *spool_sink(struct spool *spool)
{
	return &spool->sink;
}

int spool_seal(struct spool *spool, struct error *err)
{
	struct bounds *all = draft_bounds(spool, &spool->drafts[0]);

	for (unsigned worker = 0; worker < spool->store->job->workers; worker++) {
		struct draft *draft = &spool->drafts[worker];

		TRY(publish(spool, draft, err));
		buffer_free(&draft->bytes);
		for (size_t i = 0; worker > 0 && draft->bounds && i < spool->shape.width; i++)
			bounds_add_bounds(&all[i], &draft->bounds[i]);
	}
	return 0;
}

void spool_close(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	spool->closed = true;
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_signal(&spool->changed);
}

struct shape spool_shape(const struct spool *spool)
{
	return spool->shape;
}

uint64_t spool_rows(const struct spool *spool)
{
	return spool->rows;
}

uint64_t spool_first_row_ns(const struct spool *spool)
{
	return spool->first_row_ns;
}

const struct bounds *spool_bounds(const struct spool *spool)
{
	return spool->drafts[0].bounds;
}

size_t spool_page_count(const struct spool *spool)
{
	return spool->pages.size / sizeof(struct page);
}

size_t spool_cursor_size(const struct spool *spool)
{
	/* A page is read, padded and unpacked, into buffers that may be half as large again. */
	return 5 * spool->largest_page + 3 * spool->shape.width * sizeof(struct vector_store);
}

void spool_cursor_init(struct spool_cursor *cursor, const struct spool *spool)
{
	*cursor = (struct spool_cursor){
		.spool = spool,
		.end_page = spool->kind == SPOOL_LIVE ? 0 : spool_page_count(spool),
		.scratch = {.budget = spool->budget},
		.decoder =
			batch_decoder_create(spool->budget, spool->shape.types, spool->shape.width),
	};
}

void spool_cursor_free(struct spool_cursor *cursor)
{
	if (!cursor->spool)
		return;
	page_release(cursor->spool->store, &cursor->taken);
	buffer_free(&cursor->scratch);
	batch_decoder_destroy(cursor->decoder);
	cursor->spool = NULL;
}

void spool_cursor_seek(struct spool_cursor *cursor, size_t page)
{
	cursor->next_page = page;
	cursor->end_page = page + 1;
	cursor->unread.size = 0;
}

int spool_cursor_next(struct spool_cursor *cursor, struct batch *batch, struct error *err)
{
	const struct spool *spool = cursor->spool;

	if (cursor->unread.size == 0) {
		if (cursor->next_page == cursor->end_page)
			return 0;
		TRY(page_read(spool->store, page_at(spool, cursor->next_page++), &cursor->scratch,
			      &cursor->unread, err));
		if (cursor->next_page < spool_page_count(spool))
			page_prefetch(spool->store, page_at(spool, cursor->next_page));
	}
	TRY(chunk_read(cursor->decoder, &cursor->unread, batch, err));
	return 1;
}

/* The caller holds the lock. Returns false at the deadline. */
static bool await_change(struct spool *spool, uint64_t deadline_ns)
{
	struct timespec deadline = {(time_t)(deadline_ns / NS_PER_S),
				    (long)(deadline_ns % NS_PER_S)};

	return !pthread_cond_clockwait(&spool->changed, &spool->lock, CLOCK_MONOTONIC, &deadline);
}

bool spool_await(struct spool *spool, uint64_t rows, uint64_t deadline_ns)
{
	bool is_in_time = true;

	pthread_mutex_lock(&spool->lock);
	while (is_in_time && spool->rows < rows && !spool->closed)
		is_in_time = await_change(spool, deadline_ns);
	pthread_mutex_unlock(&spool->lock);
	return is_in_time;
}

static int take_locked(struct spool *spool, uint64_t deadline_ns, struct page *page)
{
	while (spool->pages.size == 0) {
		if (spool->closed)
			return 0;
		if (!await_change(spool, deadline_ns))
			return SPOOL_PENDING;
	}
	*page = *page_at(spool, spool->taken_count++);

	size_t left = spool_page_count(spool) - spool->taken_count;

	if (left <= spool->taken_count) {
		memcpy(page_at(spool, 0), page_at(spool, spool->taken_count), left * sizeof(*page));
		spool->pages.size = left * sizeof(*page);
		spool->taken_count = 0;
	}
	return 1;
}

int spool_take(struct spool *spool, struct spool_cursor *cursor, uint64_t deadline_ns,
	       struct batch *batch, struct error *err)
{
	page_release(spool->store, &cursor->taken);
	pthread_mutex_lock(&spool->lock);
	int state = take_locked(spool, deadline_ns, &cursor->taken);
	pthread_mutex_unlock(&spool->lock);
	if (state != 1)
		return state;

	/* A live spool's page is a single chunk. */
	TRY(page_read(spool->store, &cursor->taken, &cursor->scratch, &cursor->unread, err));
	TRY(chunk_read(cursor->decoder, &cursor->unread, batch, err));
	return 1;
}
