/* Small ways to read the parser's tree. */
#include "control/sql/tree.h"

static const ProtobufCMessage *node_message(const PgQuery__Node *node)
{
	/* Every member of the union points at a message. */
	return NODE_IS(node, _NOT_SET) ? &node->base : &node->alias->base;
}

/* The operand that an infix or postfix node starts with. */
static const PgQuery__Node *first_operand(const PgQuery__Node *node)
{
	switch (node->node_case) {
	case NODE(A_EXPR):
		return node->a_expr->lexpr;
	case NODE(BOOL_EXPR):
		return node->bool_expr->args[0];
	case NODE(TYPE_CAST):
		return node->type_cast->arg;
	case NODE(NULL_TEST):
		return node->null_test->arg;
	case NODE(SUB_LINK):
		return node->sub_link->testexpr;
	default:
		return NULL;
	}
}

int node_location(const PgQuery__Node *node)
{
	int least = NO_LOCATION;

	for (; node; node = first_operand(node)) {
		const ProtobufCMessage *message = node_message(node);
		const ProtobufCFieldDescriptor *field =
			protobuf_c_message_descriptor_get_field_by_name(message->descriptor,
									"location");
		int32_t location = NO_LOCATION;

		if (field)
			memcpy(&location, (const char *)message + field->offset, sizeof(location));
		if (location >= 0 && (least < 0 || location < least))
			least = location;
	}
	return least;
}

const char *node_kind_name(const PgQuery__Node *node)
{
	return node_message(node)->descriptor->short_name;
}

const char *node_literal(const PgQuery__Node *node)
{
	if (NODE_IS(node, A_CONST) && node->a_const->val_case == PG_QUERY__A__CONST__VAL_SVAL)
		return node->a_const->sval->sval;
	return NULL;
}

static const char *constant_text(const PgQuery__AConst *constant, struct arena *arena)
{
	switch (constant->val_case) {
	case PG_QUERY__A__CONST__VAL_IVAL:
		return arena_printf(arena, "%d", constant->ival->ival);
	case PG_QUERY__A__CONST__VAL_FVAL:
		return constant->fval->fval;
	case PG_QUERY__A__CONST__VAL_BOOLVAL:
		return constant->boolval->boolval ? "true" : "false";
	case PG_QUERY__A__CONST__VAL_SVAL:
		return constant->sval->sval;
	default:
		return NULL;
	}
}

const char *node_text(const PgQuery__Node *node, struct arena *arena)
{
	switch (node->node_case) {
	case NODE(A_CONST):
		return constant_text(node->a_const, arena);
	case NODE(INTEGER):
		return arena_printf(arena, "%d", node->integer->ival);
	case NODE(FLOAT):
		return node->float_->fval;
	case NODE(BOOLEAN):
		return node->boolean->boolval ? "true" : "false";
	case NODE(STRING):
		return node->string->sval;
	default:
		return NULL;
	}
}

const char *builtin_name(PgQuery__Node *const *names, size_t count)
{
	if (count == 1 || (count == 2 && strcmp(names[0]->string->sval, "pg_catalog") == 0))
		return names[count - 1]->string->sval;
	return NULL;
}

const char *bare_column_name(const PgQuery__Node *node)
{
	if (!NODE_IS(node, COLUMN_REF) || node->column_ref->n_fields != 1 ||
	    !NODE_IS(node->column_ref->fields[0], STRING))
		return NULL;
	return node->column_ref->fields[0]->string->sval;
}
