/* Walks each expression's tree once for each batch.
 *
 * The lazy forms evaluate their arguments over the whole batch too, but pass down a vector of the
 * rows that still want an answer; only those may raise errors. Intermediate vectors come from a
 * stack, so memory follows a tree's depth and not its size. */
#include "weir/dataplane/expr/evaluator.h"

#include <glib.h>

#include "dataplane/expr/call.h"
#include "dataplane/expr/fuse.h"
#include "dataplane/expr/membership.h"
#include "dataplane/expr/node.h"
#include "weir/storage/types/uniform.h"

struct evaluator {
	const struct expr **exprs;
	size_t count;
	struct expr_context context;
	struct vector *outputs;
	struct arena lasting;
	GHashTable *sets; /* from each IN to its struct membership */
	GPtrArray *stores;

	/* For the batch in hand. */
	struct batch input;
	size_t stores_used;
	struct arena arena;
	struct buffer scratch;
	struct error *err;
};

static int evaluate(struct evaluator *evaluator, const struct expr *expr, const datum *wanted,
		    struct operand *result);

static struct vector_store *take_store(struct evaluator *evaluator)
{
	if (evaluator->stores_used == evaluator->stores->len)
		g_ptr_array_add(evaluator->stores,
				memory_alloc(evaluator->arena.budget, sizeof(struct vector_store)));
	return evaluator->stores->pdata[evaluator->stores_used++];
}

/* The same, but the result has a value for each row. */
static int evaluate_vector(struct evaluator *evaluator, const struct expr *expr,
			   const datum *wanted, struct operand *result)
{
	TRY(evaluate(evaluator, expr, wanted, result));
	if (result->is_constant)
		result->values = vector_repeat(expr->type, *result->values, false,
					       evaluator->input.rows, take_store(evaluator))
					 .values;
	result->is_constant = false;
	return 0;
}

static int evaluate_call(struct evaluator *evaluator, const struct expr *expr, const datum *wanted,
			 struct vector_store *store, struct operand *result)
{
	struct operand *operands =
		ARENA_NEW(&evaluator->arena, struct operand, expr->argument_count);

	for (size_t i = 0; i < expr->argument_count; i++)
		TRY(evaluate(evaluator, expr->arguments[i], wanted, &operands[i]));

	struct call call = {
		.expr = expr,
		.variant = function_at(expr->index)->variant,
		.context = &evaluator->context,
		.arena = &evaluator->arena,
		.scratch = &evaluator->scratch,
		.err = evaluator->err,
		.is_null = ARENA_NEW(&evaluator->arena, bool, expr->argument_count),
		.rows = evaluator->input.rows,
		.operands = operands,
		.spare = take_store(evaluator),
	};

	return call_run(&call, wanted, store, result);
}

/* Closes the rows where `operand` is `decisive`, and notes its NULLs. */
WEIR_VECTORISED
static void close_decided(struct operand operand, datum decisive, const datum *was_open,
			  size_t rows, datum *open, uint8_t *restrict saw_null)
{
	if (!operand.nulls) {
#pragma GCC ivdep
		for (size_t row = 0; row < rows; row++)
			open[row] = was_open[row] & (operand.values[row] ^ decisive);
		return;
	}
#pragma GCC ivdep
	for (size_t row = 0; row < rows; row++) {
		open[row] = was_open[row] & ((operand.values[row] ^ decisive) | operand.nulls[row]);
		saw_null[row] |= operand.nulls[row];
	}
}

/* Turns the rows that are still open into the result of AND or OR. */
WEIR_VECTORISED
static void settle_open(datum decisive, bool has_nulls, size_t rows, struct vector_store *store)
{
	for (size_t row = 0; has_nulls && row < rows; row++) {
		store->nulls[row] &= (uint8_t)store->values[row];
		store->values[row] ^= store->nulls[row] & ~decisive;
	}
	for (size_t row = 0; decisive && row < rows; row++)
		store->values[row] ^= 1;
}

typedef int vector_evaluation(struct evaluator *evaluator, const struct expr *expr,
			      const datum *wanted, struct operand *result);

static int evaluate_in_turn(struct evaluator *evaluator, const struct expr *expr,
			    const datum *wanted, vector_evaluation *evaluate_argument,
			    struct vector_store *store, struct operand *result)
{
	size_t rows = evaluator->input.rows;
	size_t mark = evaluator->stores_used;
	datum decisive = expr->kind == EXPR_OR;
	bool has_nulls = false;

	memset(store->nulls, 0, rows);
	for (size_t i = 0; i < expr->argument_count; i++) {
		struct operand operand;

		TRY(evaluate_argument(evaluator, expr->arguments[i], wanted, &operand));
		/* The rows that AND's first argument leaves open are just its true ones. */
		if (!wanted && !decisive && !operand.nulls) {
			wanted = operand.values;
			mark = evaluator->stores_used;
			continue;
		}
		close_decided(operand, decisive, wanted ?: all_true, rows, store->values,
			      store->nulls);
		wanted = store->values;
		has_nulls |= operand.nulls != NULL;
		evaluator->stores_used = mark;
	}
	settle_open(decisive, has_nulls, rows, store);
	*result = (struct operand){store->values, has_nulls ? store->nulls : NULL};
	return 0;
}

static int evaluate_connective(struct evaluator *evaluator, const struct expr *expr,
			       const datum *wanted, struct vector_store *store,
			       struct operand *result)
{
	return evaluate_in_turn(evaluator, expr, wanted, evaluate_vector, store, result);
}

/* For a condition: gives false in place of NULL, which makes AND and OR much cheaper. */
static int evaluate_truth(struct evaluator *evaluator, const struct expr *expr, const datum *wanted,
			  struct operand *result)
{
	if (expr->kind == EXPR_AND || expr->kind == EXPR_OR) {
		struct vector_store *store = take_store(evaluator);
		size_t mark = evaluator->stores_used;

		TRY(evaluate_in_turn(evaluator, expr, wanted, evaluate_truth, store, result));
		evaluator->stores_used = mark;
		return 0;
	}
	TRY(evaluate_vector(evaluator, expr, wanted, result));
	result->nulls = NULL;
	return 0;
}

/* Moves the open rows where `condition` holds into `taken`. */
WEIR_VECTORISED
static void take_rows(const datum *condition, size_t rows, datum *restrict open,
		      datum *restrict taken)
{
	for (size_t row = 0; row < rows; row++) {
		taken[row] = open[row] & condition[row];
		open[row] ^= taken[row];
	}
}

/* Copies the taken rows into a store in which they are still clear. */
WEIR_VECTORISED
static void merge_rows(struct operand from, const datum *taken, size_t rows,
		       struct vector_store *restrict store)
{
	for (size_t row = 0; row < rows; row++)
		store->values[row] |= from.values[row] & -taken[row];
	for (size_t row = 0; from.nulls && row < rows; row++)
		store->nulls[row] |= from.nulls[row] & (uint8_t)taken[row];
}

/* Clears `store`, and gives the rows that a CASE or COALESCE has yet to fill. */
static datum *start_choice(struct evaluator *evaluator, const datum *wanted,
			   struct vector_store *store)
{
	size_t rows = evaluator->input.rows;

	memset(store->values, 0, rows * sizeof(datum));
	memset(store->nulls, 0, rows);
	return memcpy(take_store(evaluator)->values, wanted ?: all_true, rows * sizeof(datum));
}

static int evaluate_case(struct evaluator *evaluator, const struct expr *expr, const datum *wanted,
			 struct vector_store *store, struct operand *result)
{
	size_t rows = evaluator->input.rows;
	datum *open = start_choice(evaluator, wanted, store);
	datum *taken = take_store(evaluator)->values;
	size_t mark = evaluator->stores_used;

	*result = (struct operand){store->values};
	for (size_t i = 0; i < expr->argument_count; i++) {
		const datum *asked = i % 2 ? taken : open;
		struct operand operand;

		if (case_is_condition(i, expr->argument_count)) {
			TRY(evaluate_truth(evaluator, expr->arguments[i], asked, &operand));
			take_rows(operand.values, rows, open, taken);
		} else {
			TRY(evaluate_vector(evaluator, expr->arguments[i], asked, &operand));
			merge_rows(operand, asked, rows, store);
			result->nulls = operand.nulls ? store->nulls : result->nulls;
		}
		evaluator->stores_used = mark;
	}
	return 0;
}

WEIR_VECTORISED
static void keep_null_rows(const uint8_t *nulls, size_t rows, datum *restrict open)
{
	for (size_t row = 0; row < rows; row++)
		open[row] &= nulls[row];
}

static int evaluate_coalesce(struct evaluator *evaluator, const struct expr *expr,
			     const datum *wanted, struct vector_store *store,
			     struct operand *result)
{
	size_t rows = evaluator->input.rows;
	datum *open = start_choice(evaluator, wanted, store);
	size_t mark = evaluator->stores_used;
	struct operand operand = {.nulls = all_nulls};

	for (size_t i = 0; i < expr->argument_count && operand.nulls; i++) {
		bool is_last = i + 1 == expr->argument_count;

		TRY(evaluate_vector(evaluator, expr->arguments[i], open, &operand));
		/* A NULL row holds 0, so it stays clear for the next argument. */
		merge_rows((struct operand){operand.values, is_last ? operand.nulls : NULL}, open,
			   rows, store);
		keep_null_rows(operand.nulls ?: no_nulls, rows, open);
		evaluator->stores_used = mark;
	}
	*result = (struct operand){store->values, operand.nulls ? store->nulls : NULL};
	return 0;
}

WEIR_VECTORISED
static void mark_unknown(const uint8_t *nulls, bool list_has_null, size_t rows,
			 struct vector_store *restrict store)
{
	for (size_t row = 0; row < rows; row++) {
		store->values[row] &= nulls[row] ^ 1;
		store->nulls[row] = nulls[row] | (list_has_null & ~(uint8_t)store->values[row]);
	}
}

static int evaluate_membership(struct evaluator *evaluator, const struct expr *expr,
			       const datum *wanted, struct vector_store *store,
			       struct operand *result)
{
	struct membership *set = g_hash_table_lookup(evaluator->sets, expr);
	size_t rows = evaluator->input.rows;
	struct operand operand;

	if (!set) {
		set = membership_create(expr, &evaluator->lasting);
		g_hash_table_insert(evaluator->sets, (void *)expr, set);
	}
	TRY(evaluate_vector(evaluator, expr->arguments[0], wanted, &operand));
	membership_test(set, operand.values, rows, &evaluator->arena, store->values);
	*result = (struct operand){store->values,
				   operand.nulls || set->has_null ? store->nulls : NULL};
	if (result->nulls)
		mark_unknown(operand.nulls ?: no_nulls, set->has_null, rows, store);
	return 0;
}

/* Leaves at most one more store in use, which holds the result. */
static int evaluate(struct evaluator *evaluator, const struct expr *expr, const datum *wanted,
		    struct operand *result)
{
	static int (*const forms[])(struct evaluator *, const struct expr *, const datum *,
				    struct vector_store *, struct operand *) = {
		[EXPR_CALL] = evaluate_call,	     [EXPR_CASE] = evaluate_case,
		[EXPR_AND] = evaluate_connective,    [EXPR_OR] = evaluate_connective,
		[EXPR_COALESCE] = evaluate_coalesce, [EXPR_IN] = evaluate_membership,
	};

	while (expr->kind == EXPR_CALL && function_at(expr->index)->is_relabel)
		expr = expr->arguments[0];
	if (expr->kind == EXPR_COLUMN) {
		const struct vector *column = &evaluator->input.columns[expr->index];

		*result = (struct operand){column->values, column->nulls};
	} else if (expr->kind == EXPR_CONSTANT) {
		*result = (struct operand){&expr->value, expr->is_null ? all_nulls : NULL, true};
	} else if (expr->kind == EXPR_PARAMETER) {
		const struct scalar *parameter = &evaluator->context.parameters[expr->index];

		*result = (struct operand){&parameter->value, parameter->is_null ? all_nulls : NULL,
					   true};
	} else {
		struct vector_store *store = take_store(evaluator);
		size_t mark = evaluator->stores_used;

		TRY(budget_check(evaluator->arena.budget, evaluator->err));
		TRY(forms[expr->kind](evaluator, expr, wanted, store, result));
		evaluator->stores_used = mark;
	}
	return 0;
}

struct evaluator *evaluator_create(struct budget *budget, const struct expr *const *exprs,
				   size_t count, const struct expr_context *context)
{
	struct evaluator *evaluator = memory_alloc(budget, sizeof(*evaluator));

	*evaluator = (struct evaluator){
		.count = count,
		.context = *context,
		.lasting = {.budget = budget},
		.sets = g_hash_table_new(NULL, NULL),
		.stores = g_ptr_array_new(),
		.arena = {.budget = budget},
		.scratch = {.budget = budget},
	};
	evaluator->outputs = ARENA_NEW(&evaluator->lasting, struct vector, count);
	evaluator->exprs = ARENA_NEW(&evaluator->lasting, const struct expr *, count);
	for (size_t i = 0; i < count; i++) {
		evaluator->exprs[i] = fuse_calls(&evaluator->lasting, exprs[i]);
		if (exprs[i]->kind == EXPR_CONSTANT)
			evaluator->outputs[i] = vector_repeat(
				exprs[i]->type, exprs[i]->value, exprs[i]->is_null, BATCH_ROWS,
				arena_alloc(&evaluator->lasting, sizeof(struct vector_store)));
	}
	return evaluator;
}

void evaluator_destroy(struct evaluator *evaluator)
{
	if (!evaluator)
		return;

	struct budget *budget = evaluator->arena.budget;

	for (size_t i = 0; i < evaluator->stores->len; i++)
		memory_free(budget, evaluator->stores->pdata[i]);
	g_ptr_array_unref(evaluator->stores);
	g_hash_table_unref(evaluator->sets);
	arena_free(&evaluator->lasting);
	arena_free(&evaluator->arena);
	buffer_free(&evaluator->scratch);
	memory_free(budget, evaluator);
}

static void begin_batch(struct evaluator *evaluator, const struct batch *input, struct error *err)
{
	evaluator->input = *input;
	evaluator->stores_used = 0;
	evaluator->err = err;
	arena_reset(&evaluator->arena);
}

int evaluator_select(struct evaluator *evaluator, const struct batch *input, uint16_t *selection,
		     struct error *err)
{
	struct operand truth;

	begin_batch(evaluator, input, err);
	TRY(evaluate_truth(evaluator, evaluator->exprs[0], NULL, &truth));
	return (int)vector_select(&(struct vector){TYPE_BOOL, truth.values}, input->rows,
				  selection);
}

int evaluator_run(struct evaluator *evaluator, const struct batch *input, struct batch *output,
		  struct error *err)
{
	begin_batch(evaluator, input, err);
	for (size_t i = 0; i < evaluator->count; i++) {
		const struct expr *expr = evaluator->exprs[i];
		struct operand result;

		if (expr->kind == EXPR_CONSTANT)
			continue;
		TRY(evaluate_vector(evaluator, expr, NULL, &result));
		evaluator->outputs[i] = (struct vector){expr->type, result.values, result.nulls};
	}
	*output = (struct batch){input->rows, evaluator->count, evaluator->outputs};
	return 0;
}

int expr_evaluate(const struct expr *expr, const struct expr_context *context, struct arena *arena,
		  struct scalar *result, struct error *err)
{
	*result = (struct scalar){expr->value, expr->is_null};
	if (expr->kind == EXPR_CONSTANT) {
		result->value = datum_keep(arena, expr->type, expr->value);
		return 0;
	}

	struct evaluator *evaluator = evaluator_create(arena->budget, &expr, 1, context);
	const struct vector *output = evaluator->outputs;
	struct batch batch = {.rows = 1};
	int rc = evaluator_run(evaluator, &batch, &batch, err);

	if (rc == 0)
		*result = (struct scalar){datum_keep(arena, expr->type, output->values[0]),
					  vector_is_null(output, 0)};
	evaluator_destroy(evaluator);
	return rc;
}
