/* Follows one column at a time through the stages, marking the columns that may hold its values. */
#include "control/shard/text_uses.h"

#include <glib.h>

#include "control/sql/query.h"
#include "weir/storage/types/family.h"

struct marks {
	size_t count;
	bool items[PLAN_WIDTH_MAX];
};

struct tracer {
	const struct plan *plan;
	uint32_t table;
	struct arena *arena;
	bool **outputs; /* the marks of each stage */
	bool is_compared;
	Shard__TextUse use;
};

static void note_comparison(struct tracer *tracer, bool is_marked, bool orders)
{
	tracer->is_compared |= is_marked;
	tracer->use.orders |= is_marked && orders;
}

static void note_constants(struct tracer *tracer, const struct expr *comparison)
{
	for (size_t i = 0; i < comparison->argument_count; i++) {
		const struct expr *operand = comparison->arguments[i];

		if (operand->kind != EXPR_CONSTANT || operand->is_null)
			continue;

		struct span text = datum_to_text(&operand->value);

		LIST_PUSH(tracer->arena, tracer->use.constants, tracer->use.n_constants,
			  arena_printf(tracer->arena, "%.*s", (int)text.size,
				       (const char *)text.data));
	}
}

/* For a call or an IN, of which an argument is marked. Returns whether its value is. */
static bool trace_call(struct tracer *tracer, const struct expr *call)
{
	static const char *const equalities[] = {
		"=", "<>", "is distinct from", "is not distinct from", "nullif", NULL};
	static const char *const orders[] = {"<", "<=", ">", ">=", "greatest", "least", NULL};
	const char *name = call->kind == EXPR_IN ? "=" : expr_call_name(call);
	bool compares = g_strv_contains(equalities, name) || g_strv_contains(orders, name);

	if (compares) {
		note_comparison(tracer, true, g_strv_contains(orders, name));
		note_constants(tracer, call);
	}
	return type_is_text(call->type) && (compares || strcmp(name, "cast") == 0);
}

/* Returns whether the value is marked. The expression may be absent. */
static bool trace_expr(struct tracer *tracer, const struct expr *expr, const struct marks *marks)
{
	bool reads_marked = false;

	if (!expr)
		return false;
	if (expr->kind == EXPR_COLUMN)
		return marks->items[expr->index];
	if (expr->kind == EXPR_PARAMETER)
		return tracer->outputs[expr->index][0];
	for (size_t i = 0; i < expr->argument_count; i++)
		reads_marked |= trace_expr(tracer, expr->arguments[i], marks);
	if (!reads_marked || expr->kind == EXPR_CASE || expr->kind == EXPR_COALESCE)
		return reads_marked;
	return trace_call(tracer, expr);
}

static void append_marks(struct marks *marks, const bool *more, size_t count)
{
	memcpy(marks->items + marks->count, more, count);
	marks->count += count;
}

static void append_stage(const struct tracer *tracer, uint32_t stage, struct marks *marks)
{
	append_marks(marks, tracer->outputs[stage], tracer->plan->stages[stage].column_count);
}

static void trace_step(struct tracer *tracer, const struct plan_step *step, struct marks *marks)
{
	bool has_side = step->kind == STEP_JOIN || step->kind == STEP_MEMBER;
	bool values[PLAN_WIDTH_MAX];

	for (size_t i = 0; i < step->expr_count; i++) {
		values[i] = trace_expr(tracer, step->exprs[i], marks);
		if (has_side)
			note_comparison(tracer, values[i] || tracer->outputs[step->side][i], false);
	}
	trace_expr(tracer, step->address, marks);
	if (step->kind == STEP_PROJECT) {
		marks->count = 0;
		append_marks(marks, values, step->expr_count);
	} else if (step->kind == STEP_JOIN) {
		append_stage(tracer, step->side, marks);
	} else if (step->kind == STEP_MEMBER) {
		marks->items[marks->count++] = false;
	}
	trace_expr(tracer, step->condition, marks);
}

static void trace_steps(struct tracer *tracer, struct plan_steps steps, struct marks *marks)
{
	for (size_t i = 0; i < steps.count; i++)
		trace_step(tracer, &steps.items[i], marks);
}

static void trace_input(struct tracer *tracer, const struct plan_input *input, struct marks *marks)
{
	const struct plan_source *source = &input->source;
	bool reads_table = source->kind == SOURCE_TABLE;

	marks->count = 0;
	if (source->kind == SOURCE_STAGE) {
		append_stage(tracer, source->index, marks);
	} else {
		marks->count = reads_table ? tracer->plan->tables[source->index].column_count
					   : source->column_count;
		memset(marks->items, false, marks->count);
	}
	if (reads_table && source->index == tracer->table)
		marks->items[tracer->use.column] = true;
	trace_steps(tracer, input->steps, marks);
}

static void trace_grouping(struct tracer *tracer, const struct grouping *grouping,
			   struct marks *marks)
{
	bool results[PLAN_WIDTH_MAX];

	for (size_t i = 0; i < grouping->key_count; i++)
		note_comparison(tracer, marks->items[i], false);
	for (size_t i = 0; i < grouping->aggregate_count; i++) {
		const struct aggregate *aggregate = &grouping->aggregates[i];
		bool is_marked = false;
		enum type result;

		for (size_t at = 0; at < aggregate->column_count; at++)
			is_marked |= marks->items[aggregate->columns[at]];
		/* One that gives text has picked it by the order. */
		results[i] = is_marked &&
			     aggregate_result_type(aggregate->kind, TYPE_TEXT, &result) &&
			     type_is_text(result);
		note_comparison(tracer, results[i] || (is_marked && aggregate->distinct),
				results[i]);
	}
	marks->count = grouping->key_count;
	append_marks(marks, results, grouping->aggregate_count);
}

static void trace_stage(struct tracer *tracer, const struct plan_stage *stage, bool *outputs)
{
	struct marks all = {0}, one;

	for (size_t at = 0; at < stage->input_count; at++) {
		trace_input(tracer, &stage->inputs[at], &one);
		all.count = one.count;
		for (size_t i = 0; i < one.count; i++)
			all.items[i] |= one.items[i];
	}
	if (stage->grouping)
		trace_grouping(tracer, stage->grouping, &all);
	trace_steps(tracer, stage->steps, &all);
	for (size_t i = 0; i < stage->order_count; i++)
		note_comparison(tracer, all.items[stage->order[i].column], true);
	memcpy(outputs, all.items, stage->column_count);
}

int text_uses_find(const struct plan *plan, uint32_t table, struct job *job, struct arena *arena,
		   struct text_uses *uses, struct error *err)
{
	bool **outputs = ARENA_NEW(arena, bool *, plan->stage_count);

	*uses = (struct text_uses){0};
	for (size_t i = 0; i < plan->stage_count; i++)
		outputs[i] = ARENA_NEW(arena, bool, plan->stages[i].column_count);
	for (uint32_t column = 0; column < plan->tables[table].column_count; column++) {
		struct tracer tracer = {plan, table, arena, outputs, .use = SHARD__TEXT_USE__INIT};

		if (!type_is_text(plan->tables[table].types[column]))
			continue;
		tracer.use.column = column;
		for (size_t i = 0; i < plan->stage_count; i++)
			trace_stage(&tracer, &plan->stages[i], outputs[i]);
		if (tracer.is_compared)
			LIST_PUSH(arena, uses->items, uses->count,
				  arena_copy(arena, &tracer.use, sizeof(tracer.use)));
		TRY(job_check(job, err));
		TRY(query_check_memory(arena, err));
	}
	return 0;
}
