/* While the store has every chunk cached, nothing more is asked. Each time that it lacks one, the
 * cursor's usual columns are asked for over a window of the blocks to come, and the window doubles.
 * So a query that stops early fetches little. */
#include "storage/segment/ahead.h"

#define WINDOW_MAX 128
#define WINDOW_SIZE_MAX (32 * MIB)
/* A cursor that leaps over more blocks than this, for each worker, is sampling. */
#define STRIDE_MAX 8

struct ahead {
	const struct segment_set *set;
	const struct segment_reader *reader;
	const struct block_list *list;
	size_t piece;
	bool has_read;	    /* any of that piece */
	bool is_in_order;   /* and not a sample of a large table */
	size_t window;	    /* in blocks */
	size_t tails_until; /* the first piece whose segment's tail has not been asked for */
	uint64_t seeks;
	uint64_t blocks; /* of which something has been read */
	uint64_t uses[]; /* in how many of those each of the set's columns was read */
};

struct ahead *ahead_create(const struct segment_set *set, const struct segment_reader *reader)
{
	if (!store_is_remote(set->store))
		return NULL;

	struct ahead *ahead = memory_zalloc(
		&reader->job->budget, sizeof(*ahead) + set->column_count * sizeof(*ahead->uses));

	ahead->set = set;
	ahead->reader = reader;
	ahead->window = 1;
	return ahead;
}

void ahead_destroy(struct ahead *ahead)
{
	if (ahead)
		memory_free(&ahead->reader->job->budget, ahead);
}

/* Keeps the tails of the next segments coming. */
static void ask_for_tails(struct ahead *ahead)
{
	const struct block_place *places = ahead->list->places;
	size_t last = places[ahead->piece].segment + MIN(ahead->seeks, SEGMENT_TAILS_AHEAD);
	size_t piece = MAX(ahead->tails_until, ahead->piece);

	for (; piece < ahead->list->count && places[piece].segment <= last; piece++)
		if (piece == 0 || places[piece].segment != places[piece - 1].segment)
			segment_prefetch_tail(ahead->set->store,
					      &ahead->set->segments[places[piece].segment]);
	ahead->tails_until = piece;
}

void ahead_seek(struct ahead *ahead, const struct block_list *list, size_t piece)
{
	ahead->is_in_order =
		piece - ahead->piece <= (size_t)STRIDE_MAX * ahead->reader->job->workers;
	if (piece < ahead->piece)
		ahead->tails_until = 0;
	ahead->list = list;
	ahead->piece = piece;
	ahead->has_read = false;
	ahead->seeks++;
	if (ahead->is_in_order)
		ask_for_tails(ahead);
}

/* Marks, in the file's order, the columns that at least every other block has needed. */
static void mark_usual_columns(const struct ahead *ahead, bool *is_usual)
{
	struct error ignored;
	size_t at;

	for (size_t i = 0; i < ahead->set->column_count; i++)
		if (2 * ahead->uses[i] >= ahead->blocks &&
		    segment_reader_find_column(ahead->reader, &ahead->set->columns[i], &at,
					       &ignored) == 0)
			is_usual[at] = true;
}

static void ask_for_window(const struct ahead *ahead)
{
	const struct segment_reader *reader = ahead->reader;
	const struct block_place *place = &ahead->list->places[ahead->piece];
	const struct block_place *end =
		place + MIN(ahead->window, ahead->list->count - ahead->piece);
	const struct segment_info *segment = &ahead->set->segments[place->segment];
	bool *is_usual = memory_zalloc(&reader->job->budget, reader->column_count + 1);
	struct buffer ranges = {&reader->job->budget};
	uint64_t size = 0;

	mark_usual_columns(ahead, is_usual);
	for (; place < end && &ahead->set->segments[place->segment] == segment &&
	       size < WINDOW_SIZE_MAX;
	     place++) {
		if (!segment_reader_rows_held(reader, segment, place->block))
			continue;
		for (size_t column = 0; column < reader->column_count; column++) {
			if (!is_usual[column])
				continue;

			struct stored_extent chunk =
				segment_reader_chunk_extent(reader, place->block, column);

			buffer_append(&ranges, &(struct store_range){chunk.offset, chunk.size},
				      sizeof(struct store_range));
			size += chunk.size;
		}
	}
	segment_reader_prefetch(reader, (const void *)ranges.data,
				ranges.size / sizeof(struct store_range));
	buffer_free(&ranges);
	memory_free(&reader->job->budget, is_usual);
}

void ahead_read(struct ahead *ahead, size_t position, struct stored_extent chunk)
{
	ahead->blocks += !ahead->has_read;
	ahead->has_read = true;
	ahead->uses[position]++;
	if (!segment_reader_prefetch(ahead->reader, &(struct store_range){chunk.offset, chunk.size},
				     1))
		return;
	/* The first block only shows which columns are read. */
	ahead->window =
		ahead->is_in_order && ahead->blocks > 1 ? MIN(2 * ahead->window, WINDOW_MAX) : 1;
	ask_for_window(ahead);
}
