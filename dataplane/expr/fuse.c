/* Replaces common chains of calls by single entries. */
#include "dataplane/expr/fuse.h"

#include "dataplane/expr/function.h"
#include "dataplane/expr/node.h"

/* Dashboards bucket time as floor(extract(epoch from ts) / 300). That has an entry of its own,
 * which needs no fractions and whose bounds are known. */
static const struct expr *fuse_epoch_bucket(void *arena, const struct expr *node)
{
	if (!is_call_of(node, "floor") || !is_call_of(node->arguments[0], "/") ||
	    !is_call_of(node->arguments[0]->arguments[0], "extract"))
		return NULL;

	const struct expr *const *extracted = node->arguments[0]->arguments[0]->arguments;
	const struct expr *arguments[] = {extracted[1], node->arguments[0]->arguments[1]};

	if (!is_value(extracted[0]) || extracted[0]->value != datum_from_text(arena, "epoch", 5))
		return NULL;
	return node_call(arena, "epoch bucket", node->type, arguments, 2);
}

/* An average or a rate is often only compared with a constant, which seldom takes its digits. */
static const struct expr *fuse_quotient_test(void *arena, const struct expr *node)
{
	static const char *const comparisons[] = {"<", "<=", ">", ">="};
	bool compares = false;

	for (size_t i = 0; i < COUNT_OF(comparisons); i++)
		compares |= is_call_of(node, comparisons[i]);
	if (!compares || node->arguments[0]->type != TYPE_NUMERIC ||
	    !is_call_of(node->arguments[0], "/") || !is_value(node->arguments[1]))
		return NULL;

	const struct expr *const *divided = node->arguments[0]->arguments;
	const struct expr *arguments[] = {fuse_calls(arena, divided[0]),
					  fuse_calls(arena, divided[1]), node->arguments[1]};
	const struct expr *sides[] = {node_call(arena, "quotient order", TYPE_INT4, arguments, 3),
				      expr_constant(arena, TYPE_INT4, 0)};

	return node_call(arena, expr_call_name(node), TYPE_BOOL, sides, 2);
}

/* `address <<= ANY (networks)` is an OR, whose tests would each pass over the batch. */
static const struct expr *fuse_network_list(void *arena, const struct expr *node)
{
	const struct expr *arguments[CALL_ARGUMENTS_MAX];

	if (node->kind != EXPR_OR || node->argument_count >= CALL_ARGUMENTS_MAX)
		return NULL;
	for (size_t i = 0; i < node->argument_count; i++) {
		const struct expr *test = node->arguments[i];

		if (!is_call_of(test, "<<=") || !is_value(test->arguments[1]) ||
		    !expr_equal(test->arguments[0], node->arguments[0]->arguments[0]))
			return NULL;
		arguments[0] = test->arguments[0];
		arguments[i + 1] = test->arguments[1];
	}
	return node_call(arena, "within any", TYPE_BOOL, arguments, node->argument_count + 1);
}

static const struct expr *fuse(void *arena, const struct expr *node)
{
	return fuse_epoch_bucket(arena, node) ?: fuse_quotient_test(arena, node) ?: fuse_network_list(arena, node);
}

const struct expr *fuse_calls(struct arena *arena, const struct expr *expr)
{
	return expr_rewrite(arena, expr, fuse, arena);
}
