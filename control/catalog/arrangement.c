/* The table options that name columns to order and index by. */
#include <glib.h>

#include "weir/control/catalog/catalog.h"

/* A name is taken as it is written, between double quotes or not. */
static int find_column(const struct catalog_table *table, const char *option, char *name,
		       uint32_t *position, struct error *err)
{
	size_t size = strlen(g_strstrip(name));

	if (size >= 2 && name[0] == '"' && name[size - 1] == '"') {
		name[size - 1] = '\0';
		name++;
	}
	for (*position = 0; *position < table->column_count; ++*position)
		if (strcmp(table->columns[*position].name, name) == 0)
			return 0;
	return error_sql(err, "42703",
			 "%s takes a list of columns, and column \"%s\" does not exist", option,
			 name);
}

int catalog_parse_columns(const struct catalog_table *table, const char *option, const char *text,
			  struct arena *arena, struct column_positions *list, struct error *err)
{
	g_auto(GStrv) names = g_strsplit(text, ",", COLUMNS_MAX + 1);
	size_t count = g_strv_length(names);
	uint32_t *positions = ARENA_NEW(arena, uint32_t, count);

	if (!count)
		return error_sql(err, "22023", "%s needs at least one column", option);
	if (strcmp(option, "zorder_by") == 0 && count > ZORDER_COLUMNS_MAX)
		return error_sql(err, "54011", "zorder_by takes at most %d columns",
				 ZORDER_COLUMNS_MAX);
	for (size_t i = 0; i < count; i++) {
		TRY(find_column(table, option, names[i], &positions[i], err));
		for (size_t before = 0; before < i; before++)
			if (positions[before] == positions[i])
				return error_sql(err, "42701", "%s names column \"%s\" twice",
						 option, table->columns[positions[i]].name);
	}
	*list = (struct column_positions){count, positions};
	return 0;
}

static struct column_positions columns_of_option(const struct catalog_table *table,
						 const char *option, struct arena *arena)
{
	const char *text = catalog_option(table, option);
	struct column_positions list;
	struct error unused;

	if (!text || catalog_parse_columns(table, option, text, arena, &list, &unused) < 0)
		return (struct column_positions){0};
	return list;
}

struct arrangement catalog_arrangement(const struct catalog_table *table, struct arena *arena)
{
	bool is_zorder = catalog_option(table, "zorder_by") != NULL;

	return (struct arrangement){
		.distribution = catalog_distribution(table),
		.order = columns_of_option(table, is_zorder ? "zorder_by" : "order_by", arena),
		.is_zorder = is_zorder,
		.bloom = columns_of_option(table, "bloom", arena),
	};
}

int catalog_with_zorder(const struct catalog_table *table, const char *text, struct arena *arena,
			struct catalog_table *copy, struct error *err)
{
	struct table_option *options =
		ARENA_NEW(arena, struct table_option, table->option_count + 1);
	struct column_positions list;
	size_t count = 0;

	TRY(catalog_parse_columns(table, "zorder_by", text, arena, &list, err));
	for (size_t i = 0; i < table->option_count; i++)
		if (strcmp(table->options[i].name, "order_by") != 0 &&
		    strcmp(table->options[i].name, "zorder_by") != 0)
			options[count++] = table->options[i];
	options[count++] = (struct table_option){"zorder_by", text};
	*copy = *table;
	copy->options = options;
	copy->option_count = count;
	return 0;
}
