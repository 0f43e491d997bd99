/* Tells what calls may do. A function that is not named here is taken to fail at times. */
#include "weir/dataplane/expr/traits.h"

#include <glib.h>

#include "dataplane/expr/function.h"
#include "dataplane/expr/node.h"
#include "weir/storage/types/inet.h"

bool call_is_relabel(const struct expr *call)
{
	return function_at(call->index)->is_relabel;
}

bool call_takes_nulls(const struct expr *call)
{
	return function_at(call->index)->takes_nulls;
}

bool call_gives_nulls(const struct expr *call)
{
	return function_at(call->index)->gives_nulls || call_takes_nulls(call);
}

static bool cast_is_safe(const struct expr *cast)
{
	enum type from = cast->arguments[0]->type;

	return call_is_relabel(cast) || from == TYPE_INET || from == TYPE_CIDR ||
	       (type_is_integer(from) && !type_is_integer(cast->type));
}

/* Matching takes at most as many steps as the text's length times what follows the first %. */
static bool pattern_is_safe(const struct expr *pattern)
{
	if (!is_value(pattern))
		return false;
	struct span text = datum_to_text(&pattern->value);
	const char *end = (const char *)text.data + text.size;
	const char *wildcard = memchr(text.data, '%', text.size);

	return (!text.size || end[-1] != '\\') &&
	       (!wildcard || (size_t)(end - wildcard) < TEXT_STEPS_MAX / BLOB_SIZE_MAX - 1);
}

static bool field_is_safe(const struct expr *unit, enum type type)
{
	static const char *const units[] = {"minute", "hour", "dow", "isodow", "day", "month"};
	struct span name = datum_to_text(&unit->value);

	for (size_t i = 0; is_value(unit) && i < COUNT_OF(units); i++)
		if (span_equal(name, (struct span){units[i], strlen(units[i])}))
			return type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ;
	return false;
}

bool call_may_fail(const struct expr *call)
{
	// clang-format off
	static const char *const safe[] = {
		"=", "<>", "<", "<=", ">", ">=", "not", "nullif", "greatest", "least",
		"canonical form", "<<", "<<=", ">>", ">>=", "&&", "#", "~", "family", "masklen",
		"network", "broadcast", "netmask", "hostmask", "host", "abbrev", "inet_same_family",
		"lower", "upper", "length", "char_length", "octet_length", "left", "right",
		"starts_with", "^@", "ascii", "to_hex", NULL};
	// clang-format on
	const struct expr *const *arguments = call->arguments;
	const char *name = expr_call_name(call);

	if (is_call_of(call, "cast"))
		return !cast_is_safe(call);
	if (is_call_of(call, "&") || is_call_of(call, "|"))
		return !type_is_integer(call->type);
	if (is_call_of(call, "set_masklen"))
		return !is_value(arguments[1]) || (uint64_t)arguments[1]->value > IPV4_BITS;
	if (is_call_of(call, "extract") || is_call_of(call, "date_part"))
		return !field_is_safe(arguments[0], arguments[1]->type);
	if (strstr(name, "~~"))
		return !pattern_is_safe(arguments[1]);
	return !g_str_has_prefix(name, "is ") && !g_strv_contains(safe, name);
}
