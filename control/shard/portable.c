#include "control/shard/portable.h"

#include <glib.h>

#include "weir/storage/types/calendar.h"
#include "weir/storage/types/family.h"

/* Far within what a server's stack takes. */
#define PORTABLE_DEPTH_MAX 100

static bool is_value(const struct expr *expr)
{
	return expr->kind == EXPR_CONSTANT && !expr->is_null;
}

static bool gives_bool(const struct expr *call)
{
	return call->type == TYPE_BOOL;
}

static bool gives_integer(const struct expr *call)
{
	return type_is_integer(call->type);
}

static bool has_safe_divisor(const struct expr *call)
{
	return gives_integer(call) && is_value(call->arguments[1]) && call->arguments[1]->value > 0;
}

/* Text may be compared as bytes, where _ would match a part of a character. An escape can fail. */
static bool has_safe_pattern(const struct expr *call)
{
	struct span pattern = datum_to_text(&call->arguments[1]->value);

	return is_value(call->arguments[1]) && !memchr(pattern.data, '_', pattern.size) &&
	       !memchr(pattern.data, '\\', pattern.size);
}

static bool has_safe_unit(const struct expr *call)
{
	static const char *const units[] = {"second", "minute", "hour", "day", "month", "year"};

	if (call->argument_count != 2 || !type_is_datetime(call->type) ||
	    !is_value(call->arguments[0]))
		return false;
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (span_equal(datum_to_text(&call->arguments[0]->value),
			       (struct span){units[i], strlen(units[i])}))
			return true;
	return false;
}

static bool is_safe_cast(const struct expr *call)
{
	enum type from = call->arguments[0]->type, to = call->type;

	if (type_is_integer(from))
		return (type_is_integer(to) && to > from) || to == TYPE_NUMERIC ||
		       to == TYPE_FLOAT8;
	return (type_is_text(from) && type_is_text(to)) ||
	       (type_is_datetime(from) && type_is_datetime(to)) ||
	       (from == TYPE_FLOAT4 && to == TYPE_FLOAT8) ||
	       (from == TYPE_CIDR && to == TYPE_INET) || (from == TYPE_BOOL && to == TYPE_INT4);
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct rule {
	const char *const *names;
	enum call_form form;
	bool (*holds)(const struct expr *call); /* absent if every overload is portable */
} rules[] = {
	{NAMES("=", "<>", "is distinct from", "is not distinct from"), FORM_INFIX},
	{NAMES("<", "<=", ">", ">="), FORM_ORDERING},
	{NAMES("not"), FORM_PREFIX},
	{NAMES("is null", "is not null", "is true", "is not true", "is false", "is not false"),
	 FORM_POSTFIX},
	{NAMES("<<", "<<=", ">>", ">>=", "&&"), FORM_INFIX, gives_bool},
	{NAMES("&", "|", "#"), FORM_INFIX, gives_integer},
	{NAMES("/", "%"), FORM_INFIX, has_safe_divisor},
	{NAMES("~~", "!~~"), FORM_INFIX, has_safe_pattern},
	{NAMES("family", "masklen", "network"), FORM_FUNCTION},
	{NAMES("date_trunc"), FORM_UNIT_FUNCTION, has_safe_unit},
	{NAMES("cast"), FORM_CAST, is_safe_cast},
};

enum call_form portable_form(const struct expr *call)
{
	for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
		if (g_strv_contains(rule->names, expr_call_name(call)))
			return !rule->holds || rule->holds(call) ? rule->form : FORM_NONE;
	return FORM_NONE;
}

/* Servers are read in UTC. */
static bool reads_zone(const struct expr *call, enum call_form form)
{
	return (form == FORM_CAST || form == FORM_UNIT_FUNCTION) &&
	       (call->type == TYPE_TIMESTAMPTZ || call->arguments[0]->type == TYPE_TIMESTAMPTZ);
}

bool expr_is_portable(const struct expr *expr, const struct zone *zone)
{
	if (expr->kind == EXPR_PARAMETER || expr->depth > PORTABLE_DEPTH_MAX)
		return false;
	if (expr->kind == EXPR_CALL) {
		enum call_form form = portable_form(expr);

		if (form == FORM_NONE ||
		    (reads_zone(expr, form) && strcmp(zone_name(zone), zone_name(NULL)) != 0))
			return false;
	}
	for (size_t i = 0; i < expr->argument_count; i++)
		if (!expr_is_portable(expr->arguments[i], zone))
			return false;
	return true;
}
