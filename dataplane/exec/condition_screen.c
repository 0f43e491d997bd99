/* NOT is pushed down to the tests, so each is asked where it is true or where it is false. A test
 * of a bare column against constants becomes a set of values, which every index can answer. Any
 * other is left to the bounds of its expression. */
#include "dataplane/exec/condition_screen.h"

#include "dataplane/expr/function.h"
#include "dataplane/expr/node.h"
#include "weir/dataplane/expr/evaluator.h"

/* A larger expression would take longer to analyse than the block does to read. */
#define ANALYSED_NODES_MAX 256

enum outcome {
	LESS = 1,
	EQUAL = 2,
	GREATER = 4,
};

static const struct screen nothing = {SCREEN_ANY};

struct origin origin_of(const struct screen_maker *maker, const struct expr *expr)
{
	while (expr->kind == EXPR_CALL &&
	       (function_at(expr->index)->is_relabel || is_call_of(expr, "canonical form")))
		expr = expr->arguments[0];
	return expr->kind == EXPR_COLUMN ? maker->origins[expr->index] : (struct origin){0};
}

const struct screen *screen_of_values(struct arena *arena, uint32_t position,
				      struct rank_set values)
{
	struct screen screen = {SCREEN_VALUES,
				.columns = {1, arena_copy(arena, &position, sizeof(position))},
				values};

	return arena_copy(arena, &screen, sizeof(screen));
}

static const struct screen *screen_of_range(struct arena *arena, uint32_t position,
					    struct rank_range range)
{
	return screen_of_values(arena, position,
				rank_set_of_ranges(arena_copy(arena, &range, sizeof(range)), 1));
}

static bool is_one_range(const struct screen *screen)
{
	return screen->kind == SCREEN_VALUES && screen->values.range_count == 1 &&
	       !screen->values.hashes;
}

/* The two ends of a BETWEEN must hold of one value, which an inverted index can tell. Returns NULL
 * unless both screens are a range of the same column. */
static const struct screen *overlap_of(struct arena *arena, const struct screen *left,
				       const struct screen *right)
{
	if (!is_one_range(left) || !is_one_range(right) ||
	    *left->columns.positions != *right->columns.positions)
		return NULL;
	return screen_of_range(
		arena, *left->columns.positions,
		(struct rank_range){MAX(left->values.ranges->low, right->values.ranges->low),
				    MIN(left->values.ranges->high, right->values.ranges->high)});
}

const struct screen *screen_of_parts(struct arena *arena, enum screen_kind kind,
				     const struct screen **parts, size_t count)
{
	struct screen screen = {kind, 0, parts};

	for (size_t i = 0; i < count; i++) {
		const struct screen *overlap = NULL;

		if (!parts[i] && kind == SCREEN_ANY)
			return NULL;
		if (parts[i] && kind == SCREEN_ALL && screen.part_count)
			overlap = overlap_of(arena, parts[screen.part_count - 1], parts[i]);
		if (overlap)
			parts[screen.part_count - 1] = overlap;
		else if (parts[i])
			parts[screen.part_count++] = parts[i];
	}
	if (screen.part_count == 1)
		return parts[0];
	return screen.part_count ? arena_copy(arena, &screen, sizeof(screen)) : NULL;
}

static bool reads_columns(const struct expr *expr)
{
	for (size_t i = 0; i < expr->argument_count; i++)
		if (reads_columns(expr->arguments[i]))
			return true;
	return expr->kind == EXPR_COLUMN;
}

/* The constant that an expression comes to, or NULL if it reads a column or fails. */
static const struct expr *constant_of(const struct screen_maker *maker, const struct expr *expr)
{
	struct scalar result;
	struct error unused;

	if (expr->kind == EXPR_CONSTANT)
		return expr;
	if (reads_columns(expr) ||
	    expr_evaluate(expr, maker->context, maker->arena, &result, &unused) < 0)
		return NULL;
	return result.is_null ? expr_null(maker->arena, expr->type)
			      : expr_constant(maker->arena, expr->type, result.value);
}

/* A test whose columns are numbered as the screen lists them. */
struct analysed {
	struct screen screen;
	const struct screen_maker *maker; /* while it is being made */
	bool is_known;
	uint32_t *positions;
	const struct expr *test;
	const struct expr_context *context;
	bool truth;
};

static bool may_have_truth(const struct screen *screen, const struct bounds *columns)
{
	const struct analysed *analysed = CONTAINER_OF(screen, struct analysed, screen);
	struct bounds bounds = expr_bounds(analysed->test, columns, analysed->context);

	return bounds.min <= analysed->truth && analysed->truth <= bounds.max;
}

static const struct expr *renumber(void *context, const struct expr *expr)
{
	struct analysed *analysed = context;
	const struct screen_maker *maker = analysed->maker;

	if (expr->kind != EXPR_COLUMN)
		return constant_of(maker, expr);
	analysed->is_known &= maker->origins[expr->index].is_stored;
	analysed->positions[analysed->screen.columns.count] = maker->origins[expr->index].position;
	return expr_column(maker->arena, expr->type, (uint32_t)analysed->screen.columns.count++);
}

static const struct screen *by_bounds(const struct screen_maker *maker, const struct expr *test,
				      bool truth)
{
	if (test->nodes > ANALYSED_NODES_MAX)
		return NULL;

	struct analysed *analysed = ARENA_NEW(maker->arena, struct analysed, 1);
	uint32_t *positions = ARENA_NEW(maker->arena, uint32_t, test->nodes);

	*analysed = (struct analysed){
		.screen = {SCREEN_BOUNDS, .columns.positions = positions, .admits = may_have_truth},
		.maker = maker,
		.is_known = true,
		.positions = positions,
		.context = maker->context,
		.truth = truth,
	};
	analysed->test = expr_rewrite(maker->arena, test, renumber, analysed);
	return analysed->is_known ? &analysed->screen : NULL;
}

/* A call of a bare column and a constant, in either order. */
struct pairing {
	struct arena *arena;
	const char *name;
	uint32_t position;
	bool is_reversed; /* the constant comes first */
	const struct expr *constant;
};

static bool find_pairing(const struct screen_maker *maker, const struct expr *test,
			 struct pairing *pairing)
{
	if (test->kind != EXPR_CALL || test->argument_count != 2)
		return false;

	bool is_reversed = !origin_of(maker, test->arguments[0]).is_stored;
	struct origin origin = origin_of(maker, test->arguments[is_reversed]);

	if (!origin.is_stored)
		return false;
	*pairing = (struct pairing){maker->arena, expr_call_name(test), origin.position,
				    is_reversed, constant_of(maker, test->arguments[!is_reversed])};
	return pairing->constant && !pairing->constant->is_null;
}

static const struct screen *in_range(const struct pairing *pairing, struct rank_range range)
{
	return screen_of_range(pairing->arena, pairing->position, range);
}

/* How the column must compare with the constant, or 0 if the test is no comparison. */
static int outcomes_of(const struct pairing *pairing, bool truth)
{
	static const char *const names[] = {
		[LESS] = "<",	 [EQUAL] = "=",		  [LESS | EQUAL] = "<=",
		[GREATER] = ">", [LESS | GREATER] = "<>", [EQUAL | GREATER] = ">="};
	int outcomes = COUNT_OF(names) - 1;

	if (strcmp(pairing->name, truth ? "is not distinct from" : "is distinct from") == 0)
		return EQUAL;
	while (outcomes && strcmp(pairing->name, names[outcomes]) != 0)
		outcomes--;
	if (outcomes && !truth)
		outcomes ^= LESS | EQUAL | GREATER;
	if (pairing->is_reversed)
		outcomes = (outcomes & EQUAL) | (outcomes & LESS ? GREATER : 0) |
			   (outcomes & GREATER ? LESS : 0);
	return outcomes;
}

static const struct screen *of_comparison(const struct pairing *pairing, int outcomes)
{
	struct vector value = {pairing->constant->type, &pairing->constant->value};
	value_rank rank = rank_of(value.type, *value.values);
	bool is_excluded = !(outcomes & EQUAL) && rank_is_exact(value.type, *value.values);

	if (outcomes == EQUAL)
		return screen_of_values(pairing->arena, pairing->position,
					rank_set_of_values(&value, 1, pairing->arena));
	if (outcomes == (LESS | GREATER))
		return is_excluded ? screen_of_values(pairing->arena, pairing->position,
						      rank_set_without(&value, 1, pairing->arena))
				   : NULL;
	if (outcomes & GREATER)
		return in_range(pairing, (struct rank_range){rank + is_excluded, RANK_MAX});
	return is_excluded && !rank ? &nothing
				    : in_range(pairing, (struct rank_range){0, rank - is_excluded});
}

/* The pattern's bytes before the first that is special. */
static struct span prefix_of(const datum *pattern)
{
	struct span text = datum_to_text(pattern);
	size_t size = 0;

	while (size < text.size && !strchr("%_\\", ((const char *)text.data)[size]))
		size++;
	return (struct span){text.data, size};
}

static const struct screen *of_pairing(const struct pairing *pairing, bool truth)
{
	const datum *constant = &pairing->constant->value;
	const char *name = pairing->name;
	int outcomes = outcomes_of(pairing, truth);

	if (outcomes)
		return of_comparison(pairing, outcomes);
	if (!pairing->is_reversed && strcmp(name, truth ? "~~" : "!~~") == 0)
		return in_range(pairing, ranks_of_prefix(prefix_of(constant)));
	if (truth &&
	    (pairing->constant->type == TYPE_INET || pairing->constant->type == TYPE_CIDR) &&
	    strncmp(name, pairing->is_reversed ? ">>" : "<<", 2) == 0)
		return in_range(pairing, ranks_within(*constant));
	return NULL;
}

static const struct screen *of_list(const struct screen_maker *maker, const struct expr *test,
				    bool truth)
{
	struct origin origin = origin_of(maker, test->arguments[0]);
	size_t count = test->argument_count - 1;

	if (!origin.is_stored)
		return NULL;

	datum *values = ARENA_NEW(maker->arena, datum, count);
	uint8_t *nulls = ARENA_NEW(maker->arena, uint8_t, count);
	struct vector items = {test->arguments[0]->type, values, nulls};

	for (size_t i = 0; i < count; i++) {
		values[i] = test->arguments[i + 1]->value;
		nulls[i] = test->arguments[i + 1]->is_null;
	}
	return screen_of_values(
		maker->arena, origin.position,
		(truth ? rank_set_of_values : rank_set_without)(&items, count, maker->arena));
}

static const struct screen *of_test(const struct screen_maker *maker, const struct expr *test,
				    bool truth)
{
	const struct screen *screen = NULL;
	struct pairing pairing;

	if (test->kind == EXPR_COLUMN && truth)
		screen = maker->origins[test->index].if_true;
	else if (test->kind == EXPR_IN)
		screen = of_list(maker, test, truth);
	else if (find_pairing(maker, test, &pairing))
		screen = of_pairing(&pairing, truth);
	return screen ?: by_bounds(maker, test, truth);
}

static const struct screen *of_truth(const struct screen_maker *maker, const struct expr *expr,
				     bool truth)
{
	if (is_call_of(expr, "not"))
		return of_truth(maker, expr->arguments[0], !truth);
	if (expr->kind != EXPR_AND && expr->kind != EXPR_OR)
		return of_test(maker, expr, truth);

	const struct screen **parts =
		ARENA_NEW(maker->arena, const struct screen *, expr->argument_count);

	/* Knowing less is always safe, so a vast condition takes only the room that there is. */
	for (size_t i = 0; i < expr->argument_count; i++)
		if (maker->arena->held < budget_room(maker->arena->budget) / 4)
			parts[i] = of_truth(maker, expr->arguments[i], truth);
	return screen_of_parts(maker->arena,
			       (expr->kind == EXPR_AND) == truth ? SCREEN_ALL : SCREEN_ANY, parts,
			       expr->argument_count);
}

const struct screen *screen_of_condition(const struct screen_maker *maker,
					 const struct expr *condition)
{
	return of_truth(maker, condition, true);
}
