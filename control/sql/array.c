/* Binds an array as the list of its elements. It is written out, or is a parameter. */
#include <glib.h>

#include "control/sql/binder.h"
#include "weir/storage/types/text.h"

#define SPACES " \t\n\r\v\f"

/* Reads one element of an array's text into `element`, and returns what follows it, or NULL if it
 * is malformed. */
static const char *read_element(const char *text, char *element, bool *is_null)
{
	bool quoted = *text == '"', escaped = false;
	char *end = element, *kept = element;

	for (text += quoted; *text && !strchr(quoted ? "\"" : "\",{}", *text); text++) {
		bool literal = *text == '\\' && text[1];

		text += literal;
		escaped |= literal;
		*end++ = *text;
		if (quoted || literal || !strchr(SPACES, *text))
			kept = end;
	}
	*kept = '\0';
	*is_null = !quoted && !escaped && g_ascii_strcasecmp(element, "null") == 0;
	if (quoted ? *text != '"' : kept == element)
		return NULL;
	text += quoted;
	return text + strspn(text, SPACES);
}

static int read_array(struct binder *binder, const char *literal, struct expr_list *elements)
{
	char *element = arena_alloc(binder->arena, strlen(literal) + 1);
	const char *text = literal + strspn(literal, SPACES);
	bool is_null;

	if (*text == '[' || (*text == '{' && text[1 + strspn(text + 1, SPACES)] == '{'))
		return bind_refuse(binder, NO_LOCATION,
				   "an array with bounds or several dimensions");
	for (char before = '{'; text && *text == before; before = ',') {
		text += 1 + strspn(text + 1, SPACES);
		if (before == ',' || *text != '}') {
			text = read_element(text, element, &is_null);
			expr_list_add(binder->arena, elements,
				      expr_literal(binder->arena, is_null ? NULL : element));
		}
		if (text && *text == '}' && !text[1 + strspn(text + 1, SPACES)])
			return 0;
	}
	return bind_fail(binder, NO_LOCATION, "22P02", "malformed array literal: \"%s\"", literal);
}

static int cast_elements(struct binder *binder, struct expr_list elements, enum type type,
			 int32_t modifier)
{
	for (size_t i = 0; i < elements.count; i++)
		TRY(build_cast(&binder->build, elements.items[i], type, modifier, CAST_EXPLICIT,
			       &elements.items[i]));
	return 0;
}

/* Where there are no elements to read, one stands in for them. */
static const struct expr *stand_in(struct binder *binder, enum type type, size_t index)
{
	if (type == TYPE_COUNT)
		return expr_untyped_parameter(binder->arena, index);
	return binder->environment->parameters
		       ? expr_null(binder->arena, type_element(type))
		       : expr_parameter(binder->arena, type_element(type), index);
}

static int bind_array_parameter(struct binder *binder, const PgQuery__ParamRef *reference,
				bool will_cast, struct expr_list *elements)
{
	const struct sql_environment *environment = binder->environment;
	size_t index;

	TRY(bind_parameter_index(binder, reference, &index));
	enum type type = environment->parameter_types[index];
	bool is_cast_text = will_cast && (type == TYPE_TEXT || type == TYPE_VARCHAR);

	if (type != TYPE_COUNT && !type_is_array(type) && !is_cast_text)
		return bind_fail(binder, NO_LOCATION, "42809",
				 "op ANY/ALL (array) requires array on right side");
	if (!environment->parameters || environment->parameters[index].is_null) {
		expr_list_add(binder->arena, elements, stand_in(binder, type, index));
		return 0;
	}
	struct span text = datum_to_text(&environment->parameters[index].value);

	TRY(read_array(binder,
		       arena_printf(binder->arena, "%.*s", (int)text.size, (const char *)text.data),
		       elements));
	return cast_elements(binder, *elements, type_element(type), TYPE_NO_MODIFIER);
}

int bind_array(struct binder *binder, const struct scope *scope, const PgQuery__Node *node,
	       bool will_cast, struct expr_list *elements)
{
	if (node_literal(node)) {
		TRY(text_check_size(strlen(node_literal(node)), binder->err));
		return read_array(binder, node_literal(node), elements);
	}
	if (NODE_IS(node, PARAM_REF))
		return bind_array_parameter(binder, node->param_ref, will_cast, elements);
	if (NODE_IS(node, A_ARRAY_EXPR)) {
		elements->count = node->a_array_expr->n_elements;
		TRY(bind_exprs(binder, scope, node->a_array_expr->elements, elements->count,
			       &elements->items));
		if (will_cast)
			return 0;
		if (!elements->count)
			return bind_fail(binder, NO_LOCATION, "42P18",
					 "cannot determine type of empty array");
		return build_common_type(&binder->build, "ARRAY", elements->items, elements->count);
	}
	if (!NODE_IS(node, TYPE_CAST) || !node->type_cast->type_name->n_array_bounds)
		return bind_refuse(binder, NO_LOCATION, "an array that is not written out");
	PgQuery__TypeName element_name = *node->type_cast->type_name;
	enum type type;
	int32_t modifier;

	element_name.n_array_bounds = 0;
	TRY(bind_type(binder, &element_name, &type, &modifier));
	TRY(bind_array(binder, scope, node->type_cast->arg, true, elements));
	return cast_elements(binder, *elements, type, modifier);
}
