#include "dataplane/exec/inputs.h"

struct input {
	const struct plan_source *source;
	struct pipeline pipeline;
	size_t first_piece;
};

/* The inputs that read one table share its scan, which keeps a file open for each worker. */
struct scan {
	struct row_source *source;
	size_t wanted_count;
	uint32_t *wanted;
};

/* What a worker holds for the input that it is on. A stage may have thousands of inputs. */
struct seat {
	_Alignas(64) struct row_sink sink; /* takes the source's rows */
	struct job *job;
	const struct input *input;
	struct chain chain;
	struct row_sink *steps;
	uint32_t rows; /* of this piece so far */

	const struct scan *scan;
	struct vector *table_columns;
	struct spool_cursor spool;
	struct batch_builder constants;
};

struct tally {
	_Atomic uint32_t rows;
	atomic_bool is_done;
};

static const struct bounds *bounds_of_constants(const struct plan_source *source,
						struct arena *arena)
{
	struct bounds *bounds = ARENA_NEW(arena, struct bounds, source->column_count);

	for (size_t i = 0; i < source->column_count; i++) {
		bounds[i] = BOUNDS_EMPTY;
		for (size_t row = 0; row < source->row_count; row++) {
			const struct scalar *cell = &source->cells[row * source->column_count + i];
			uint8_t is_null = cell->is_null;

			bounds_add_vector(
				&bounds[i],
				&(struct vector){source->types[i], &cell->value, &is_null}, 1);
		}
	}
	return bounds;
}

static const struct bounds *bounds_of_input(const struct environment *environment,
					    const struct input *input, struct arena *arena)
{
	const struct plan_source *source = input->source;
	const struct bounds *bounds;

	if (source->kind == SOURCE_TABLE)
		bounds = environment->plan->tables[source->index].bounds;
	else if (source->kind == SOURCE_STAGE)
		bounds = spool_bounds(environment->outputs[source->index]);
	else
		bounds = bounds_of_constants(source, arena);
	return pipeline_bounds(&input->pipeline, environment, bounds, arena);
}

static const struct bounds *bounds_of_inputs(struct inputs *inputs)
{
	size_t width = inputs->source.column_count;
	struct bounds *all = ARENA_NEW(&inputs->arena, struct bounds, width);

	for (size_t column = 0; column < width; column++)
		all[column] = BOUNDS_EMPTY;
	for (size_t i = 0; i < inputs->count; i++) {
		struct arena scratch = {.budget = inputs->arena.budget};
		const struct bounds *bounds =
			bounds_of_input(inputs->environment, &inputs->items[i], &scratch);

		for (size_t column = 0; column < width; column++)
			bounds_add_bounds(&all[column], &bounds[column]);
		arena_free(&scratch);
	}
	return all;
}

static int push_to_seat(struct row_sink *sink, unsigned worker, const struct batch *batch,
			struct error *err)
{
	struct seat *seat = CONTAINER_OF(sink, struct seat, sink);
	struct batch whole = *batch;

	if (seat->scan) {
		for (size_t i = 0; i < batch->column_count; i++)
			seat->table_columns[seat->scan->wanted[i]] = batch->columns[i];
		whole.column_count = seat->input->pipeline.input.width;
		whole.columns = seat->table_columns;
	}
	seat->rows += (uint32_t)batch->rows;
	TRY(job_check(seat->job, err));
	return seat->steps->push(seat->steps, worker, &whole, err);
}

static void seat_leave(struct seat *seat)
{
	chain_free(&seat->chain);
	memory_free(NULL, seat->table_columns);
	spool_cursor_free(&seat->spool);
	batch_builder_free(&seat->constants);
	*seat = (struct seat){0};
}

static void seat_enter(struct inputs *inputs, struct seat *seat, const struct input *input)
{
	const struct plan_source *source = input->source;
	struct shape shape = input->pipeline.input;

	seat_leave(seat);
	*seat = (struct seat){{push_to_seat}, inputs->environment->job, input};
	if (source->kind == SOURCE_STAGE) {
		spool_cursor_init(&seat->spool, inputs->environment->outputs[source->index]);
	} else if (source->kind == SOURCE_ROWS) {
		batch_builder_init(&seat->constants, inputs->arena.budget, shape.types,
				   shape.width);
	} else {
		seat->scan = &inputs->scans[source->index];
		seat->table_columns = memory_alloc(NULL, shape.width * sizeof(struct vector));
		for (size_t i = 0; i < shape.width; i++)
			seat->table_columns[i] = vector_unread(shape.types[i]);
	}
}

static int read_constants(struct seat *seat, unsigned worker, size_t piece, struct error *err)
{
	const struct plan_source *source = seat->input->source;
	size_t end = MIN((piece + 1) * BATCH_ROWS, source->row_count);

	for (size_t row = piece * BATCH_ROWS; row < end; row++) {
		for (size_t i = 0; i < source->column_count; i++) {
			struct scalar cell = source->cells[row * source->column_count + i];

			if (cell.is_null)
				batch_builder_set_null(&seat->constants, i);
			else
				batch_builder_set(&seat->constants, i, cell.value);
		}
		batch_builder_end_row(&seat->constants);
	}
	return batch_builder_flush(&seat->constants, &seat->sink, worker, err);
}

static int read_page(struct seat *seat, unsigned worker, size_t page, struct error *err)
{
	struct batch batch;
	int rc;

	spool_cursor_seek(&seat->spool, page);
	while ((rc = spool_cursor_next(&seat->spool, &batch, err)) > 0)
		TRY_PUSH(push_to_seat(&seat->sink, worker, &batch, err));
	return rc;
}

static const struct input *input_of_piece(const struct inputs *inputs, size_t piece)
{
	size_t low = 0;

	for (size_t high = inputs->count; high - low > 1;) {
		size_t middle = (low + high) / 2;

		if (inputs->items[middle].first_piece <= piece)
			low = middle;
		else
			high = middle;
	}
	return &inputs->items[low];
}

static void tally_piece(struct inputs *inputs, size_t piece, uint32_t rows, bool is_done)
{
	struct tally *tally = &inputs->tallies[piece];
	uint32_t before = tally->rows;

	while (rows > before && !atomic_compare_exchange_weak(&tally->rows, &before, rows))
		;
	inputs->environment->job->counters.rows_scanned += rows - MIN(before, rows);
	if (is_done && !atomic_exchange(&tally->is_done, true))
		inputs->progress->pieces_done++;
}

static int read_piece(struct row_source *source, unsigned worker, size_t piece,
		      struct row_sink *sink, struct error *err)
{
	struct inputs *inputs = CONTAINER_OF(source, struct inputs, source);
	const struct input *input = input_of_piece(inputs, piece);
	struct seat *seat = &inputs->seats[worker];
	size_t own_piece = piece - input->first_piece;

	if (seat->input != input)
		seat_enter(inputs, seat, input);
	seat->steps = chain_connect(&seat->chain, &input->pipeline, sink);
	seat->rows = 0;
	if (input->source->kind == SOURCE_ROWS)
		return read_constants(seat, worker, own_piece, err);
	if (input->source->kind == SOURCE_STAGE)
		return read_page(seat, worker, own_piece, err);

	int rc = seat->scan->source->read(seat->scan->source, worker, own_piece, &seat->sink, err);

	tally_piece(inputs, piece, seat->rows, rc == 0);
	return rc;
}

void inputs_init(struct inputs *inputs, struct environment *environment,
		 const struct plan_stage *stage)
{
	struct job *job = environment->job;
	struct arena *arena = &inputs->arena;

	*inputs = (struct inputs){
		.environment = environment,
		.arena = {.budget = &job->budget},
		.count = stage->input_count,
		.seats = memory_zalloc(&job->budget, job->workers * sizeof(struct seat)),
	};
	inputs->items = ARENA_NEW(arena, struct input, inputs->count);
	inputs->scans = ARENA_NEW(arena, struct scan, environment->plan->table_count);
	for (size_t i = 0; i < inputs->count; i++) {
		struct input *input = &inputs->items[i];

		input->source = &stage->inputs[i].source;
		pipeline_init(&input->pipeline, environment, &stage->inputs[i].steps,
			      shape_of_source(environment->plan, input->source, arena), arena);
	}

	struct shape shape = inputs->items[0].pipeline.output;

	inputs->source = (struct row_source){shape.width, shape.types, .read = read_piece};
	if (stage->grouping)
		inputs->source.bounds = bounds_of_inputs(inputs);
}

void inputs_close(struct inputs *inputs)
{
	for (unsigned i = 0; i < inputs->environment->job->workers; i++)
		seat_leave(&inputs->seats[i]);
	for (size_t i = 0; i < inputs->environment->plan->table_count; i++) {
		segment_scan_destroy(inputs->scans[i].source);
		inputs->scans[i].source = NULL;
	}
}

void inputs_free(struct inputs *inputs)
{
	inputs_close(inputs);
	memory_free(inputs->arena.budget, inputs->seats);
	arena_free(&inputs->arena);
}

static bool is_column_read(const struct inputs *inputs, uint32_t table, size_t column)
{
	for (size_t i = 0; i < inputs->count; i++)
		if (inputs->items[i].source->index == table &&
		    inputs->items[i].pipeline.is_read[column])
			return true;
	return false;
}

static int open_scan(struct inputs *inputs, uint32_t index, struct error *err)
{
	const struct plan_table *table = &inputs->environment->plan->tables[index];
	const struct segment_set *set = &inputs->environment->tables[index];
	struct scan *scan = &inputs->scans[index];

	scan->wanted = ARENA_NEW(&inputs->arena, uint32_t, table->column_count);
	for (uint32_t i = 0; i < table->column_count; i++) {
		if (i >= set->column_count || set->columns[i].type != table->types[i])
			return error_set(err, -EBADMSG,
					 "the plan does not fit the columns of table %s",
					 table->name);
		if (is_column_read(inputs, index, i))
			scan->wanted[scan->wanted_count++] = i;
	}
	scan->source = segment_scan_create(inputs->environment->job, set, scan->wanted,
					   scan->wanted_count);
	return 0;
}

static int add_pieces(struct inputs *inputs, const struct plan_source *from, struct error *err)
{
	struct spool **outputs = inputs->environment->outputs;
	struct row_source *source = &inputs->source;

	if (from->kind == SOURCE_ROWS) {
		source->piece_count += howmany(from->row_count, BATCH_ROWS);
		source->rows += from->row_count;
	} else if (from->kind == SOURCE_STAGE) {
		source->piece_count += spool_page_count(outputs[from->index]);
		source->rows += spool_rows(outputs[from->index]);
	} else {
		if (!inputs->scans[from->index].source)
			TRY(open_scan(inputs, from->index, err));
		source->piece_count += inputs->scans[from->index].source->piece_count;
		source->rows += inputs->scans[from->index].source->rows;
	}
	return 0;
}

int inputs_open(struct inputs *inputs, struct progress *progress, struct error *err)
{
	for (size_t i = 0; i < inputs->count; i++) {
		struct input *input = &inputs->items[i];

		input->first_piece = inputs->source.piece_count;
		TRY(pipeline_load_sides(&input->pipeline, inputs->environment, err));
		TRY(add_pieces(inputs, input->source, err));
	}
	if (inputs->items[0].source->kind == SOURCE_TABLE) {
		inputs->tallies =
			ARENA_NEW(&inputs->arena, struct tally, inputs->source.piece_count);
		inputs->progress = progress;
		progress->piece_count += inputs->source.piece_count;
	}
	return 0;
}
