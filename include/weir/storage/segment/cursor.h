/* Reads a table's blocks a batch at a time. A column is fetched and decoded only for the blocks and
 * batches in which it is asked for. One thread at a time uses a cursor, which keeps one file open.
 * A damaged or missing file gives an error that names it. */
#pragma once

#include "weir/storage/segment/cache.h"
#include "weir/storage/segment/screen.h"

struct block_cursor;

/* The job, what the set points to and the pass, which may be absent, outlive the cursor. */
struct block_cursor *block_cursor_create(struct job *job, const struct segment_set *set,
					 struct cache_pass *pass);
/* Takes NULL. */
void block_cursor_destroy(struct block_cursor *cursor);

/* Goes to just before the first batch of one of the list's blocks. Those that follow it may be
 * fetched ahead. */
WEIR_MUST_CHECK int block_cursor_seek(struct block_cursor *cursor, const struct block_list *list,
				      size_t piece, struct error *err);
/* Goes to the block's next batch, and returns its number of rows: 0 after the last. */
size_t block_cursor_next(struct block_cursor *cursor);
/* Gives a column of that batch, by its position in the set. It lives until the cursor moves. */
WEIR_MUST_CHECK int block_cursor_column(struct block_cursor *cursor, size_t position,
					struct vector *vector, struct error *err);
/* Comes before any column of the batch is asked for. Returns 1 if that column may have one of the
 * values. After 0 it has none, and the cursor must move before it gives a column. */
WEIR_MUST_CHECK int block_cursor_may_have(struct block_cursor *cursor, size_t position,
					  const struct rank_set *values, struct error *err);
