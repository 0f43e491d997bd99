/* Random expressions over random batches, against a model that takes one row at a time, uses only
 * row kernels, and never touches a branch that the row does not take. This holds each batch kernel
 * to its row kernel. Results must lie within expr_bounds(), and survive encoding. */
#include "dataplane/expr/node.h"
#include "tests/dataplane/expr/entries.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"
#include "weir/storage/base/random.h"

#define ROWS 37 /* some whole vector registers, and a tail */
#define COLUMNS 128

struct trial {
	uint64_t seed;
	struct arena arena;
	struct buffer scratch;
	struct expr_context context;
	size_t column_count;
	enum type types[COLUMNS];
	struct vector columns[COLUMNS];
	struct bounds bounds[COLUMNS];
};

static uint64_t below(struct trial *trial, uint64_t bound)
{
	return random_below(&trial->seed, bound);
}

static struct scalar sample(struct trial *trial, const struct shape *shape, size_t position)
{
	const char *text = entry_sample(shape, position, &trial->seed, &trial->arena);

	return (struct scalar){text ? sample_parse(shape->types[position], text, &trial->arena) : 0,
			       !text};
}

/* A column is either a mix of samples or, as real ones are, a cluster of values at even steps. */
static const struct expr *random_column(struct trial *trial, const struct shape *shape,
					size_t position)
{
	static const int64_t steps[] = {1, 1, 3, 1000, 60000000, 86400000000};
	enum type type = shape->types[position];
	struct vector_store *store = ARENA_NEW(&trial->arena, struct vector_store, 1);
	struct scalar centre = sample(trial, shape, position);
	bool is_cluster = below(trial, 4) && !datum_is_boxed(type, centre.value) &&
			  type != TYPE_TEXT && type != TYPE_VARCHAR;
	bool has_nulls = !is_cluster || !below(trial, 3);
	uint64_t step = (uint64_t)steps[below(trial, COUNT_OF(steps))];
	size_t index = trial->column_count++;

	trial->types[index] = type;
	trial->columns[index] =
		(struct vector){type, store->values, has_nulls ? store->nulls : NULL};
	trial->bounds[index] = BOUNDS_EMPTY;
	for (size_t row = 0; row < ROWS; row++) {
		datum near = (datum)((uint64_t)centre.value + (below(trial, 100) - 30) * step);
		struct scalar value = {datum_is_boxed(type, near) || !value_is_valid(type, near)
					       ? centre.value
					       : near};

		if (!is_cluster)
			value = sample(trial, shape, position);
		store->nulls[row] = value.is_null || (has_nulls && !below(trial, 8));
		store->values[row] = store->nulls[row] ? 0 : value.value;
		bounds_add_vector(&trial->bounds[index],
				  &(struct vector){type, &store->values[row], &store->nulls[row]},
				  1);
	}
	return expr_column(&trial->arena, type, (uint32_t)index);
}

static const struct expr *random_constant(struct trial *trial, const struct shape *shape,
					  size_t position)
{
	struct scalar value = sample(trial, shape, position);
	enum type type = shape->types[position];

	return value.is_null ? expr_null(&trial->arena, type)
			     : expr_constant(&trial->arena, type, value.value);
}

static const struct expr *random_tree(struct trial *trial, enum type type, int depth);

static const struct expr *random_call(struct trial *trial, const struct shape *shape, int depth)
{
	const struct expr *arguments[SIGNATURE_MAX];

	for (size_t i = 0; i < shape->count; i++) {
		if (depth && below(trial, 2))
			arguments[i] = random_tree(trial, shape->types[i], depth - 1);
		else
			arguments[i] = (below(trial, 2) ? random_column
							: random_constant)(trial, shape, i);
	}
	return entry_call(shape, arguments, &trial->arena);
}

static const struct expr *random_form(struct trial *trial, enum type type, int depth)
{
	enum expr_kind kind = type == TYPE_BOOL ? EXPR_CASE + (int)below(trial, 5)
			      : below(trial, 2) ? EXPR_CASE
						: EXPR_COALESCE;
	struct shape items = {.types = {below(trial, TYPE_COUNT)}};
	size_t count = kind == EXPR_IN ? 2 + (int)below(trial, 20)
				       : 3 + 2 * (kind == EXPR_CASE && below(trial, 2));
	const struct expr *arguments[22];

	for (size_t i = 0; i < count; i++) {
		if (kind == EXPR_IN)
			arguments[i] = (i ? random_constant : random_column)(trial, &items, 0);
		else
			arguments[i] = random_tree(
				trial,
				kind == EXPR_CASE && case_is_condition(i, count) ? TYPE_BOOL : type,
				depth - 1);
	}
	return node_make(&trial->arena, kind, type, 0, arguments, count);
}

static const struct expr *random_tree(struct trial *trial, enum type type, int depth)
{
	struct shape shape = {.types = {type}};

	if (!below(trial, 4))
		return (below(trial, 2) ? random_column : random_constant)(trial, &shape, 0);
	if (depth && below(trial, 2))
		return random_form(trial, type, depth);
	do
		shape = entry_shape((uint32_t)below(trial, entry_count()), &trial->seed);
	while (shape.result != type || !function_at(shape.index)->row);
	return random_call(trial, &shape, depth);
}

/* Returns false if the row raises an error. */
static bool model(struct trial *trial, const struct expr *expr, size_t row, struct scalar *result);

static bool model_call(struct trial *trial, const struct expr *expr, size_t row,
		       struct scalar *result)
{
	const struct function *function = function_at(expr->index);
	datum in[SIGNATURE_MAX];
	bool is_null[SIGNATURE_MAX];
	struct error err;
	struct call call = {expr,	   function->variant, &trial->context,
			    &trial->arena, &trial->scratch,   &err,
			    is_null};
	int rc = 0;

	for (size_t i = 0; i < expr->argument_count; i++) {
		if (!model(trial, expr->arguments[i], row, result))
			return false;
		in[i] = result->value;
		is_null[i] = result->is_null;
		rc |= is_null[i] && !function->takes_nulls;
	}
	trial->scratch.size = 0;
	result->value = 0;
	rc = rc ? RESULT_NULL : function->row(&call, in, &result->value);
	result->is_null = rc == RESULT_NULL;
	return rc >= 0;
}

/* IN is an OR of equalities. */
static bool model_logic(struct trial *trial, const struct expr *expr, size_t row,
			struct scalar *result)
{
	datum decisive = expr->kind != EXPR_AND;
	struct scalar operand = {0};
	bool saw_null = false;

	if (expr->kind == EXPR_IN && !model(trial, expr->arguments[0], row, &operand))
		return false;
	for (size_t i = expr->kind == EXPR_IN; i < expr->argument_count; i++) {
		if (!model(trial, expr->arguments[i], row, result))
			return false;
		if (expr->kind == EXPR_IN)
			*result = (struct scalar){!value_compare(expr->arguments[0]->type,
								 operand.value, result->value),
						  operand.is_null || result->is_null};
		if (!result->is_null && result->value == decisive)
			return true;
		saw_null |= result->is_null;
	}
	*result = (struct scalar){!saw_null && !decisive, saw_null};
	return true;
}

static bool model_choice(struct trial *trial, const struct expr *expr, size_t row,
			 struct scalar *result)
{
	size_t at = 0;

	for (; at + 1 < expr->argument_count; at += expr->kind == EXPR_CASE ? 2 : 1) {
		if (!model(trial, expr->arguments[at], row, result))
			return false;
		if (expr->kind == EXPR_COALESCE && !result->is_null)
			return true;
		if (expr->kind == EXPR_CASE && result->value)
			return model(trial, expr->arguments[at + 1], row, result);
	}
	return model(trial, expr->arguments[at], row, result);
}

static bool model(struct trial *trial, const struct expr *expr, size_t row, struct scalar *result)
{
	*result = (struct scalar){expr->value, expr->is_null};
	if (expr->kind == EXPR_COLUMN)
		*result = (struct scalar){trial->columns[expr->index].values[row],
					  vector_is_null(&trial->columns[expr->index], row)};
	if (expr->kind == EXPR_CALL)
		return model_call(trial, expr, row, result);
	if (expr->kind == EXPR_CASE || expr->kind == EXPR_COALESCE)
		return model_choice(trial, expr, row, result);
	return !expr->argument_count || model_logic(trial, expr, row, result);
}

static void require(bool holds, const char *what, const struct expr *expr)
{
	struct buffer text = {0};

	if (holds)
		return;
	expr_format(expr, NULL, &text);
	fail_msg("%s: %.*s", what, (int)text.size, (const char *)text.data);
}

static bool is_within(const struct bounds *bounds, enum type type, struct scalar value)
{
	if (value.is_null || datum_is_boxed(type, value.value))
		return value.is_null ? bounds->has_null : bounds->has_boxed;
	return value.value >= bounds->min && value.value <= bounds->max &&
	       ((uint64_t)value.value - (uint64_t)bounds->min) % bounds->step == 0;
}

static const struct expr *recode(struct trial *trial, const struct expr *expr)
{
	struct expr_inputs inputs = {trial->column_count, trial->types};
	const struct expr *decoded;
	struct buffer bytes = {0};
	struct error err;

	expr_encode(expr, &bytes);
	assert_ok(expr_decode((struct span){bytes.data, bytes.size}, &inputs, &trial->arena,
			      &decoded, &err),
		  &err);
	require(expr_equal(expr, decoded), "changed by encoding", expr);

	/* Damage must be refused, or leave something that is safe to run. */
	bytes.data[below(trial, bytes.size)] ^= 1 << below(trial, 8);
	if (expr_decode((struct span){bytes.data, bytes.size - below(trial, 2)}, &inputs,
			&trial->arena, &decoded, &err) < 0)
		decoded = expr;
	buffer_free(&bytes);
	return decoded;
}

/* Rows that raise an error are then guarded by a CASE, which must let the rest through. Returns
 * how many rows gave a value. */
static size_t check(struct trial *trial, const struct expr *expr)
{
	struct bounds bounds = expr_bounds(expr, trial->bounds, &trial->context);
	struct scalar expected[ROWS];
	datum succeeds[ROWS];
	size_t successes = 0;

	for (size_t row = 0; row < ROWS; row++) {
		succeeds[row] = model(trial, expr, row, &expected[row]);
		successes += (size_t)succeeds[row];
		if (!succeeds[row])
			expected[row] = (struct scalar){.is_null = true};
		require(!succeeds[row] || is_within(&bounds, expr->type, expected[row]),
			"out of bounds", expr);
	}
	trial->columns[trial->column_count] = (struct vector){TYPE_BOOL, succeeds};

	const struct expr *arms[] = {
		expr_column(&trial->arena, TYPE_BOOL, (uint32_t)trial->column_count), expr,
		expr_null(&trial->arena, expr->type)};
	const struct expr *guarded = node_make(&trial->arena, EXPR_CASE, expr->type, 0, arms, 3);

	for (int is_guarded = 0; is_guarded < 2; is_guarded++) {
		struct evaluator *evaluator =
			evaluator_create(NULL, is_guarded ? &guarded : &expr, 1, &trial->context);
		struct batch batch = {ROWS, trial->column_count + 1, trial->columns};
		struct error err;
		int rc = evaluator_run(evaluator, &batch, &batch, &err);

		require((rc == 0) == (is_guarded || successes == ROWS),
			rc ? err.message : "no error", expr);
		for (size_t row = 0; rc == 0 && row < ROWS; row++)
			require(vector_is_null(batch.columns, row) == expected[row].is_null &&
					value_identical(expr->type, batch.columns->values[row],
							expected[row].value),
				"wrong value", expr);
		evaluator_destroy(evaluator);
	}
	return successes;
}

static size_t check_and_reset(struct trial *trial, const struct expr *expr)
{
	const struct expr *damaged = recode(trial, expr);
	size_t successes = check(trial, expr);

	if (damaged != expr)
		check(trial, damaged);
	trial->column_count = 0;
	arena_reset(&trial->arena);
	return successes;
}

static const struct model_case {
	const char *name;
	const char *zone;
	int depth;
} cases[] = {
	{"each entry", "UTC", 0},
	{"each entry, in a zone with daylight saving", "America/St_Johns", 0},
	{"trees", "UTC", 2},
};

static void agrees_with_model(void **state)
{
	const struct model_case *test = *state;
	struct trial trial = {.seed = strlen(test->name)};
	size_t successes = 0;
	size_t trials = 0;
	struct error err;

	assert_ok(zone_find(test->zone, &trial.context.zone, &err), &err);
	for (uint32_t index = 0; index < entry_count(); index++) {
		const struct function *function = function_at(index);
		size_t count = sample_count(
			!test->depth && (function->batch || function->bounds) ? 30 : 5);

		for (size_t i = 0; function->row && i < count; i++, trials++) {
			struct shape shape = entry_shape(index, &trial.seed);

			successes += check_and_reset(
				&trial, test->depth ? random_tree(&trial, shape.result, test->depth)
						    : random_call(&trial, &shape, 0));
		}
	}
	arena_free(&trial.arena);
	buffer_free(&trial.scratch);
	assert_true(successes > trials * ROWS / 2);
}

int main(void)
{
	return run_cases(cases, agrees_with_model) != 0;
}
