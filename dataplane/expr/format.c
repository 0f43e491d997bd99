/* Prints expressions for EXPLAIN. */
#include <glib.h>

#include "dataplane/expr/function.h"
#include "dataplane/expr/node.h"

struct printer {
	const char *const *column_names;
	struct buffer *text;
};

static void print(const struct printer *printer, const struct expr *expr);

static void print_constant(const struct expr *constant, struct buffer *text)
{
	struct buffer plain = {.budget = text->budget};

	if (constant->is_null || constant->type == TYPE_BOOL) {
		buffer_printf(text, constant->is_null ? "NULL"
				    : constant->value ? "true"
						      : "false");
		return;
	}
	if (type_is_integer(constant->type)) {
		buffer_printf(text, "%" PRId64, constant->value);
		return;
	}
	value_format(constant->type, constant->value, NULL, &plain);
	put_quoted(text, (struct span){plain.data, plain.size}, '\'');
	if (!type_is_text(constant->type))
		buffer_printf(text, "::%s", type_short_name(constant->type));
	buffer_free(&plain);
}

/* The arguments from `first` on, in brackets. */
static void print_list(const struct printer *printer, const struct expr *expr, size_t first,
		       const char *separator)
{
	buffer_printf(printer->text, "(");
	for (size_t i = first; i < expr->argument_count; i++) {
		buffer_printf(printer->text, "%s", i > first ? separator : "");
		print(printer, expr->arguments[i]);
	}
	buffer_printf(printer->text, ")");
}

static void print_call(const struct printer *printer, const struct expr *call)
{
	const struct function *function = function_at(call->index);
	bool is_test = g_str_has_prefix(function->name, "is ");
	g_autofree char *capitals = g_ascii_strup(function->name, -1);
	g_autofree char *spaced = g_strdup_printf(" %s ", capitals);

	if (!strcmp(function->name, "cast")) {
		print(printer, call->arguments[0]);
		if (!function->is_relabel)
			buffer_printf(printer->text, "::%s", type_short_name(call->type));
	} else if (g_ascii_isalpha(*function->name) && !is_test &&
		   strcmp(function->name, "not") != 0) {
		buffer_printf(printer->text, "%s", function->name);
		print_list(printer, call, 0, ", ");
	} else if (call->argument_count == 2) {
		print_list(printer, call, 0, spaced);
	} else {
		buffer_printf(printer->text, "(%s", is_test ? "" : spaced + 1);
		print(printer, call->arguments[0]);
		buffer_printf(printer->text, "%s%s)", is_test ? " " : "", is_test ? capitals : "");
	}
}

static void print_case(const struct printer *printer, const struct expr *expr)
{
	buffer_printf(printer->text, "CASE");
	for (size_t i = 0; i < expr->argument_count; i++) {
		buffer_printf(printer->text, case_is_condition(i, expr->argument_count) ? " WHEN "
					     : i % 2					? " THEN "
											: " ELSE ");
		print(printer, expr->arguments[i]);
	}
	buffer_printf(printer->text, " END");
}

static void print(const struct printer *printer, const struct expr *expr)
{
	switch (expr->kind) {
	case EXPR_COLUMN:
		if (printer->column_names)
			buffer_printf(printer->text, "%s", printer->column_names[expr->index]);
		else
			buffer_printf(printer->text, "#%" PRIu32, expr->index);
		break;
	case EXPR_CONSTANT:
		print_constant(expr, printer->text);
		break;
	case EXPR_PARAMETER:
		buffer_printf(printer->text, "$%" PRIu32, expr->index);
		break;
	case EXPR_CALL:
		print_call(printer, expr);
		break;
	case EXPR_CASE:
		print_case(printer, expr);
		break;
	case EXPR_COALESCE:
		buffer_printf(printer->text, "COALESCE");
		print_list(printer, expr, 0, ", ");
		break;
	case EXPR_IN:
		buffer_printf(printer->text, "(");
		print(printer, expr->arguments[0]);
		buffer_printf(printer->text, " IN ");
		print_list(printer, expr, 1, ", ");
		buffer_printf(printer->text, ")");
		break;
	default:
		print_list(printer, expr, 0, expr->kind == EXPR_AND ? " AND " : " OR ");
	}
}

void expr_format(const struct expr *expr, const char *const *column_names, struct buffer *text)
{
	print(&(struct printer){column_names, text}, expr);
}
