/* Reads all of a set's rows as a row source. */
#include "weir/storage/segment/cursor.h"

/* One worker's place in the scan. */
struct seat {
	struct block_cursor *cursor; /* absent until its first piece */
	struct vector *vectors;
};

struct scan {
	struct row_source source;
	struct job *job;
	struct segment_set set;
	struct arena arena;
	const uint32_t *wanted;
	struct block_list blocks;
	atomic_bool *opened; /* whether each segment has been counted */
	struct seat *seats;
};

static int read_piece(struct row_source *source, unsigned worker, size_t piece,
		      struct row_sink *sink, struct error *err)
{
	struct scan *scan = CONTAINER_OF(source, struct scan, source);
	struct block_place place = scan->blocks.places[piece];
	struct seat *seat = &scan->seats[worker];
	struct batch batch = {0, source->column_count, seat->vectors};
	int rc = 0;

	if (!seat->cursor)
		seat->cursor = block_cursor_create(scan->job, &scan->set, NULL);
	TRY(block_cursor_seek(seat->cursor, &scan->blocks, piece, err));
	if (!atomic_exchange(&scan->opened[place.segment], true))
		scan->job->counters.segments_read++;
	while (rc == 0 && (batch.rows = block_cursor_next(seat->cursor))) {
		for (size_t i = 0; i < batch.column_count; i++)
			TRY(block_cursor_column(seat->cursor, scan->wanted[i], &seat->vectors[i],
						err));
		rc = sink->push(sink, worker, &batch, err);
	}
	return rc;
}

struct row_source *segment_scan_create(struct job *job, const struct segment_set *set,
				       const uint32_t *wanted, size_t wanted_count)
{
	struct scan *scan = memory_alloc(&job->budget, sizeof(*scan));
	struct arena *arena = &scan->arena;

	*scan = (struct scan){.job = job, .set = *set, .arena.budget = &job->budget};

	enum type *types = ARENA_NEW(arena, enum type, wanted_count);
	struct bounds *bounds = ARENA_NEW(arena, struct bounds, wanted_count);

	scan->blocks = segment_set_blocks(set, arena);
	scan->source = (struct row_source){wanted_count,      types,	 bounds, scan->blocks.count,
					   scan->blocks.rows, read_piece};
	scan->wanted = arena_copy(arena, wanted, wanted_count * sizeof(*wanted));
	scan->opened = ARENA_NEW(arena, atomic_bool, set->segment_count);
	scan->seats = ARENA_NEW(arena, struct seat, job->workers);
	for (unsigned worker = 0; worker < job->workers; worker++)
		scan->seats[worker].vectors = ARENA_NEW(arena, struct vector, wanted_count);
	for (size_t i = 0; i < wanted_count; i++) {
		types[i] = set->columns[wanted[i]].type;
		bounds[i] = segment_set_bounds(set, wanted[i]);
	}
	return &scan->source;
}

void segment_scan_destroy(struct row_source *source)
{
	if (!source)
		return;

	struct scan *scan = CONTAINER_OF(source, struct scan, source);

	for (unsigned worker = 0; worker < scan->job->workers; worker++)
		block_cursor_destroy(scan->seats[worker].cursor);
	arena_free(&scan->arena);
	memory_free(&scan->job->budget, scan);
}
