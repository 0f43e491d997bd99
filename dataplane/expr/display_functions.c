/* Functions that dress values for reading, which client programs call. */
#include <glib.h>

#include "dataplane/expr/function.h"
#include "weir/storage/types/numeric.h"

/* PostgreSQL's key words, other than those that may be any name. */
static const char key_words[] =
	" all analyse analyze and any array as asc asymmetric authorization between bigint binary"
	" bit boolean both case cast char character check coalesce collate collation column"
	" concurrently constraint create cross current_catalog current_date current_role"
	" current_schema current_time current_timestamp current_user dec decimal default deferrable"
	" desc distinct do else end except exists extract false fetch float for foreign freeze from"
	" full grant greatest group grouping having ilike in initially inner inout int integer"
	" intersect interval into is isnull join lateral leading least left like limit localtime"
	" localtimestamp national natural nchar none normalize not notnull null nullif numeric"
	" offset on only or order out outer overlaps overlay placing position precision primary"
	" real references returning right row select session_user setof similar smallint some"
	" substring symmetric table tablesample then time timestamp to trailing treat trim true"
	" union unique user using values varchar variadic verbose when where window with"
	" xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi"
	" xmlroot xmlserialize xmltable ";

void put_quoted(struct buffer *quoted, struct span text, char quote)
{
	buffer_append(quoted, &quote, 1);
	for (const char *at = text.data; text.size--; at++)
		memset(buffer_extend(quoted, 1 + (*at == quote)), *at, 1 + (*at == quote));
	buffer_append(quoted, &quote, 1);
}

ROW_KERNEL(quote_name)
{
	struct span name = datum_to_text(in);
	g_autofree char *spaced =
		g_strdup_printf(" %.*s ", (int)name.size, (const char *)name.data);

	if (name.size && strspn(spaced + 1, PLAIN_NAME_CHARACTERS) == name.size &&
	    !g_ascii_isdigit(spaced[1]) && !strstr(key_words, spaced))
		return give(out, in[0]);
	put_quoted(call->scratch, name, '"');
	return give_scratch(call, out);
}

static bool is_within(datum size, datum limit, struct arena *arena)
{
	return value_compare(TYPE_NUMERIC, size, limit) < 0 &&
	       value_compare(TYPE_NUMERIC, numeric_negate(size, arena), limit) < 0;
}

/* Uses the smallest unit in which the size rounds to less than 10240. */
ROW_KERNEL(pretty_size)
{
	static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB"};
	struct arena *arena = call->arena;
	datum size = call_argument_type(call, 0) == TYPE_NUMERIC
			     ? in[0]
			     : numeric_from_int128(in[0], arena);
	datum shown = size;
	size_t unit = 0;

	while (unit + 1 < COUNT_OF(units) && !is_within(shown, 10240, arena)) {
		TRY(numeric_quotient(size, INT64_C(512) << 10 * unit++, arena, &shown, call->err));
		TRY(numeric_multiply(shown, numeric_from_units(5, 1, arena), arena, &shown,
				     call->err));
		TRY(numeric_round(shown, 0, ROUND_NEAREST, arena, &shown, call->err));
	}
	value_format(TYPE_NUMERIC, shown, NULL, call->scratch);
	buffer_printf(call->scratch, " %s", units[unit]);
	return give_scratch(call, out);
}

const struct function display_functions[] = {
	{FUNCTION("quote_ident", quote_name, TYPE_TEXT, TYPE_TEXT)},
	{FUNCTION("pg_size_pretty", pretty_size, TYPE_TEXT, TYPE_INT8)},
	{FUNCTION("pg_size_pretty", pretty_size, TYPE_TEXT, TYPE_NUMERIC)},
	{0},
};
