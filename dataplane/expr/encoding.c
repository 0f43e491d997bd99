/* Expressions as bytes: a version, then the nodes, each after its arguments. A call names its
 * function, so the table can change between releases without changing the format. */
#include "dataplane/expr/function.h"
#include "dataplane/expr/node.h"

#define ENCODING_VERSION 1
#define NAME_SIZE_MAX 32

/* `size` bytes follow: a function's name, or a constant's binary form. */
struct __attribute__((packed)) encoded_node {
	uint8_t kind;
	uint8_t type;
	uint8_t is_null;
	uint32_t number; /* a column's or parameter's index, or how many arguments there are */
	uint32_t size;
};

static bool reads_input(enum expr_kind kind)
{
	return kind == EXPR_COLUMN || kind == EXPR_PARAMETER;
}

static void encode_node(const struct expr *expr, struct buffer *bytes)
{
	struct encoded_node node = {expr->kind, expr->type, expr->is_null,
				    reads_input(expr->kind) ? expr->index
							    : (uint32_t)expr->argument_count};

	for (size_t i = 0; i < expr->argument_count; i++)
		encode_node(expr->arguments[i], bytes);

	size_t start = bytes->size;

	buffer_extend(bytes, sizeof(node));
	if (expr->kind == EXPR_CALL)
		buffer_printf(bytes, "%s", expr_call_name(expr));
	if (expr->kind == EXPR_CONSTANT && !expr->is_null)
		value_send(expr->type, expr->value, bytes);
	node.size = (uint32_t)(bytes->size - start - sizeof(node));
	memcpy(bytes->data + start, &node, sizeof(node));
}

void expr_encode(const struct expr *expr, struct buffer *bytes)
{
	buffer_append(bytes, &(uint8_t){ENCODING_VERSION}, 1);
	encode_node(expr, bytes);
}

static bool form_is_sound(enum expr_kind kind, enum type type, const struct expr *const *arguments,
			  size_t count)
{
	bool is_boolean = kind == EXPR_AND || kind == EXPR_OR || kind == EXPR_IN;

	if (count < 2 || (kind == EXPR_CASE && count % 2 == 0) || (is_boolean && type != TYPE_BOOL))
		return false;
	for (size_t i = 0; i < count; i++) {
		enum type wanted = kind == EXPR_IN ? arguments[0]->type : type;

		if (kind == EXPR_CASE && case_is_condition(i, count))
			wanted = TYPE_BOOL;
		if (arguments[i]->type != wanted ||
		    (kind == EXPR_IN && i && arguments[i]->kind != EXPR_CONSTANT))
			return false;
	}
	return true;
}

static const struct expr *decode_leaf(struct encoded_node node, struct span payload,
				      const struct expr_inputs *inputs, struct arena *arena)
{
	struct error unused;
	datum value;

	if (node.kind == EXPR_COLUMN && node.number < inputs->column_count &&
	    inputs->column_types[node.number] == node.type)
		return expr_column(arena, node.type, node.number);
	if (node.kind == EXPR_PARAMETER && node.number < inputs->parameter_count &&
	    inputs->parameter_types[node.number] == node.type)
		return expr_parameter(arena, node.type, node.number);
	if (node.kind != EXPR_CONSTANT)
		return NULL;
	if (node.is_null)
		return expr_null(arena, node.type);
	if (value_receive(node.type, payload, arena, &value, &unused) < 0)
		return NULL;
	return expr_constant(arena, node.type, value);
}

/* Takes the node's arguments off the stack. */
static const struct expr *decode_inner(struct encoded_node node, struct span payload,
				       struct buffer *stack, struct arena *arena)
{
	char name[NAME_SIZE_MAX] = "";
	uint32_t index = 0;

	if (node.number > stack->size / sizeof(struct expr *) || payload.size >= sizeof(name))
		return NULL;
	stack->size -= node.number * sizeof(struct expr *);

	const struct expr *const *arguments = buffer_reserve(stack, 0);

	memcpy(name, payload.data, payload.size);
	if (node.kind == EXPR_CALL
		    ? !function_find_exact(name, node.type, arguments, node.number, &index)
		    : !form_is_sound(node.kind, node.type, arguments, node.number))
		return NULL;
	return node_make(arena, node.kind, node.type, index, arguments, node.number);
}

static int decode_nodes(struct span bytes, const struct expr_inputs *inputs, struct buffer *stack,
			struct arena *arena, const struct expr **expr, struct error *err)
{
	const uint8_t *data = bytes.data;
	struct encoded_node node;
	size_t at = 1;

	for (size_t count = 0; bytes.size - at >= sizeof(node) && count < EXPR_NODES_MAX; count++) {
		memcpy(&node, data + at, sizeof(node));

		struct span payload = {data + at + sizeof(node), node.size};

		if (node.size > bytes.size - at - sizeof(node) || node.kind >= EXPR_KIND_COUNT ||
		    node.type >= TYPE_COUNT)
			break;
		*expr = node.kind < EXPR_CALL ? decode_leaf(node, payload, inputs, arena)
					      : decode_inner(node, payload, stack, arena);
		if (!*expr)
			break;
		TRY(node_check_limits(*expr, err));
		TRY(budget_check(arena->budget, err));
		buffer_append(stack, expr, sizeof(*expr));
		at += sizeof(node) + node.size;
	}
	if (at < bytes.size || stack->size != sizeof(*expr))
		return error_set(err, -EBADMSG, "an encoded expression is damaged at byte %zu", at);
	return 0;
}

int expr_decode(struct span bytes, const struct expr_inputs *inputs, struct arena *arena,
		const struct expr **expr, struct error *err)
{
	if (!bytes.size || *(const uint8_t *)bytes.data != ENCODING_VERSION)
		return error_set(err, -EBADMSG, "an encoded expression is not of version %d",
				 ENCODING_VERSION);

	struct buffer stack = {.budget = arena->budget};
	int rc = decode_nodes(bytes, inputs, &stack, arena, expr, err);

	buffer_free(&stack);
	return rc;
}
