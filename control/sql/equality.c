/* Compares the parts of bound queries, so that what is written twice is known to be one thing. */
#include "control/sql/query.h"

#define COMPARED_NODES_MAX 256

static bool exprs_equal(const struct expr *const *left, const struct expr *const *right,
			size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (left[i] != right[i] &&
		    (!left[i] || !right[i] || !expr_equal(left[i], right[i])))
			return false;
	return true;
}

bool aggregates_equal(const struct query_aggregate *left, const struct query_aggregate *right)
{
	return left->kind == right->kind && left->distinct == right->distinct &&
	       left->argument_count == right->argument_count &&
	       exprs_equal(left->arguments, right->arguments, left->argument_count);
}

static bool orderings_equal(const struct ordering *left, const struct ordering *right)
{
	if (left->key_count != right->key_count || left->offset != right->offset ||
	    left->has_limit != right->has_limit || left->limit != right->limit)
		return false;
	for (size_t i = 0; i < left->key_count; i++)
		if (left->keys[i].descending != right->keys[i].descending ||
		    left->keys[i].nulls_first != right->keys[i].nulls_first ||
		    !expr_equal(left->keys[i].expr, right->keys[i].expr))
			return false;
	return true;
}

static bool shapes_equal(const struct query *left, const struct query *right)
{
	return left->kind == right->kind && left->width == right->width &&
	       left->input_count == right->input_count && left->table == right->table &&
	       left->row_count == right->row_count && left->expr_count == right->expr_count &&
	       left->aggregate_count == right->aggregate_count &&
	       left->hop.size_us == right->hop.size_us &&
	       left->hop.slide_us == right->hop.slide_us &&
	       left->keeps_unmatched[0] == right->keeps_unmatched[0] &&
	       left->keeps_unmatched[1] == right->keeps_unmatched[1] &&
	       memcmp(left->types, right->types, left->width * sizeof(*left->types)) == 0;
}

bool query_equal(const struct query *left, const struct query *right)
{
	if (left == right)
		return true;
	if (left->nodes > COMPARED_NODES_MAX || !shapes_equal(left, right) ||
	    !exprs_equal(&left->condition, &right->condition, 1) ||
	    !exprs_equal(left->exprs, right->exprs, left->expr_count) ||
	    !orderings_equal(&left->ordering, &right->ordering))
		return false;
	for (size_t i = 0; i < left->row_count * left->width; i++)
		if (left->cells[i].is_null != right->cells[i].is_null ||
		    !value_identical(left->types[i % left->width], left->cells[i].value,
				     right->cells[i].value))
			return false;
	for (size_t i = 0; i < left->aggregate_count; i++)
		if (!aggregates_equal(&left->aggregates[i], &right->aggregates[i]))
			return false;
	for (size_t i = 0; i < left->input_count; i++)
		if (!query_equal(left->inputs[i], right->inputs[i]))
			return false;
	return true;
}
