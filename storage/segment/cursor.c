/* A block's chunks are read into the cursor's own buffers, which fit a core's second-level cache,
 * and unpacked a batch at a time, which fits the first. Each column catches up with the cursor when
 * it is asked for. */
#include "weir/storage/segment/cursor.h"

#include "storage/segment/ahead.h"
#include "storage/segment/chunk.h"

struct column_cursor {
	/* The block and the batch that it is on, as the cursor counts them. */
	uint64_t seek;
	uint64_t batch;
	bool is_stored; /* if not, it is all NULL */
	struct buffer own;
	const uint8_t *cached; /* charged to the job, since the cache may have let it go */
	size_t cached_size;
	struct field_reader unread;
	size_t chunks_opened;
	struct chunk_reader chunk;
	struct vector vector;
};

struct block_cursor {
	struct job *job;
	struct segment_set set;
	struct cache_pass *pass;
	const struct segment_info *open;
	struct segment_reader reader;
	struct ahead *ahead; /* absent if the store is local */

	uint64_t seeks;
	size_t block;
	struct slices slices;
	bool has_moved_rows;
	struct buffer held; /* a flag for each row, if the block has those and is not split */

	uint64_t batches;
	size_t chunk;
	size_t first; /* the batch's place in the chunk */
	size_t rows;  /* with those that have moved */
	size_t held_count;
	uint16_t held_rows[BATCH_ROWS];

	struct column_cursor *columns[]; /* each from its first use */
};

struct block_cursor *block_cursor_create(struct job *job, const struct segment_set *set,
					 struct cache_pass *pass)
{
	struct block_cursor *cursor = memory_zalloc(
		&job->budget, sizeof(*cursor) + set->column_count * sizeof(struct column_cursor *));

	cursor->job = job;
	cursor->set = *set;
	cursor->pass = pass;
	cursor->held.budget = &job->budget;
	segment_reader_init(&cursor->reader, job);
	cursor->ahead = ahead_create(&cursor->set, &cursor->reader);
	return cursor;
}

static void release_cached(const struct block_cursor *cursor, struct column_cursor *column)
{
	if (!column->cached)
		return;
	cache_release(column->cached);
	budget_refund(&cursor->job->budget, column->cached_size);
	column->cached = NULL;
}

void block_cursor_destroy(struct block_cursor *cursor)
{
	if (!cursor)
		return;
	for (size_t i = 0; i < cursor->set.column_count; i++) {
		struct column_cursor *column = cursor->columns[i];

		if (!column)
			continue;
		release_cached(cursor, column);
		buffer_free(&column->own);
		chunk_reader_free(&column->chunk);
		memory_free(&cursor->job->budget, column);
	}
	buffer_free(&cursor->held);
	ahead_destroy(cursor->ahead);
	segment_reader_free(&cursor->reader);
	memory_free(&cursor->job->budget, cursor);
}

static void flag_held_rows(struct block_cursor *cursor)
{
	cursor->held.size = 0;
	for (size_t i = 0; i < cursor->slices.count; i++) {
		const struct stored_slice *slice = &cursor->slices.items[i];

		memset(buffer_extend(&cursor->held, slice->rows),
		       segment_holds(cursor->open, slice->bucket), slice->rows);
	}
}

int block_cursor_seek(struct block_cursor *cursor, const struct block_list *list, size_t piece,
		      struct error *err)
{
	struct block_place place = list->places[piece];
	const struct segment_info *segment = &cursor->set.segments[place.segment];
	struct segment_reader *reader = &cursor->reader;

	if (cursor->ahead)
		ahead_seek(cursor->ahead, list, piece);
	if (cursor->open != segment) {
		cursor->open = NULL;
		TRY(segment_reader_open(reader, cursor->set.store, segment, err));
		cursor->open = segment;
	}
	cursor->seeks++;
	cursor->block = place.block;
	cursor->slices = segment_reader_slices(reader, place.block);

	size_t rows_held = segment_reader_rows_held(reader, segment, place.block);

	cursor->has_moved_rows = rows_held < segment_reader_block_rows(reader, place.block);
	cursor->chunk = cursor->first = cursor->rows = 0;
	if (!rows_held)
		cursor->chunk = slices_chunk_count(cursor->slices);
	else if (cursor->has_moved_rows && !slices_are_split(cursor->slices))
		flag_held_rows(cursor);
	return 0;
}

static size_t rows_of_chunk(const struct block_cursor *cursor, size_t chunk)
{
	return slices_chunk_rows(cursor->slices, chunk,
				 segment_reader_block_rows(&cursor->reader, cursor->block));
}

static size_t list_held_rows(struct block_cursor *cursor)
{
	size_t count = 0;

	if (!cursor->has_moved_rows)
		return cursor->rows;
	if (slices_are_split(cursor->slices))
		return segment_holds(cursor->open, cursor->slices.items[cursor->chunk].bucket)
			       ? cursor->rows
			       : 0;
	for (size_t row = 0; row < cursor->rows; row++) {
		cursor->held_rows[count] = (uint16_t)row;
		count += cursor->held.data[cursor->first + row];
	}
	return count;
}

size_t block_cursor_next(struct block_cursor *cursor)
{
	cursor->batches++;
	while (cursor->chunk < slices_chunk_count(cursor->slices)) {
		cursor->first += cursor->rows;
		cursor->rows =
			MIN(rows_of_chunk(cursor, cursor->chunk) - cursor->first, BATCH_ROWS);
		if (!cursor->rows) {
			cursor->chunk++;
			cursor->first = 0;
			continue;
		}
		cursor->held_count = list_held_rows(cursor);
		if (cursor->held_count)
			return cursor->held_count;
	}
	return 0;
}

static int fetch_chunks(struct block_cursor *cursor, size_t position, size_t stored_at,
			struct error *err)
{
	struct column_cursor *column = cursor->columns[position];
	struct stored_extent extent =
		segment_reader_chunk_extent(&cursor->reader, cursor->block, stored_at);
	struct cache_key key = {cursor->open->id, extent.offset};

	column->cached = cursor->pass ? cache_find(cursor->pass, key) : NULL;
	if (column->cached) {
		column->cached_size = extent.size;
		budget_charge(&cursor->job->budget, extent.size);
		cursor->job->counters.cache_bytes += extent.size;
		column->unread = (struct field_reader){column->cached, extent.size};
		return 0;
	}
	if (cursor->ahead)
		ahead_read(cursor->ahead, position, extent);
	TRY(segment_reader_read_chunk(&cursor->reader, cursor->block, stored_at, &column->own,
				      err));
	if (cursor->pass)
		cache_offer(cursor->pass, key, (struct span){column->own.data, extent.size});
	column->unread = (struct field_reader){column->own.data, extent.size};
	return 0;
}

static int reach_block(struct block_cursor *cursor, size_t position, struct error *err)
{
	struct column_cursor *column = cursor->columns[position];
	size_t stored_at;

	release_cached(cursor, column);
	TRY(segment_reader_find_column(&cursor->reader, &cursor->set.columns[position], &stored_at,
				       err));
	column->is_stored = stored_at < cursor->reader.column_count;
	if (column->is_stored)
		TRY(fetch_chunks(cursor, position, stored_at, err));
	else
		column->vector =
			vector_repeat(column->chunk.type, 0, true, BATCH_ROWS, column->chunk.store);
	column->chunks_opened = 0;
	column->seek = cursor->seeks;
	return 0;
}

/* These two return false if a chunk is malformed. */
static bool reach_batch(const struct block_cursor *cursor, struct column_cursor *column)
{
	struct chunk_reader *chunk = &column->chunk;

	while (column->chunks_opened <= cursor->chunk) {
		if (!chunk_reader_open(chunk, &column->unread,
				       rows_of_chunk(cursor, column->chunks_opened++)))
			return false;
		if (column->chunks_opened == slices_chunk_count(cursor->slices) &&
		    column->unread.left > 0)
			return false;
	}
	while (chunk->rows_done < cursor->first)
		chunk_reader_skip(chunk);
	return true;
}

static bool read_batch(const struct block_cursor *cursor, struct column_cursor *column)
{
	struct chunk_reader *chunk = &column->chunk;

	if (!chunk_reader_next(chunk, cursor->rows, &column->vector))
		return false;
	if (cursor->held_count < cursor->rows)
		column->vector = vector_gather(&column->vector, cursor->held_rows,
					       cursor->held_count, chunk->store);
	column->batch = cursor->batches;
	return true;
}

static int malformed(const struct block_cursor *cursor, struct error *err)
{
	return segment_reader_damaged(&cursor->reader, "a chunk is malformed", err);
}

/* Brings a column to the start of the batch, unless it has read that already. */
static int catch_up(struct block_cursor *cursor, size_t position, struct error *err)
{
	struct column_cursor *column = cursor->columns[position];

	if (!column) {
		struct budget *budget = &cursor->job->budget;

		column = cursor->columns[position] = memory_zalloc(budget, sizeof(*column));
		column->own.budget = budget;
		chunk_reader_init(&column->chunk, budget, cursor->set.columns[position].type);
	}
	if (column->seek != cursor->seeks)
		TRY(reach_block(cursor, position, err));
	if (column->is_stored && column->batch != cursor->batches && !reach_batch(cursor, column))
		return malformed(cursor, err);
	return 0;
}

int block_cursor_column(struct block_cursor *cursor, size_t position, struct vector *vector,
			struct error *err)
{
	TRY(catch_up(cursor, position, err));

	struct column_cursor *column = cursor->columns[position];

	if (column->is_stored && column->batch != cursor->batches && !read_batch(cursor, column))
		return malformed(cursor, err);
	*vector = column->vector;
	return 0;
}

int block_cursor_may_have(struct block_cursor *cursor, size_t position,
			  const struct rank_set *values, struct error *err)
{
	TRY(catch_up(cursor, position, err));

	struct column_cursor *column = cursor->columns[position];
	struct vector vector;

	if (column->is_stored && chunk_reader_rule_out(&column->chunk, cursor->rows, values))
		return 0;
	TRY(block_cursor_column(cursor, position, &vector, err));
	return rank_set_may_meet_rows(values, &vector, cursor->held_count);
}
