/* Through the front steps, the first late column carries each row's number in its batch in place of
 * its value. The rows that come out thus say which of the late values to fetch. */
#include "dataplane/exec/table_input.h"

#include "dataplane/exec/pruning.h"

/* What a value is taken to cost, at least, in judging whether a scan is large. */
#define VALUE_BYTES_MIN 4
#define GATE_RANGES_MAX 256

struct tally {
	_Atomic uint32_t rows;
	atomic_bool is_met;
	atomic_bool is_done;
};

struct table_reader {
	struct table_input *input;
	struct block_cursor *cursor;
	struct chain front;
	struct chain back;
	struct row_sink fetcher; /* lies between the two */
	struct row_sink *after_fetch;
	struct vector *scanned;
	struct vector *fetched;
	struct picker late;
	datum row_numbers[BATCH_ROWS];
	uint16_t selection[BATCH_ROWS];
};

static struct column_positions list_columns(const bool *marks, size_t width, struct arena *arena)
{
	uint32_t *positions = ARENA_NEW(arena, uint32_t, width);
	size_t count = 0;

	for (uint32_t i = 0; i < width; i++)
		if (marks[i])
			positions[count++] = i;
	return (struct column_positions){count, positions};
}

/* The steps up to the last that drops rows, while the table's columns keep their places. */
static size_t count_front_steps(const struct pipeline *pipeline)
{
	size_t count = 0;

	for (size_t i = 0; i < pipeline->count; i++) {
		const struct plan_step *step = pipeline->setups[i].step;

		if (step->kind != STEP_FILTER && !step_has_side(step))
			break;
		if (step_drops_rows(step))
			count = i + 1;
	}
	return count;
}

static void choose_columns(struct table_input *input, const struct pipeline *pipeline,
			   struct arena *arena)
{
	const struct pipeline *front = &input->front;
	size_t width = pipeline->input.width;
	bool *is_early = ARENA_NEW(arena, bool, front->output.width);
	bool *is_late = ARENA_NEW(arena, bool, width);

	for (const struct step_setup *setup = front->setups; setup < front->setups + front->count;
	     setup++) {
		for (size_t i = 0; i < setup->step->expr_count; i++)
			expr_mark_columns(setup->step->exprs[i], is_early);
		if (setup->step->condition)
			expr_mark_columns(setup->step->condition, is_early);
		if (setup->step->address)
			expr_mark_columns(setup->step->address, is_early);
	}
	for (size_t i = 0; front->count && i < width; i++)
		is_late[i] = pipeline->is_read[i] && !is_early[i];
	input->early = list_columns(front->count ? is_early : pipeline->is_read, width, arena);
	input->late = list_columns(is_late, width, arena);
	input->is_late = is_late;
}

static void divide_steps(struct table_input *input, const struct pipeline *pipeline,
			 struct arena *arena)
{
	size_t count = count_front_steps(pipeline);
	struct shape middle = count ? pipeline->setups[count - 1].output : pipeline->input;
	struct step_setup *setups = arena_copy(arena, pipeline->setups, count * sizeof(*setups));

	input->front = (struct pipeline){count, setups, pipeline->input, middle};
	input->back = (struct pipeline){pipeline->count - count, pipeline->setups + count, middle,
					pipeline->output};
	choose_columns(input, pipeline, arena);
	for (size_t step = 0; step < count; step++) {
		bool *is_read = arena_copy(arena, setups[step].is_read, setups[step].output.width);

		for (size_t i = 1; i < input->late.count; i++)
			is_read[input->late.positions[i]] = false;
		setups[step].is_read = is_read;
	}
}

/* In a block that is in order, this rules out most batches before any step sees them. */
static const struct screen *find_gate(const struct table_input *input, const struct screen *screen)
{
	const struct screen *gate = NULL;

	for (size_t i = 0; screen->kind == SCREEN_VALUES && i < input->early.count; i++)
		if (input->early.positions[i] == *screen->columns.positions)
			return screen;
	for (size_t i = 0; screen->kind == SCREEN_ALL && !gate && i < screen->part_count; i++)
		gate = find_gate(input, screen->parts[i]);
	return gate;
}

static int choose_blocks(struct table_input *input, const struct pipeline *pipeline,
			 struct arena *arena, struct error *err)
{
	struct arena scratch = {.budget = arena->budget};
	const struct screen *screen = pruning_screen(pipeline, &scratch);
	const struct screen *gate = screen ? find_gate(input, screen) : NULL;
	int rc = 0;

	if (gate && gate->values.range_count <= GATE_RANGES_MAX) {
		struct rank_range *ranges = arena_copy(arena, gate->values.ranges,
						       gate->values.range_count * sizeof(*ranges));

		input->gate = rank_set_of_ranges(ranges, gate->values.range_count);
		input->gate_column = *gate->columns.positions;
	}
	if (screen)
		rc = segment_set_screen(input->job, input->set, screen, arena, &input->blocks, err);
	else
		input->blocks = segment_set_blocks(input->set, arena);
	arena_free(&scratch);
	return rc;
}

static uint64_t estimate_bytes(const struct table_input *input)
{
	const struct segment_set *set = input->set;
	uint64_t bytes = 0;
	uint64_t values = 1;

	for (size_t i = 0; i < set->segment_count; i++) {
		bytes += set->segments[i].bytes;
		values += (set->segments[i].rows + set->segments[i].rows_moved) * set->column_count;
	}
	return input->blocks.rows * (input->early.count + input->late.count) *
	       MAX(bytes / values, VALUE_BYTES_MIN);
}

static bool fits(const struct plan_table *table, const struct segment_set *set)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (i >= set->column_count || set->columns[i].type != table->types[i])
			return false;
	return true;
}

int table_input_open(struct table_input *input, struct environment *environment, uint32_t table,
		     const struct pipeline *pipeline, struct progress *progress,
		     struct arena *arena, struct error *err)
{
	*input = (struct table_input){environment->job, &environment->tables[table], progress};
	if (!fits(&environment->plan->tables[table], input->set))
		return error_set(err, -EBADMSG, "the plan does not fit the columns of table %s",
				 environment->plan->tables[table].name);
	divide_steps(input, pipeline, arena);
	TRY(choose_blocks(input, pipeline, arena, err));
	cache_pass_begin(&input->pass, &input->job->budget, estimate_bytes(input));
	input->tallies = ARENA_NEW(arena, struct tally, input->blocks.count);
	input->segments_met = ARENA_NEW(arena, atomic_bool, input->set->segment_count);
	progress->piece_count += input->blocks.count;
	return job_check(input->job, err);
}

static int read_columns(struct table_reader *reader, struct column_positions columns,
			struct vector *vectors, struct error *err)
{
	for (size_t i = 0; i < columns.count; i++)
		TRY(block_cursor_column(reader->cursor, columns.positions[i],
					&vectors[columns.positions[i]], err));
	return 0;
}

static int fetch_late_columns(struct row_sink *sink, unsigned worker, const struct batch *batch,
			      struct error *err)
{
	struct table_reader *reader = CONTAINER_OF(sink, struct table_reader, fetcher);
	struct column_positions late = reader->input->late;
	const datum *numbers = batch->columns[late.positions[0]].values;
	struct batch whole = {batch->rows, batch->column_count, reader->fetched};

	columns_slice(batch->columns, batch->column_count, 0, reader->fetched);
	TRY(read_columns(reader, late, reader->fetched, err));
	if (numbers != reader->row_numbers) {
		for (size_t row = 0; row < batch->rows; row++)
			reader->selection[row] = (uint16_t)numbers[row];
		for (const uint32_t *at = late.positions; at < late.positions + late.count; at++)
			reader->fetched[*at] =
				vector_gather(&reader->fetched[*at], reader->selection, batch->rows,
					      reader->late.stores[*at]);
	}
	return reader->after_fetch->push(reader->after_fetch, worker, &whole, err);
}

struct table_reader *table_reader_create(struct table_input *input)
{
	struct budget *budget = &input->job->budget;
	struct table_reader *reader = memory_zalloc(budget, sizeof(*reader));
	struct shape shape = input->front.input;

	reader->input = input;
	reader->cursor = block_cursor_create(input->job, input->set, &input->pass);
	reader->fetcher.push = fetch_late_columns;
	reader->scanned = memory_alloc(budget, shape.width * sizeof(struct vector));
	reader->fetched = memory_alloc(budget, input->front.output.width * sizeof(struct vector));
	picker_init(&reader->late, budget, shape, input->is_late);
	for (size_t i = 0; i < shape.width; i++)
		reader->scanned[i] = vector_unread(shape.types[i]);
	for (size_t row = 0; row < BATCH_ROWS; row++)
		reader->row_numbers[row] = (datum)row;
	if (input->late.count)
		reader->scanned[input->late.positions[0]].values = reader->row_numbers;
	return reader;
}

void table_reader_destroy(struct table_reader *reader)
{
	if (!reader)
		return;

	struct budget *budget = &reader->input->job->budget;

	chain_free(&reader->front);
	chain_free(&reader->back);
	block_cursor_destroy(reader->cursor);
	picker_free(&reader->late);
	memory_free(budget, reader->scanned);
	memory_free(budget, reader->fetched);
	memory_free(budget, reader);
}

static void tally_piece(struct table_input *input, size_t piece, uint32_t rows, bool is_done)
{
	struct job_counters *counters = &input->job->counters;
	struct tally *tally = &input->tallies[piece];
	uint32_t before = tally->rows;

	while (rows > before && !atomic_compare_exchange_weak(&tally->rows, &before, rows))
		;
	counters->rows_scanned += rows - MIN(before, rows);
	if (!atomic_exchange(&tally->is_met, true)) {
		counters->blocks_read++;
		if (!atomic_exchange(&input->segments_met[input->blocks.places[piece].segment],
				     true))
			counters->segments_read++;
	}
	if (is_done && !atomic_exchange(&tally->is_done, true))
		input->progress->pieces_done++;
}

static int push_batches(struct table_reader *reader, unsigned worker, struct row_sink *sink,
			uint32_t *rows, struct error *err)
{
	const struct table_input *input = reader->input;
	struct batch batch = {0, input->front.input.width, reader->scanned};

	while ((batch.rows = block_cursor_next(reader->cursor))) {
		*rows += (uint32_t)batch.rows;
		TRY(job_check(input->job, err));

		int passes = !input->gate.range_count
				     ? 1
				     : block_cursor_may_have(reader->cursor, input->gate_column,
							     &input->gate, err);

		TRY(passes);
		if (!passes)
			continue;
		TRY(read_columns(reader, input->early, reader->scanned, err));
		TRY_PUSH(sink->push(sink, worker, &batch, err));
	}
	return 0;
}

int table_reader_read(struct table_reader *reader, unsigned worker, size_t piece,
		      struct row_sink *sink, struct error *err)
{
	struct table_input *input = reader->input;
	uint32_t rows = 0;

	reader->after_fetch = chain_connect(&reader->back, &input->back, sink);
	sink = chain_connect(&reader->front, &input->front,
			     input->late.count ? &reader->fetcher : reader->after_fetch);
	TRY(block_cursor_seek(reader->cursor, &input->blocks, piece, err));

	int rc = push_batches(reader, worker, sink, &rows, err);

	tally_piece(input, piece, rows, rc == 0);
	return rc;
}
