/* Reads segments as a row source. A block's chunks are read into a worker's own buffers, which fit
 * its second-level cache, and unpacked a batch at a time, which fits the first. */
#include "storage/segment/chunk.h"
#include "storage/segment/reader.h"

struct column_cursor {
	size_t stored_at; /* in the open segment */
	struct buffer bytes;
	struct field_reader unread; /* of the bytes */
	struct chunk_reader chunk;
};

/* One worker's place in the scan. */
struct cursor {
	const struct segment_info *open;
	struct segment_reader reader;
	struct vector *vectors;
	struct buffer held; /* a flag for each row of a block, if only some are read */
	struct column_cursor columns[];
};

struct scan {
	struct row_source source;
	struct job *job;
	struct segment_set set;
	struct arena arena;
	uint32_t *wanted;
	size_t *first_pieces; /* of each segment */
	atomic_bool *opened;  /* whether each segment has been counted */
	struct cursor **cursors;
};

static struct cursor *cursor_create(const struct scan *scan)
{
	struct budget *budget = &scan->job->budget;
	size_t count = scan->source.column_count;
	struct cursor *cursor =
		memory_zalloc(budget, sizeof(*cursor) + count * sizeof(cursor->columns[0]));

	segment_reader_init(&cursor->reader, scan->job);
	cursor->held.budget = budget;
	cursor->vectors = memory_alloc(budget, count * sizeof(*cursor->vectors));
	for (size_t i = 0; i < count; i++) {
		cursor->columns[i].bytes.budget = budget;
		chunk_reader_init(&cursor->columns[i].chunk, budget, scan->source.types[i]);
	}
	return cursor;
}

static void cursor_destroy(const struct scan *scan, struct cursor *cursor)
{
	if (!cursor)
		return;
	for (size_t i = 0; i < scan->source.column_count; i++) {
		buffer_free(&cursor->columns[i].bytes);
		chunk_reader_free(&cursor->columns[i].chunk);
	}
	buffer_free(&cursor->held);
	segment_reader_free(&cursor->reader);
	memory_free(&scan->job->budget, cursor->vectors);
	memory_free(&scan->job->budget, cursor);
}

static bool is_stored(const struct cursor *cursor, size_t column)
{
	return cursor->columns[column].stored_at < cursor->reader.column_count;
}

static int open_segment(struct scan *scan, struct cursor *cursor, size_t index, struct error *err)
{
	cursor->open = NULL;
	TRY(segment_reader_open(&cursor->reader, scan->set.store, &scan->set.segments[index], err));
	for (size_t i = 0; i < scan->source.column_count; i++) {
		struct column_cursor *column = &cursor->columns[i];

		TRY(segment_reader_find_column(&cursor->reader, &scan->set.columns[scan->wanted[i]],
					       &column->stored_at, err));
		if (!is_stored(cursor, i))
			cursor->vectors[i] = vector_repeat(scan->source.types[i], 0, true,
							   BATCH_ROWS, column->chunk.store);
	}
	cursor->open = &scan->set.segments[index];
	if (!atomic_exchange(&scan->opened[index], true))
		scan->job->counters.segments_read++;
	return 0;
}

static int malformed(const struct cursor *cursor, struct error *err)
{
	return segment_reader_damaged(&cursor->reader, "a chunk is malformed", err);
}

static int load_block(struct cursor *cursor, size_t width, size_t block, struct error *err)
{
	for (size_t i = 0; i < width; i++) {
		struct column_cursor *column = &cursor->columns[i];

		if (!is_stored(cursor, i))
			continue;
		TRY(segment_reader_read_chunk(&cursor->reader, block, column->stored_at,
					      &column->bytes, err));
		column->unread = (struct field_reader){column->bytes.data, column->bytes.size};
	}
	return 0;
}

static int open_chunks(struct cursor *cursor, size_t width, size_t rows, bool is_last,
		       struct error *err)
{
	for (size_t i = 0; i < width; i++) {
		struct column_cursor *column = &cursor->columns[i];

		if (is_stored(cursor, i) &&
		    (!chunk_reader_open(&column->chunk, &column->unread, rows) ||
		     (is_last && column->unread.left > 0)))
			return malformed(cursor, err);
	}
	return 0;
}

static const uint8_t *flag_held_rows(struct cursor *cursor, struct slices slices)
{
	cursor->held.size = 0;
	for (const struct stored_slice *slice = slices.items; slices.count-- > 0; slice++)
		memset(buffer_extend(&cursor->held, slice->rows),
		       segment_holds(cursor->open, slice->bucket), slice->rows);
	return cursor->held.data;
}

static void keep_held_rows(struct cursor *cursor, const uint8_t *held, struct batch *batch)
{
	uint16_t selection[BATCH_ROWS];
	size_t count = 0;

	for (size_t row = 0; row < batch->rows; row++) {
		selection[count] = (uint16_t)row;
		count += held[row];
	}
	for (size_t i = 0; i < batch->column_count; i++)
		if (is_stored(cursor, i))
			cursor->vectors[i] = vector_gather(&cursor->vectors[i], selection, count,
							   cursor->columns[i].chunk.store);
	batch->rows = count;
}

/* Pushes the open chunks' rows: all, or those that `held` flags. */
static int push_chunks(struct cursor *cursor, size_t width, size_t rows, const uint8_t *held,
		       unsigned worker, struct row_sink *sink, struct error *err)
{
	int rc = 0;

	for (size_t done = 0; rc == 0 && done < rows; done += BATCH_ROWS) {
		struct batch batch = {MIN(rows - done, BATCH_ROWS), width, cursor->vectors};

		for (size_t i = 0; i < width; i++)
			if (is_stored(cursor, i) &&
			    !chunk_reader_next(&cursor->columns[i].chunk, batch.rows,
					       &cursor->vectors[i]))
				return malformed(cursor, err);
		if (held)
			keep_held_rows(cursor, held + done, &batch);
		if (batch.rows)
			rc = sink->push(sink, worker, &batch, err);
	}
	return rc;
}

static int read_block(struct cursor *cursor, size_t width, size_t block, unsigned worker,
		      struct row_sink *sink, struct error *err)
{
	struct slices slices = segment_reader_slices(&cursor->reader, block);
	size_t rows = segment_reader_block_rows(&cursor->reader, block);
	size_t rows_held = segment_reader_rows_held(&cursor->reader, cursor->open, block);
	int rc = 0;

	if (!rows_held)
		return 0;
	TRY(load_block(cursor, width, block, err));
	if (!slices_are_split(slices)) {
		TRY(open_chunks(cursor, width, rows, true, err));
		return push_chunks(cursor, width, rows,
				   rows_held < rows ? flag_held_rows(cursor, slices) : NULL, worker,
				   sink, err);
	}
	for (size_t i = 0; rc == 0 && i < slices.count; i++) {
		TRY(open_chunks(cursor, width, slices.items[i].rows, i + 1 == slices.count, err));
		if (rows_held == rows || segment_holds(cursor->open, slices.items[i].bucket))
			rc = push_chunks(cursor, width, slices.items[i].rows, NULL, worker, sink,
					 err);
	}
	return rc;
}

static size_t segment_of_piece(const struct scan *scan, size_t piece)
{
	size_t low = 0;

	for (size_t high = scan->set.segment_count; high - low > 1;) {
		size_t middle = low + (high - low) / 2;

		if (scan->first_pieces[middle] <= piece)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static int read_piece(struct row_source *source, unsigned worker, size_t piece,
		      struct row_sink *sink, struct error *err)
{
	struct scan *scan = CONTAINER_OF(source, struct scan, source);
	size_t segment = segment_of_piece(scan, piece);
	size_t block = piece - scan->first_pieces[segment];

	if (!scan->cursors[worker])
		scan->cursors[worker] = cursor_create(scan);

	struct cursor *cursor = scan->cursors[worker];

	if (cursor->open != &scan->set.segments[segment])
		TRY(open_segment(scan, cursor, segment, err));
	return read_block(cursor, source->column_count, block, worker, sink, err);
}

struct bounds segment_set_bounds(const struct segment_set *set, size_t column)
{
	struct bounds all = BOUNDS_EMPTY;

	for (size_t i = 0; i < set->segment_count; i++) {
		struct bounds one = segment_bounds(&set->segments[i], column);

		bounds_add_bounds(&all, &one);
	}
	return all;
}

struct row_source *segment_scan_create(struct job *job, const struct segment_set *set,
				       const uint32_t *wanted, size_t wanted_count)
{
	struct scan *scan = memory_alloc(&job->budget, sizeof(*scan));
	struct arena *arena = &scan->arena;

	*scan = (struct scan){.job = job, .set = *set, .arena.budget = &job->budget};

	enum type *types = ARENA_NEW(arena, enum type, wanted_count);
	struct bounds *bounds = ARENA_NEW(arena, struct bounds, wanted_count);

	scan->source = (struct row_source){wanted_count, types, bounds, .read = read_piece};
	scan->wanted = ARENA_NEW(arena, uint32_t, wanted_count);
	scan->first_pieces = ARENA_NEW(arena, size_t, set->segment_count);
	scan->opened = ARENA_NEW(arena, atomic_bool, set->segment_count);
	scan->cursors = ARENA_NEW(arena, struct cursor *, job->workers);
	for (size_t i = 0; i < wanted_count; i++) {
		scan->wanted[i] = wanted[i];
		types[i] = set->columns[wanted[i]].type;
		bounds[i] = segment_set_bounds(set, wanted[i]);
	}
	for (size_t i = 0; i < set->segment_count; i++) {
		scan->first_pieces[i] = scan->source.piece_count;
		scan->source.piece_count += set->segments[i].block_count;
		scan->source.rows += set->segments[i].rows;
	}
	return &scan->source;
}

void segment_scan_destroy(struct row_source *source)
{
	if (!source)
		return;

	struct scan *scan = CONTAINER_OF(source, struct scan, source);

	for (unsigned worker = 0; worker < scan->job->workers; worker++)
		cursor_destroy(scan, scan->cursors[worker]);
	arena_free(&scan->arena);
	memory_free(&scan->job->budget, scan);
}
