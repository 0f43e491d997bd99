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
	uint32_t index;

	if (!is_value(extracted[0]) || extracted[0]->value != datum_from_text(arena, "epoch", 5) ||
	    !function_find_exact("epoch bucket", node->type, arguments, 2, &index))
		return NULL;
	return node_make(arena, EXPR_CALL, node->type, index, arguments, 2);
}

const struct expr *fuse_calls(struct arena *arena, const struct expr *expr)
{
	return expr_rewrite(arena, expr, fuse_epoch_bucket, arena);
}
