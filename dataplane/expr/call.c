/* Runs one entry of the function table over a batch: by its batch kernel where that will serve,
 * and otherwise by its row kernel. */
#include "dataplane/expr/call.h"

/* Marks the rows that have a NULL argument. Returns false if there can be none. */
WEIR_VECTORISED
static bool gather_nulls(const struct call *call, uint8_t *restrict nulls)
{
	size_t rows = call->rows;
	bool any = false;

	memset(nulls, 0, rows);
	for (size_t i = 0; i < call->expr->argument_count; i++) {
		const uint8_t *more = call->operands[i].nulls;

		any |= more != NULL;
		for (size_t row = 0; more && row < rows; row++)
			nulls[row] |= more[row];
	}
	return any;
}

/* Lists the rows in which an operand that is not constant is boxed. */
WEIR_VECTORISED
static size_t select_boxed(const struct call *call, uint16_t *selection)
{
	const datum *signs = NULL;
	datum *joined = call->spare->values;

	for (size_t i = 0; i < call->expr->argument_count; i++) {
		const struct operand *operand = &call->operands[i];

		if (operand->is_constant || !type_is_boxable(call_argument_type(call, i)))
			continue;
		for (size_t row = 0, rows = call->rows; signs && row < rows; row++)
			joined[row] = signs[row] | operand->values[row];
		signs = signs ? joined : operand->values;
	}
	return signs ? boxed_select(signs, call->rows, selection) : 0;
}

/* Runs the row kernel on the rows that are listed, or on the first `count`. Returns RESULT_NULL if
 * that made any of them NULL. */
WEIR_INLINE int run_rows_of(size_t argument_count, struct call *call, const uint16_t *selection,
			    size_t count, const datum *wanted, struct vector_store *store)
{
	const struct function *function = function_at(call->expr->index);
	const struct operand *operands = call->operands;
	struct job *job = call->context->job;
	size_t held = call->arena->held;
	datum in[CALL_ARGUMENTS_MAX];
	int outcome = 0;

	for (size_t at = 0; at < count; at++) {
		size_t row = selection ? selection[at] : at;

		store->values[row] = 0;
		if (store->nulls[row] || (wanted && !wanted[row]))
			continue;
		for (size_t i = 0; i < argument_count; i++)
			in[i] = operands[i].values[operands[i].is_constant ? 0 : row];
		for (size_t i = 0; function->takes_nulls && i < argument_count; i++)
			call->is_null[i] = operands[i].nulls && operands[i].nulls[row];
		call->scratch->size = 0;

		int rc = function->row(call, in, &store->values[row]);

		if (rc < 0)
			return rc;
		store->nulls[row] = (uint8_t)rc;
		outcome |= rc;
		if (call->arena->held != held)
			TRY(budget_check(call->arena->budget, call->err));
		held = call->arena->held;
		/* One row can take tens of milliseconds, so a batch is too long to wait. */
		if (job && job->rc)
			return job_check(job, call->err);
	}
	return outcome;
}

/* The usual numbers of arguments get loops of their own. */
static int run_rows(struct call *call, const uint16_t *selection, size_t count, const datum *wanted,
		    struct vector_store *store)
{
	if (call->expr->argument_count == 1)
		return run_rows_of(1, call, selection, count, wanted, store);
	if (call->expr->argument_count == 2)
		return run_rows_of(2, call, selection, count, wanted, store);
	return run_rows_of(call->expr->argument_count, call, selection, count, wanted, store);
}

int call_run(struct call *call, const datum *wanted, struct vector_store *store,
	     struct operand *result)
{
	const struct function *function = function_at(call->expr->index);
	uint16_t selection[BATCH_ROWS];
	bool has_nulls = false;
	int rc = 0;

	if (function->takes_nulls)
		memset(store->nulls, 0, call->rows);
	else
		has_nulls = gather_nulls(call, store->nulls);
	if (function->batch && function->batch(call, store->values)) {
		if (has_nulls)
			values_clear_nulls(store->values, store->nulls, call->rows);
		if (!function->covers_boxed || !function->covers_boxed(call))
			rc = run_rows(call, selection, select_boxed(call, selection), wanted,
				      store);
	} else {
		rc = run_rows(call, NULL, call->rows, wanted, store);
	}
	*result = (struct operand){store->values, has_nulls || rc ? store->nulls : NULL};
	return MIN(rc, 0);
}
