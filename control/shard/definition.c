#include "control/shard/definition.h"

#include <glib.h>

#include "control/sql/list.h"

#define SERVER "server"
#define PARENT "partition_of"
#define BOUND_SQL "partition_bound"
#define KEY_BOUNDS "partition_key_bounds"
#define KEY_SHAPE "partition_key_shape"
#define KEY_COLUMN "partition_key_column"
/* These go before the name of an option in OPTIONS, and of a column. */
#define OPTION_PREFIX "option "
#define COLUMN_PREFIX "column "

static int64_t next_number(const char **text)
{
	return g_ascii_strtoll(*text, (char **)text, 10);
}

static void read_partitioning(const struct catalog_table *table, struct definition *definition)
{
	const char *shape = catalog_option(table, KEY_SHAPE);
	const char *bounds = catalog_option(table, KEY_BOUNDS);

	definition->parent = catalog_option(table, PARENT);
	definition->bound_sql = catalog_option(table, BOUND_SQL);
	definition->key.sql = catalog_option(table, OPTION_PARTITION_BY);
	definition->key.column = catalog_option(table, KEY_COLUMN);
	if (shape) {
		definition->key.strategy = (enum partition_strategy)next_number(&shape);
		definition->key.width = (size_t)next_number(&shape);
	}
	if (bounds) {
		definition->has_key_bounds = true;
		definition->key_bounds.min = next_number(&bounds);
		definition->key_bounds.max = next_number(&bounds);
		definition->key_bounds.step = 1;
		definition->key_bounds.has_null = next_number(&bounds);
		definition->key_bounds.has_boxed = next_number(&bounds);
	}
}

struct definition definition_read(const struct catalog_table *table, struct arena *arena)
{
	struct definition definition = {table, table->name,
					.server = catalog_option(table, SERVER)};

	for (size_t i = 0; i < table->column_count; i++)
		definition_add_column(&definition, table->columns[i], arena);
	for (size_t i = 0; i < table->option_count; i++) {
		const struct table_option *option = &table->options[i];

		if (g_str_has_prefix(option->name, OPTION_PREFIX))
			options_set(&definition.options, option->name + strlen(OPTION_PREFIX),
				    option->value, arena);
		if (!g_str_has_prefix(option->name, COLUMN_PREFIX))
			continue;

		size_t column =
			definition_find_column(&definition, option->name + strlen(COLUMN_PREFIX));

		if (column < definition.column_count)
			definition.remote_names[column] = option->value;
	}
	read_partitioning(table, &definition);
	return definition;
}

struct draft {
	struct arena *arena;
	size_t count;
	struct table_option *options;
};

static void put(struct draft *draft, const char *prefix, const char *name, const char *value)
{
	if (value)
		LIST_PUSH(draft->arena, draft->options, draft->count,
			  {arena_printf(draft->arena, "%s%s", prefix, name), value});
}

struct catalog_table definition_table(const struct definition *definition, struct arena *arena)
{
	const struct partition_key *key = &definition->key;
	const struct bounds *bounds = &definition->key_bounds;
	struct draft draft = {arena};

	put(&draft, "", OPTION_FOREIGN, "on");
	put(&draft, "", SERVER, definition->server);
	put(&draft, "", PARENT, definition->parent);
	put(&draft, "", BOUND_SQL, definition->bound_sql);
	put(&draft, "", OPTION_PARTITION_BY, key->sql);
	put(&draft, "", KEY_COLUMN, key->column);
	if (key->strategy)
		put(&draft, "", KEY_SHAPE,
		    arena_printf(arena, "%d %zu", key->strategy, key->width));
	if (definition->has_key_bounds)
		put(&draft, "", KEY_BOUNDS,
		    arena_printf(arena, "%" PRId64 " %" PRId64 " %d %d", bounds->min, bounds->max,
				 bounds->has_null, bounds->has_boxed));
	for (size_t i = 0; i < definition->options.count; i++)
		put(&draft, OPTION_PREFIX, definition->options.items[i].name,
		    definition->options.items[i].value);
	for (size_t i = 0; i < definition->column_count; i++)
		put(&draft, COLUMN_PREFIX, definition->columns[i].name,
		    definition->remote_names[i]);
	return (struct catalog_table){.name = definition->name,
				      .column_count = definition->column_count,
				      .columns = definition->columns,
				      .option_count = draft.count,
				      .options = draft.options};
}

void definition_add_column(struct definition *definition, struct table_column column,
			   struct arena *arena)
{
	size_t count = definition->column_count;

	LIST_PUSH(arena, definition->remote_names, count, NULL);
	LIST_PUSH(arena, definition->columns, definition->column_count, column);
}

size_t definition_find_column(const struct definition *definition, const char *name)
{
	size_t column = 0;

	while (column < definition->column_count &&
	       strcmp(definition->columns[column].name, name) != 0)
		column++;
	return column;
}

const char *definition_remote_schema(const struct definition *definition)
{
	return options_find(definition->options, "schema_name") ?: "public";
}

const char *definition_remote_table(const struct definition *definition)
{
	return options_find(definition->options, "table_name") ?: definition->name;
}

int list_definitions(struct catalog_snapshot *snapshot, struct arena *arena,
		     struct definitions *definitions, struct error *err)
{
	const struct catalog_table *tables;
	size_t count;

	*definitions = (struct definitions){0};
	TRY(catalog_list_tables(snapshot, &tables, &count, err));
	for (size_t i = 0; i < count; i++)
		if (table_is_foreign(&tables[i]))
			LIST_PUSH(arena, definitions->items, definitions->count,
				  definition_read(&tables[i], arena));
	return 0;
}

int list_partitions(struct catalog_snapshot *snapshot, const char *parent, struct arena *arena,
		    struct table_list *partitions, struct error *err)
{
	return catalog_find_tables_with(snapshot, (struct table_option){PARENT, parent}, arena,
					&partitions->items, &partitions->count, err);
}

int list_server_tables(struct catalog_snapshot *snapshot, const char *server, struct arena *arena,
		       struct table_list *tables, struct error *err)
{
	return catalog_find_tables_with(snapshot, (struct table_option){SERVER, server}, arena,
					&tables->items, &tables->count, err);
}
