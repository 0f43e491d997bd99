/* Makes, changes and drops foreign and partitioned tables. */
#include "control/shard/declaration.h"

/* Leaves `definition` with no table if it is missing and `lenient`. */
static int find_table(const struct declaration *declaration, const char *name, bool lenient,
		      struct definition *definition)
{
	const struct catalog_table *table;

	*definition = (struct definition){0};
	TRY(catalog_find_table(declaration->snapshot, name, &table, declaration->err));
	if (!table) {
		error_word_sql(declaration->err,
			       declaration->command->action == FOREIGN_DROP_TABLES ? "42704"
										   : "42P01",
			       "relation \"%s\" does not exist", name);
		return declaration_excuse(declaration, lenient);
	}
	if (!table_is_foreign(table))
		return error_sql(declaration->err, "42809",
				 "\"%s\" is not a foreign or partitioned table", name);
	*definition = definition_read(table, declaration->arena);
	return 0;
}

static int find_column(const struct declaration *declaration, const struct definition *table,
		       const char *name, size_t *column)
{
	*column = definition_find_column(table, name);
	if (*column < table->column_count)
		return 0;
	return error_sql(declaration->err, "42703",
			 "column \"%s\" of relation \"%s\" does not exist", name, table->name);
}

static int check_has_server(const struct declaration *declaration, const struct definition *table)
{
	return table->server ? 0
			     : error_sql(declaration->err, "42809", "\"%s\" is not a foreign table",
					 table->name);
}

static int change_column_options(const struct declaration *declaration, struct definition *table,
				 const struct alteration *change)
{
	struct option_list options = {0};
	size_t column;

	TRY(check_has_server(declaration, table));
	TRY(find_column(declaration, table, change->column.name, &column));
	options_set(&options, "column_name", table->remote_names[column], declaration->arena);
	TRY(options_change(&options, change->options, ON_COLUMN, declaration->arena,
			   declaration->err));
	table->remote_names[column] = options_find(options, "column_name");
	return 0;
}

/* The catalog refuses a repeated name, and too many columns. */
static int add_column(const struct declaration *declaration, struct definition *table,
		      const struct alteration *change)
{
	if (change->lenient &&
	    definition_find_column(table, change->column.name) < table->column_count) {
		error_word_sql(declaration->err, "42701",
			       "column \"%s\" of relation \"%s\" already exists",
			       change->column.name, table->name);
		return declaration_excuse(declaration, true);
	}
	definition_add_column(table, change->column, declaration->arena);
	return change->options.count ? change_column_options(declaration, table, change) : 0;
}

static int drop_column(const struct declaration *declaration, struct definition *table,
		       const struct alteration *change)
{
	size_t column;

	if (find_column(declaration, table, change->column.name, &column) < 0)
		return declaration_excuse(declaration, change->lenient);
	for (table->column_count--; column < table->column_count; column++) {
		table->columns[column] = table->columns[column + 1];
		table->remote_names[column] = table->remote_names[column + 1];
	}
	return 0;
}

static int change_column(const struct declaration *declaration, struct definition *table,
			 const struct alteration *change)
{
	size_t column;

	TRY(find_column(declaration, table, change->column.name, &column));
	if (change->kind == ALTER_RENAME_COLUMN) {
		table->columns[column].name = change->name;
	} else if (change->kind == ALTER_NOT_NULL) {
		table->columns[column].not_null = change->column.not_null;
	} else {
		table->columns[column].type = change->column.type;
		table->columns[column].modifier = change->column.modifier;
	}
	return 0;
}

static int check_not_above(const struct declaration *declaration, const char *name,
			   struct definition table)
{
	while (strcmp(table.name, name) != 0) {
		if (!table.parent)
			return 0;
		TRY(find_table(declaration, table.parent, false, &table));
	}
	return error_sql(declaration->err, "42P07", "circular inheritance not allowed");
}

static int attach(const struct declaration *declaration, const struct definition *parent,
		  const struct alteration *change)
{
	struct definition partition;

	TRY(find_table(declaration, change->name, false, &partition));
	TRY(check_not_above(declaration, change->name, *parent));
	TRY(partition_attach(&declaration->build, parent, &change->bound, &partition));
	return declaration_save(declaration, &partition);
}

static int detach(const struct declaration *declaration, const struct definition *parent,
		  const char *name)
{
	struct definition partition;

	TRY(find_table(declaration, name, false, &partition));
	if (g_strcmp0(partition.parent, parent->name) != 0)
		return error_sql(declaration->err, "42P01",
				 "relation \"%s\" is not a partition of relation \"%s\"", name,
				 parent->name);
	partition_detach(&partition);
	return declaration_save(declaration, &partition);
}

static int alter(const struct declaration *declaration, struct definition *table,
		 const struct alteration *change)
{
	switch (change->kind) {
	case ALTER_OPTIONS:
		TRY(check_has_server(declaration, table));
		return options_change(&table->options, change->options, ON_TABLE,
				      declaration->arena, declaration->err);
	case ALTER_COLUMN_OPTIONS:
		return change_column_options(declaration, table, change);
	case ALTER_ADD_COLUMN:
		return add_column(declaration, table, change);
	case ALTER_DROP_COLUMN:
		return drop_column(declaration, table, change);
	case ALTER_RENAME:
		table->name = change->name;
		return 0;
	case ALTER_ATTACH:
		return attach(declaration, table, change);
	case ALTER_DETACH:
		return detach(declaration, table, change->name);
	default:
		return change_column(declaration, table, change);
	}
}

static int check_has_columns(const struct declaration *declaration, const struct definition *table)
{
	if (table->column_count)
		return 0;
	return error_set(declaration->err, -ENOTSUP, "a table with no columns is not supported");
}

/* The parent is stored again, so that a DROP TABLE that has not seen this partition fails. */
static int join_parent(const struct declaration *declaration, struct definition *table)
{
	struct definition parent;

	TRY(find_table(declaration, declaration->command->parent, false, &parent));
	for (size_t i = 0; i < parent.column_count; i++)
		definition_add_column(table, parent.columns[i], declaration->arena);
	TRY(partition_attach(&declaration->build, &parent, &declaration->command->bound, table));
	return declaration_save(declaration, &parent);
}

int create_foreign_table(struct declaration *declaration)
{
	const struct foreign_command *command = declaration->command;
	struct definition table = {
		.name = command->name, .server = command->server, .key = command->key};
	const struct catalog_table *existing;
	struct catalog_login *server;
	size_t key;

	TRY(catalog_find_table(declaration->snapshot, table.name, &existing, declaration->err));
	if (existing) {
		error_word_sql(declaration->err, "42P07", "relation \"%s\" already exists",
			       table.name);
		return declaration_excuse(declaration, command->lenient);
	}
	if (table.server)
		TRY(declaration_find_server(declaration, table.server, false, &server));
	TRY(options_change(&table.options, command->options, ON_TABLE, declaration->arena,
			   declaration->err));
	if (command->parent)
		TRY(join_parent(declaration, &table));
	for (size_t i = 0; i < command->alteration_count; i++)
		TRY(add_column(declaration, &table, &command->alterations[i]));
	TRY(check_has_columns(declaration, &table));
	if (table.key.column)
		TRY(find_column(declaration, &table, table.key.column, &key));
	return declaration_save(declaration, &table);
}

static bool reshapes(const struct alteration *change)
{
	return change->kind == ALTER_ADD_COLUMN || change->kind == ALTER_DROP_COLUMN ||
	       change->kind == ALTER_COLUMN_TYPE || change->kind == ALTER_RENAME_COLUMN;
}

/* The key is kept as SQL, which may name any column. */
static int check_reshaping(const struct declaration *declaration, const struct definition *table,
			   const struct alteration *change)
{
	if (table->parent)
		return error_sql(declaration->err, "42809",
				 "cannot change the columns of partition \"%s\"", table->name);
	if (table->key.strategy && change->kind != ALTER_ADD_COLUMN)
		return error_set(
			declaration->err, -ENOTSUP,
			"dropping, renaming or retyping a column of a partitioned table is "
			"not supported");
	return 0;
}

/* Stores a table, and gives its partitions its new name and the columns that it has gained. */
static int save_with_partitions(const struct declaration *declaration,
				const struct definition *table)
{
	size_t old_width = table->table->column_count;
	struct table_list partitions = {0};

	if (table->column_count > old_width || strcmp(table->name, table->table->name) != 0)
		TRY(list_partitions(declaration->snapshot, table->table->name, declaration->arena,
				    &partitions, declaration->err));
	for (size_t i = 0; i < partitions.count; i++) {
		struct definition partition =
			definition_read(partitions.items[i], declaration->arena);

		partition.parent = table->name;
		for (size_t column = old_width; column < table->column_count; column++)
			definition_add_column(&partition, table->columns[column],
					      declaration->arena);
		TRY(save_with_partitions(declaration, &partition));
	}
	return declaration_save(declaration, table);
}

int alter_foreign_table(struct declaration *declaration)
{
	const struct foreign_command *command = declaration->command;
	struct definition table;

	TRY(find_table(declaration, command->name, command->lenient, &table));
	if (!table.table)
		return 0;
	for (size_t i = 0; i < command->alteration_count; i++) {
		if (reshapes(&command->alterations[i]))
			TRY(check_reshaping(declaration, &table, &command->alterations[i]));
		TRY(alter(declaration, &table, &command->alterations[i]));
	}
	TRY(check_has_columns(declaration, &table));
	return save_with_partitions(declaration, &table);
}

int drop_foreign_tables(struct declaration *declaration)
{
	const struct foreign_command *command = declaration->command;

	for (size_t i = 0; i < command->name_count; i++) {
		struct definition table;

		TRY(find_table(declaration, command->names[i], command->lenient, &table));
		if (!table.table)
			continue;
		TRY(check_has_server(declaration, &table));
		TRY(catalog_replace_table(declaration->catalog, table.table, NULL,
					  declaration->err));
	}
	return 0;
}
