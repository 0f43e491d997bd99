/* A tumble is date_bin() from a fixed origin. A hop is a join with the offsets of its windows. */
#include "control/sql/window.h"

#include "weir/storage/types/interval.h"

bool window_duration(datum interval, int64_t *duration_us)
{
	struct interval parts = datum_to_interval(interval);
	__int128 length = (__int128)parts.days * US_PER_DAY + parts.time_us;

	*duration_us = (int64_t)length;
	return !parts.months && length >= 0 && length <= WINDOW_DAYS_MAX * US_PER_DAY;
}

static const struct expr *duration(struct arena *arena, int64_t duration_us)
{
	return expr_constant(arena, TYPE_INTERVAL, duration_us);
}

/* The first start from the datum 0 on, from which no time is so far as to overflow. */
static datum origin_for(int64_t size_us)
{
	return window_start(size_us - 1, size_us);
}

int window_tumble(const struct expr_builder *builder, const struct expr *time, int64_t size_us,
		  const struct expr **start)
{
	const struct expr *arguments[] = {
		duration(builder->arena, size_us), time,
		expr_constant(builder->arena, time->type, origin_for(size_us))};

	return build_function(builder, "date_bin", arguments, COUNT_OF(arguments), start);
}

bool window_is_tumble(const struct expr *expr, const struct expr **time, int64_t *size_us)
{
	if (expr->kind != EXPR_CALL || strcmp(expr_call_name(expr), "date_bin") != 0)
		return false;
	const struct expr *size = expr->arguments[0], *origin = expr->arguments[2];

	*time = expr->arguments[1];
	return size->kind == EXPR_CONSTANT && window_duration(size->value, size_us) &&
	       *size_us > 0 && origin->kind == EXPR_CONSTANT && !origin->is_null &&
	       origin->value == origin_for(*size_us);
}

/* How far each window that may hold a time starts before the latest one. */
static const struct query *hop_offsets(struct arena *arena, struct hop hop)
{
	static const enum type type = TYPE_INTERVAL;
	size_t count = (size_t)((hop.size_us + hop.slide_us - 1) / hop.slide_us);
	struct scalar *cells = ARENA_NEW(arena, struct scalar, count);
	struct query *offsets = query_rows(arena, &type, 1, cells, count);

	for (size_t i = 0; i < count; i++)
		cells[i].value = (datum)i * hop.slide_us;
	offsets->rows = 0; /* so that the input streams, however small it is guessed to be */
	return offsets;
}

/* The latest window always holds the time. The others must reach it, which none does if it is NULL
 * or infinite. */
static int hop_holds(const struct expr_builder *builder, struct hop hop, const struct expr *time,
		     const struct expr *offset, const struct expr *start, const struct expr **holds)
{
	const struct expr *tests[2], *end;

	TRY(build_operator(builder, "+", start, duration(builder->arena, hop.size_us), &end));
	TRY(build_operator(builder, "<", time, end, &tests[0]));
	TRY(build_operator(builder, "=", offset, duration(builder->arena, 0), &tests[1]));
	return build_form(builder, EXPR_OR, tests, COUNT_OF(tests), holds);
}

int window_expand_hop(const struct expr_builder *builder, const struct query *hop,
		      const struct query **result)
{
	struct arena *arena = builder->arena;
	size_t width = hop->inputs[0]->width;
	const struct expr **timed = query_columns(arena, hop->inputs[0], 1);
	const struct expr **outputs = query_columns(arena, hop->inputs[0], 1);
	const struct expr *holds;

	timed[width] = hop->exprs[0];
	const struct query *pairs =
		query_join(arena, query_project(arena, hop->inputs[0], timed, width + 1),
			   hop_offsets(arena, hop->hop), NULL);
	const struct expr *offset = query_column(arena, pairs, width + 1);
	const struct expr *time = query_column(arena, pairs, width);

	TRY(build_operator(builder, "-", time, offset, &outputs[width]));
	TRY(window_tumble(builder, outputs[width], hop->hop.slide_us, &outputs[width]));
	TRY(hop_holds(builder, hop->hop, time, offset, outputs[width], &holds));
	*result = query_project(arena, query_filter(arena, pairs, holds), outputs, width + 1);
	return 0;
}
