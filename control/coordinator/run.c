#include "control/coordinator/run.h"

#include "control/catalog/foreign.h"
#include "control/coordinator/foreign.h"
#include "weir/storage/base/clock.h"

static void start_execution(struct run *run, const struct plan *plan)
{
	run->execution = execution_start(&run->query->job, plan, run->read.sets, run->read.remote);
	query_attach(run->query, run->execution);
}

static int begin_read(struct run *run, struct error *err)
{
	struct backend *backend = run->session->database->backend;

	TRY(query_admit(run->query, APPETITE_ANY, err));
	run->read = (struct table_read){
		.job = &run->query->job,
		.plan = &run->planned.plan,
		.tables = run->planned.tables,
		.shards = run->shards,
		.capture = run->capture ? capture_writer(run->capture) : NULL,
	};

	int rc = backend->begin_read(backend, &run->read, err);

	if (rc < 0)
		run->read.job = NULL;
	return rc;
}

int run_plan(struct run *run, const struct sql_query *query, struct error *err)
{
	TRY(plan_query(query, &run->binding.arena, &run->planned, err));
	return foreign_push_down(run, err);
}

int run_start_query(struct run *run, struct error *err)
{
	return run_plan(run, run->binding.command.query, err) ?: run_start_planned(run, err);
}

int run_start_planned(struct run *run, struct error *err)
{
	stack_trim();
	if (run->planned.plan.table_count > 0)
		TRY(begin_read(run, err));
	else if (run->capture)
		return error_set(err, -ENOTSUP, "a query that reads no table makes no traffic");
	else if (run->binding.command.table || run->binding.command.name)
		TRY(query_admit(run->query, APPETITE_FIXED, err));
	start_execution(run, &run->planned.plan);
	return 0;
}

int run_drain(struct run *run, struct row_sink *sink, struct error *err)
{
	struct batch batch;
	int rc;

	while ((rc = run_next(run, NO_DEADLINE, &batch, err)) == EXECUTION_ROWS) {
		if (sink)
			TRY(sink->push(sink, 0, &batch, err));
		run->rows += batch.rows;
	}
	return rc;
}

void run_stop_query(struct run *run)
{
	struct backend *backend = run->session->database->backend;

	if (run->execution) {
		query_detach(run->query, run->read.last_frame_ns);
		g_clear_pointer(&run->execution, execution_destroy);
	}
	if (run->read.job)
		backend->end_read(backend, &run->read);
	run->read = (struct table_read){0};
	run->has_given_rows = false;
}

void run_return_text(struct run *run, const char *const *cells, size_t row_count)
{
	struct arena *arena = &run->binding.arena;
	size_t width = run->shape->column_count;
	size_t cell_count = row_count * width;
	struct scalar *values = ARENA_NEW(arena, struct scalar, cell_count);
	enum type *types = ARENA_NEW(arena, enum type, width);
	struct plan_input *input = ARENA_NEW(arena, struct plan_input, 1);
	struct plan_stage *stage = ARENA_NEW(arena, struct plan_stage, 1);

	for (size_t i = 0; i < cell_count; i++)
		values[i].value = datum_from_text(arena, cells[i], strlen(cells[i]));
	for (size_t i = 0; i < width; i++)
		types[i] = TYPE_TEXT;
	input->source = (struct plan_source){.kind = SOURCE_ROWS,
					     .row_count = row_count,
					     .column_count = width,
					     .types = types,
					     .cells = values};
	*stage = (struct plan_stage){.input_count = 1,
				     .inputs = input,
				     .column_count = width,
				     .columns = run->shape->columns};
	run->planned.plan = (struct plan){.stage_count = 1, .stages = stage};
	start_execution(run, &run->planned.plan);
}

int run_excuse(struct run *run, bool lenient, const struct error *err)
{
	if (!lenient)
		return -EINVAL;
	session_notify(run->session, "NOTICE", "00000", "%s, skipping", err->message);
	return 0;
}

int run_excuse_state(struct run *run, bool lenient, int rc, const char *sqlstate,
		     const struct error *err)
{
	return rc < 0 && strcmp(err->sqlstate, sqlstate) == 0 ? run_excuse(run, lenient, err) : rc;
}

int run_check_administrator(const struct run *run, const char *what, struct error *err)
{
	if (run->session->is_administrator)
		return 0;
	return error_sql(err, "42501", "permission denied: only the administrator manages %s",
			 what);
}

int run_find_stored(struct run *run, const char *name, const char *action,
		    const struct catalog_table **table, struct error *err)
{
	TRY(binding_find_table(&run->binding, name, table, err));
	if (!*table)
		return error_sql(err, "42P01", "table \"%s\" does not exist", name);
	return table_check_stored(*table, action, err);
}

int run_take_turn(struct run *run, const struct catalog_table *table, struct error *err)
{
	return catalog_turn_take(run->session->database->catalog, table->id, &run->query->job,
				 &run->turn, err);
}

void run_note_garbage(struct run *run)
{
	if (!run->is_background)
		run->session->database->last_drop_ns = clock_now_ns();
}

int run_select(struct run *run, const struct sql_command *command, struct error *err)
{
	(void)command;
	run->tag_counts_rows = true;
	return run_start_query(run, err);
}
