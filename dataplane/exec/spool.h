/* A spool holds a stage's output, as pages of chunks. Workers push to it until it is sealed. Each
 * worker's rows keep their order. */
#pragma once

#include "dataplane/exec/chunk.h"
#include "dataplane/exec/page.h"

enum spool_kind {
	SPOOL_PLAIN,
	SPOOL_MEASURED, /* it tracks its columns' bounds */
	SPOOL_LIVE,	/* it is read once, through spool_take(), while it fills */
};

struct spool;

/* Borrows the shape. */
struct spool *spool_create(struct page_store *store, struct shape shape, enum spool_kind kind);
void spool_destroy(struct spool *spool);

struct row_sink *spool_sink(struct spool *spool);
/* After the last push. A live spool is closed instead. */
WEIR_MUST_CHECK int spool_seal(struct spool *spool, struct error *err);
void spool_close(struct spool *spool);

struct shape spool_shape(const struct spool *spool);
uint64_t spool_rows(const struct spool *spool);
/* When the first row came, on clock_now_ns(); 0 until then. */
uint64_t spool_first_row_ns(const struct spool *spool);

/* These need a sealed spool. A page has some thousands of rows, unless they are wide. */
const struct bounds *spool_bounds(const struct spool *spool);
size_t spool_page_count(const struct spool *spool);
/* About the memory that a cursor takes. */
size_t spool_cursor_size(const struct spool *spool);

/* One thread owns a cursor. */
struct spool_cursor {
	const struct spool *spool;
	size_t next_page;
	size_t end_page;
	struct page taken; /* from a live spool */
	struct buffer scratch;
	struct span unread;
	struct batch_decoder *decoder;
};

/* Covers all the pages. */
void spool_cursor_init(struct spool_cursor *cursor, const struct spool *spool);
void spool_cursor_free(struct spool_cursor *cursor);
/* Covers just this page from now on. */
void spool_cursor_seek(struct spool_cursor *cursor, size_t page);
/* Returns 1 with a batch that lives until the next call, 0 at the end, or a negative errno. */
WEIR_MUST_CHECK int spool_cursor_next(struct spool_cursor *cursor, struct batch *batch,
				      struct error *err);

/* Waits until a live spool has had so many rows or is closed, unless the deadline comes first. */
bool spool_await(struct spool *spool, uint64_t rows, uint64_t deadline_ns);
/* As spool_cursor_next(), for a live spool. It waits for rows, and returns SPOOL_PENDING if
 * `deadline_ns` comes first. */
#define SPOOL_PENDING 2
WEIR_MUST_CHECK int spool_take(struct spool *spool, struct spool_cursor *cursor,
			       uint64_t deadline_ns, struct batch *batch, struct error *err);
