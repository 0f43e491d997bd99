#include "tools/cli/destination.h"

#include <glib.h>

#include "weir/storage/types/spelling.h"
#include "weir/storage/types/value.h"

char *destination_describe(const struct table_column *columns, size_t count, bool for_sql)
{
	GString *text = g_string_new("");
	struct arena arena = {0};

	for (size_t i = 0; i < count; i++)
		g_string_append_printf(text, "%s%s %s", i ? ", " : "",
				       for_sql ? quote_name(&arena, columns[i].name)
					       : columns[i].name,
				       type_name(columns[i].type));
	arena_free(&arena);
	return g_string_free(text, false);
}
