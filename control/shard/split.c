/* The servers always get the portable conditions, and send only the columns that are read. If that
 * is all of the filter, they also get a limit with its order, or a grouping that leaves few rows.
 * Weir then groups, sorts and limits again, so no answer rests on how rows are spread. */
#include "control/shard/split.h"

#include "control/shard/deparse.h"
#include "control/shard/splitter.h"

static const struct expr *table_column(const struct splitter *splitter, size_t index)
{
	return expr_column(splitter->arena, splitter->table->columns[index].type, (uint32_t)index);
}

int splitter_prepend_step(const struct splitter *splitter, struct plan_step step,
			  struct plan_steps *steps)
{
	struct plan_step *items = ARENA_NEW(splitter->arena, struct plan_step, steps->count + 1);

	if (steps->count == PLAN_STEPS_MAX)
		return error_sql(splitter->build.err, "54001", "the statement is too complex");
	items[0] = step;
	for (size_t i = 0; i < steps->count; i++)
		items[i + 1] = steps->items[i];
	*steps = (struct plan_steps){steps->count + 1, items};
	return 0;
}

static struct splitter splitter_for(struct shard_access *access, const struct catalog_table *table,
				    struct error *err)
{
	return (struct splitter){access,
				 access->arena,
				 {access->arena, access->context, err},
				 table,
				 expr_constant(access->arena, TYPE_BOOL, true),
				 true};
}

static int split_filter(struct splitter *splitter)
{
	const struct plan_step *step = splitter->rest.items;
	struct expr_list pushed = {0}, kept = {0};
	struct plan_step filter = {STEP_FILTER};

	if (!splitter->rest.count || step->kind != STEP_FILTER)
		return 0;

	bool is_list = step->condition->kind == EXPR_AND;

	for (size_t i = 0; i < (is_list ? step->condition->argument_count : 1); i++) {
		const struct expr *part = is_list ? step->condition->arguments[i] : step->condition;

		expr_list_add(splitter->arena, is_portable(splitter, part) ? &pushed : &kept, part);
	}
	splitter->rest = (struct plan_steps){splitter->rest.count - 1, step + 1};
	if (pushed.count)
		TRY(build_form(&splitter->build, EXPR_AND, pushed.items, pushed.count,
			       &splitter->condition));
	if (!kept.count)
		return 0;
	splitter->takes_whole_filter = false;
	TRY(build_form(&splitter->build, EXPR_AND, kept.items, kept.count, &filter.condition));
	return splitter_prepend_step(splitter, filter, &splitter->rest);
}

bool splitter_find_outputs(const struct splitter *splitter, struct expr_list *outputs)
{
	const struct plan_step *step = splitter->rest.items;

	*outputs = (struct expr_list){0, EXPRS_NEW(splitter->arena, 0)};
	if (!splitter->takes_whole_filter || splitter->rest.count > 1 ||
	    (splitter->rest.count && step->kind != STEP_PROJECT))
		return false;
	for (size_t i = 0; !splitter->rest.count && i < splitter->table->column_count; i++)
		expr_list_add(splitter->arena, outputs, table_column(splitter, i));
	for (size_t i = 0; splitter->rest.count && i < step->expr_count; i++)
		expr_list_add(splitter->arena, outputs, step->exprs[i]);
	return true;
}

static const char *name_of(const struct splitter *splitter, const struct expr *expr)
{
	const char **names =
		ARENA_NEW(splitter->arena, const char *, splitter->table->column_count);
	struct buffer text = {0};

	for (size_t i = 0; i < splitter->table->column_count; i++)
		names[i] = splitter->table->columns[i].name;
	expr_format(expr, names, &text);
	return keep_sql(splitter->arena, &text);
}

struct column splitter_name_column(const struct splitter *splitter, const struct expr *expr)
{
	return (struct column){expr->kind == EXPR_COLUMN
				       ? splitter->table->columns[expr->index].name
				       : name_of(splitter, expr),
			       expr->type};
}

const struct plan *splitter_make_remote(const struct splitter *splitter, struct expr_list projected,
					struct plan_stage stage)
{
	struct arena *arena = splitter->arena;
	struct plan_table table = plan_describe_table(arena, splitter->table);
	struct plan_step steps[] = {{STEP_FILTER, .condition = splitter->condition},
				    {STEP_PROJECT, projected.count, projected.items}};
	struct plan_input input = {{SOURCE_TABLE}, {2, arena_copy(arena, steps, sizeof(steps))}};

	stage.input_count = 1;
	stage.inputs = arena_copy(arena, &input, sizeof(input));

	struct plan plan = {1, arena_copy(arena, &table, sizeof(table)), 1,
			    arena_copy(arena, &stage, sizeof(stage))};

	return arena_copy(arena, &plan, sizeof(plan));
}

double splitter_estimate(const struct splitter *splitter, const struct plan *remote)
{
	return splitter->sources.count ? access_estimate(splitter->access, splitter->table,
							 splitter->sources.items, remote)
				       : 0;
}

double splitter_estimate_rows(const struct splitter *splitter)
{
	return splitter_estimate(splitter, splitter_make_remote(splitter, (struct expr_list){0},
								(struct plan_stage){0}));
}

static int find_sources(struct splitter *splitter)
{
	return partitions_find(splitter->access->snapshot, &splitter->build, splitter->table,
			       splitter->condition, &splitter->sources);
}

int split_estimate_table(struct shard_access *access, const struct catalog_table *table,
			 double *rows, struct error *err)
{
	struct splitter splitter = splitter_for(access, table, err);

	TRY(find_sources(&splitter));
	*rows = splitter_estimate_rows(&splitter) * (double)splitter.sources.count;
	return 0;
}

/* Steps keep the table's columns in their places up to the first projection. */
static const bool *find_read_columns(const struct splitter *splitter)
{
	bool *is_read = ARENA_NEW(splitter->arena, bool, PLAN_WIDTH_MAX);

	for (size_t at = 0; at < splitter->rest.count; at++) {
		const struct plan_step *step = &splitter->rest.items[at];

		for (size_t i = 0; i < step->expr_count; i++)
			expr_mark_columns(step->exprs[i], is_read);
		if (step->condition)
			expr_mark_columns(step->condition, is_read);
		if (step->address)
			expr_mark_columns(step->address, is_read);
		if (step->kind == STEP_PROJECT)
			return is_read;
	}
	return memset(is_read, true, PLAN_WIDTH_MAX);
}

/* Each table may hold all the rows that the offset skips. */
static void push_limit(const struct splitter *splitter, const struct plan_stage *stage,
		       struct expr_list *projected, struct plan_stage *remote)
{
	struct order_key *order = ARENA_NEW(splitter->arena, struct order_key, stage->order_count);
	struct expr_list outputs;
	int64_t limit;

	if (stage->grouping || !stage->has_limit || !splitter_find_outputs(splitter, &outputs) ||
	    __builtin_add_overflow(stage->offset, stage->limit, &limit) ||
	    projected->count + stage->order_count > COLUMNS_MAX)
		return;
	for (size_t i = 0; i < stage->order_count; i++)
		if (!is_portable(splitter, outputs.items[stage->order[i].column]))
			return;
	for (size_t i = 0; i < stage->order_count; i++) {
		order[i] = stage->order[i];
		order[i].column = (uint32_t)projected->count;
		expr_list_add(splitter->arena, projected, outputs.items[stage->order[i].column]);
	}
	remote->order_count = stage->order_count;
	remote->order = order;
	remote->has_limit = true;
	remote->limit = (uint64_t)limit;
}

/* A first projection puts the columns that were sent back in their places. */
static int split_rows(const struct splitter *splitter, const struct plan_stage *stage,
		      struct plan_input *input, const struct plan **remote)
{
	size_t width = splitter->table->column_count;
	const bool *is_read = find_read_columns(splitter);
	const struct expr **places = EXPRS_NEW(splitter->arena, width);
	struct column *columns = ARENA_NEW(splitter->arena, struct column, width);
	struct expr_list projected = {0};

	for (size_t i = 0; i < width; i++) {
		const struct expr *column = table_column(splitter, i);

		places[i] = is_read[i] ? expr_column(splitter->arena, column->type,
						     (uint32_t)projected.count)
				       : expr_null(splitter->arena, column->type);
		if (is_read[i]) {
			columns[projected.count] = splitter_name_column(splitter, column);
			expr_list_add(splitter->arena, &projected, column);
		}
	}

	struct plan_stage rows = {.column_count = projected.count, .columns = columns};

	push_limit(splitter, stage, &projected, &rows);
	*remote = splitter_make_remote(splitter, projected, rows);
	input->steps = splitter->rest;
	return splitter_prepend_step(splitter, (struct plan_step){STEP_PROJECT, width, places},
				     &input->steps);
}

int split_input(struct shard_access *access, const struct catalog_table *table,
		struct plan_stage *stage, struct plan_input *input, struct split *split,
		struct error *err)
{
	struct splitter splitter = splitter_for(access, table, err);

	splitter.rest = input->steps;
	TRY(split_filter(&splitter));
	TRY(find_sources(&splitter));
	*split = (struct split){.sources = splitter.sources};
	TRY(split_grouping(&splitter, stage, input, &split->remote));
	return split->remote ? 0 : split_rows(&splitter, stage, input, &split->remote);
}
