/* Every constant and operand has its exact type, so that the server picks the overload that Weir
 * did. Text has the database's default collation, under which only equal bytes are equal, and is
 * given the C collation where order matters. */
#include "control/shard/deparse.h"

#include <glib.h>

#include "control/shard/portable.h"
#include "weir/storage/types/family.h"
#include "weir/storage/types/spelling.h"

struct writer {
	const struct spelling *spelling;
	struct buffer *sql;
	struct arena *arena;
};

static void write_expr(const struct writer *writer, const struct expr *expr);

const enum type *remote_types(const struct plan *remote, struct arena *arena)
{
	enum type *types = ARENA_NEW(arena, enum type, remote->stages->column_count);

	for (size_t i = 0; i < remote->stages->column_count; i++)
		types[i] = remote->stages->columns[i].type;
	return types;
}

const char *keep_sql(struct arena *arena, struct buffer *sql)
{
	char *copy = arena_zalloc(arena, sql->size + 1);

	if (sql->size)
		memcpy(copy, sql->data, sql->size);
	buffer_free(sql);
	return copy;
}

const char *deparse_type(enum type type, bool text_is_bytes)
{
	if (type_is_text(type))
		return text_is_bytes ? "bytea" : "text";
	return type_short_name(type);
}

const char *deparse_literal(const struct expr *constant, struct arena *arena)
{
	struct buffer text = {0};

	if (constant->is_null)
		return "NULL";
	value_format(constant->type, constant->value, NULL, &text);
	return quote_text(arena, keep_sql(arena, &text));
}

static void write_cast(const struct writer *writer, enum type type)
{
	buffer_printf(writer->sql, "::%s", deparse_type(type, writer->spelling->text_is_bytes));
}

static void write_constant(const struct writer *writer, const struct expr *constant)
{
	if (writer->spelling->text_is_bytes && type_is_text(constant->type) && !constant->is_null) {
		struct span text = datum_to_text(&constant->value);

		buffer_printf(writer->sql, "'\\x");
		for (size_t i = 0; i < text.size; i++)
			buffer_printf(writer->sql, "%02x", ((const uint8_t *)text.data)[i]);
		buffer_printf(writer->sql, "'");
	} else {
		buffer_printf(writer->sql, "%s", deparse_literal(constant, writer->arena));
	}
	write_cast(writer, constant->type);
}

static void write_ordered(const struct writer *writer, const struct expr *expr)
{
	write_expr(writer, expr);
	if (type_is_text(expr->type) && !writer->spelling->text_is_bytes)
		buffer_printf(writer->sql, " COLLATE \"C\"");
}

/* The arguments from `first` on. */
static void write_list(const struct writer *writer, const struct expr *expr, size_t first,
		       const char *separator)
{
	for (size_t i = first; i < expr->argument_count; i++) {
		buffer_printf(writer->sql, "%s", i > first ? separator : "");
		write_expr(writer, expr->arguments[i]);
	}
}

static void write_operator(const struct writer *writer, const struct expr *call,
			   enum call_form form)
{
	g_autofree char *name = g_ascii_strup(expr_call_name(call), -1);

	buffer_printf(writer->sql, "(");
	if (form == FORM_PREFIX)
		buffer_printf(writer->sql, "%s ", name);
	(form == FORM_ORDERING ? write_ordered : write_expr)(writer, call->arguments[0]);
	if (form != FORM_PREFIX)
		buffer_printf(writer->sql, " %s%s", name, form == FORM_POSTFIX ? "" : " ");
	write_list(writer, call, 1, "");
	buffer_printf(writer->sql, ")");
}

static void write_call(const struct writer *writer, const struct expr *call)
{
	enum call_form form = portable_form(call);

	if (form == FORM_CAST) {
		write_expr(writer, call->arguments[0]);
		write_cast(writer, call->type);
	} else if (form == FORM_FUNCTION || form == FORM_UNIT_FUNCTION) {
		buffer_printf(writer->sql, "%s(", expr_call_name(call));
		if (form == FORM_UNIT_FUNCTION)
			buffer_printf(writer->sql, "%s, ",
				      deparse_literal(call->arguments[0], writer->arena));
		write_list(writer, call, form == FORM_UNIT_FUNCTION, ", ");
		buffer_printf(writer->sql, ")");
	} else {
		write_operator(writer, call, form);
	}
}

static void write_case(const struct writer *writer, const struct expr *expr)
{
	buffer_printf(writer->sql, "(CASE");
	for (size_t i = 0; i < expr->argument_count; i++) {
		bool is_last = i + 1 == expr->argument_count;

		buffer_printf(writer->sql, is_last ? " ELSE " : i % 2 ? " THEN " : " WHEN ");
		write_expr(writer, expr->arguments[i]);
	}
	buffer_printf(writer->sql, " END)");
}

static void write_expr(const struct writer *writer, const struct expr *expr)
{
	switch (expr->kind) {
	case EXPR_COLUMN:
		buffer_printf(writer->sql, "%s", writer->spelling->columns[expr->index]);
		break;
	case EXPR_CONSTANT:
		write_constant(writer, expr);
		break;
	case EXPR_CALL:
		write_call(writer, expr);
		break;
	case EXPR_CASE:
		write_case(writer, expr);
		break;
	case EXPR_COALESCE:
		buffer_printf(writer->sql, "COALESCE(");
		write_list(writer, expr, 0, ", ");
		buffer_printf(writer->sql, ")");
		break;
	case EXPR_IN:
		buffer_printf(writer->sql, "(");
		write_expr(writer, expr->arguments[0]);
		buffer_printf(writer->sql, " IN (");
		write_list(writer, expr, 1, ", ");
		buffer_printf(writer->sql, "))");
		break;
	default:
		buffer_printf(writer->sql, "(");
		write_list(writer, expr, 0, expr->kind == EXPR_AND ? " AND " : " OR ");
		buffer_printf(writer->sql, ")");
	}
}

static void write_aggregate(const struct writer *writer, const struct aggregate *aggregate,
			    const struct expr *const *inputs)
{
	buffer_printf(writer->sql, "%s(", aggregate_kind_name(aggregate->kind));
	if (aggregate->kind == AGGREGATE_COUNT_ROWS)
		buffer_printf(writer->sql, "*");
	else
		write_expr(writer, inputs[aggregate->columns[0]]);
	buffer_printf(writer->sql, ")");
}

static void write_outputs(const struct writer *writer, const struct plan_stage *stage,
			  const struct expr *const *exprs)
{
	size_t plain = stage->grouping ? stage->grouping->key_count : stage->column_count;

	for (size_t i = 0; i < stage->column_count; i++) {
		buffer_printf(writer->sql, i ? ", " : " ");
		if (i < plain)
			write_expr(writer, exprs[i]);
		else
			write_aggregate(writer, &stage->grouping->aggregates[i - plain], exprs);
	}
}

const char *deparse_query(const struct plan *remote, const struct spelling *spelling,
			  struct arena *arena)
{
	struct buffer text = {arena->budget}, *sql = &text;
	const struct writer writer = {spelling, sql, arena};
	const struct plan_stage *stage = remote->stages;
	const struct expr *const *exprs = remote_projection(remote)->exprs;
	const struct expr *condition = remote_condition(remote);

	buffer_printf(sql, "SELECT");
	write_outputs(&writer, stage, exprs);
	buffer_printf(sql, " FROM %s", spelling->from);
	if (condition->kind != EXPR_CONSTANT || !condition->value) {
		buffer_printf(sql, " WHERE ");
		write_expr(&writer, condition);
	}
	for (size_t i = 0; stage->grouping && i < stage->grouping->key_count; i++)
		buffer_printf(sql, "%s%zu", i ? ", " : " GROUP BY ", i + 1);
	for (size_t i = 0; i < stage->order_count; i++) {
		const struct order_key *key = &stage->order[i];

		buffer_printf(sql, i ? ", " : " ORDER BY ");
		write_ordered(&writer, exprs[key->column]);
		buffer_printf(sql, "%s NULLS %s", key->descending ? " DESC" : "",
			      key->nulls_first ? "FIRST" : "LAST");
	}
	if (stage->has_limit)
		buffer_printf(sql, " LIMIT %" PRIu64, stage->limit);
	return keep_sql(arena, sql);
}
