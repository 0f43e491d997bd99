#include "dataplane/exec/inputs.h"

#include "dataplane/exec/table_input.h"
#include "weir/dataplane/exec/holding.h"

struct input {
	const struct plan_source *source;
	struct pipeline pipeline;
	size_t first_piece;
	const struct spool *spool; /* of a stage, or of a table whose rows are held */
	struct table_input table;
};

/* What a worker holds for the input that it is on. A stage may have thousands of inputs. */
struct seat {
	_Alignas(64) const struct input *input;
	struct table_reader *table;
	/* For the other sources. */
	struct chain chain;
	struct spool_cursor spool;
	struct batch_builder constants;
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

static void seat_leave(struct seat *seat)
{
	table_reader_destroy(seat->table);
	chain_free(&seat->chain);
	spool_cursor_free(&seat->spool);
	batch_builder_free(&seat->constants);
	*seat = (struct seat){0};
}

static void seat_enter(struct inputs *inputs, struct seat *seat, struct input *input)
{
	const struct plan_source *source = input->source;
	struct shape shape = input->pipeline.input;

	seat_leave(seat);
	seat->input = input;
	if (input->spool)
		spool_cursor_init(&seat->spool, input->spool);
	else if (source->kind == SOURCE_ROWS)
		batch_builder_init(&seat->constants, inputs->arena.budget, shape.types,
				   shape.width);
	else
		seat->table = table_reader_create(&input->table);
}

static int read_constants(struct seat *seat, unsigned worker, size_t piece, struct row_sink *sink,
			  struct error *err)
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
	return batch_builder_flush(&seat->constants, sink, worker, err);
}

static int read_page(struct seat *seat, unsigned worker, size_t page, struct row_sink *sink,
		     struct error *err)
{
	struct batch batch;
	int rc;

	spool_cursor_seek(&seat->spool, page);
	while ((rc = spool_cursor_next(&seat->spool, &batch, err)) > 0)
		TRY_PUSH(sink->push(sink, worker, &batch, err));
	return rc;
}

static struct input *input_of_piece(const struct inputs *inputs, size_t piece)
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

static int read_piece(struct row_source *source, unsigned worker, size_t piece,
		      struct row_sink *sink, struct error *err)
{
	struct inputs *inputs = CONTAINER_OF(source, struct inputs, source);
	struct input *input = input_of_piece(inputs, piece);
	struct seat *seat = &inputs->seats[worker];
	size_t own_piece = piece - input->first_piece;

	if (seat->input != input)
		seat_enter(inputs, seat, input);
	if (seat->table)
		return table_reader_read(seat->table, worker, own_piece, sink, err);
	TRY(job_check(inputs->environment->job, err));
	sink = chain_connect(&seat->chain, &input->pipeline, sink);
	if (input->source->kind == SOURCE_ROWS)
		return read_constants(seat, worker, own_piece, sink, err);
	return read_page(seat, worker, own_piece, sink, err);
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
}

void inputs_free(struct inputs *inputs)
{
	inputs_close(inputs);
	memory_free(inputs->arena.budget, inputs->seats);
	arena_free(&inputs->arena);
}

static const struct spool *find_spool(const struct environment *environment,
				      const struct plan_source *source)
{
	if (source->kind == SOURCE_STAGE)
		return environment->outputs[source->index];
	if (source->kind == SOURCE_TABLE && environment->tables[source->index].held)
		return held_spool(environment->tables[source->index].held);
	return NULL;
}

static int add_pieces(struct inputs *inputs, struct input *input, struct progress *progress,
		      struct error *err)
{
	const struct plan_source *from = input->source;
	struct row_source *source = &inputs->source;

	input->spool = find_spool(inputs->environment, from);
	if (from->kind == SOURCE_ROWS) {
		source->piece_count += howmany(from->row_count, BATCH_ROWS);
		source->rows += from->row_count;
	} else if (input->spool) {
		source->piece_count += spool_page_count(input->spool);
		source->rows += spool_rows(input->spool);
		if (from->kind == SOURCE_TABLE)
			inputs->environment->job->counters.rows_scanned += spool_rows(input->spool);
	} else {
		TRY(table_input_open(&input->table, inputs->environment, from->index,
				     &input->pipeline, progress, &inputs->arena, err));
		source->piece_count += input->table.blocks.count;
		source->rows += input->table.blocks.rows;
	}
	return 0;
}

int inputs_open(struct inputs *inputs, struct progress *progress, struct error *err)
{
	for (size_t i = 0; i < inputs->count; i++) {
		struct input *input = &inputs->items[i];

		input->first_piece = inputs->source.piece_count;
		TRY(pipeline_load_sides(&input->pipeline, inputs->environment, err));
		TRY(add_pieces(inputs, input, progress, err));
	}
	return 0;
}
