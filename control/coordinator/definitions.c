/* weir.definitions: the statements that would make the database again, in an order that works. */
#include "control/catalog/foreign.h"
#include "control/catalog/ledgers.h"
#include "control/coordinator/views.h"
#include "control/maintain/retention.h"
#include "control/shard/dump.h"
#include "weir/storage/types/spelling.h"

static const struct column definition_columns[] = {
	{"number", TYPE_INT4}, {"kind", TYPE_TEXT}, {"name", TYPE_TEXT}, {"statement", TYPE_TEXT}};

static void add_definition(struct view_rows *rows, const char *kind, const char *name,
			   const char *statement)
{
	view_add_datum(rows, (datum)(rows->cells.size / sizeof(struct scalar) /
					     COUNT_OF(definition_columns) +
				     1));
	view_add_text(rows, kind);
	view_add_text(rows, name);
	view_add_text(rows, statement);
}

/* The administrator comes from the config, and alone may see the others' verifiers. */
static int add_users(struct view_rows *rows, struct error *err)
{
	struct database *database = rows->session->database;
	struct arena *arena = rows->arena;
	struct catalog_user *users;
	size_t count = 0;

	if (rows->session->is_administrator)
		TRY(catalog_list_users(database->catalog, arena, &users, &count, err));
	for (size_t i = 0; i < count; i++) {
		const struct catalog_user *user = &users[i];

		if (g_strcmp0(user->name, database->administrator) != 0)
			add_definition(rows, "user", user->name,
				       arena_printf(arena, "CREATE USER %s%s PASSWORD %s",
						    quote_name(arena, user->name),
						    user->read_only ? " NOSUPERUSER" : "",
						    user->verifier
							    ? quote_text(arena, user->verifier)
							    : "NULL"));
	}
	return 0;
}

static void format_options(const struct catalog_table *table, struct arena *arena,
			   struct buffer *sql)
{
	size_t count = 0;

	for (size_t i = 0; i < table->option_count; i++)
		if (strcmp(table->options[i].name, OPTION_RETENTION) != 0)
			buffer_printf(sql, "%s%s = %s", count++ ? ", " : " WITH (",
				      table->options[i].name,
				      quote_text(arena, table->options[i].value));
	buffer_printf(sql, "%s", count ? ")" : "");
}

static void add_table(struct view_rows *rows, const struct catalog_table *table)
{
	struct arena *arena = rows->arena;

	struct buffer sql = {arena->budget};

	buffer_printf(&sql, "CREATE TABLE %s (", quote_name(arena, table->name));
	for (size_t i = 0; i < table->column_count; i++) {
		const struct table_column *column = &table->columns[i];

		buffer_printf(&sql, "%s ", quote_name(arena, column->name));
		type_format(column->type, column->modifier, &sql);
		buffer_printf(&sql, "%s%s", column->not_null ? " NOT NULL" : "",
			      i + 1 < table->column_count ? ", " : ")");
	}
	format_options(table, arena, &sql);
	add_definition(rows, "table", table->name, (const char *)sql.data);
	buffer_free(&sql);
}

/* It comes after the views have read the rows, and stands apart so that a restore can leave it out.
 */
static void add_retention(struct view_rows *rows, const struct catalog_table *table)
{
	struct arena *arena = rows->arena;
	const char *retention = catalog_option(table, OPTION_RETENTION);

	if (retention)
		add_definition(rows, "retention", table->name,
			       arena_printf(arena, "ALTER TABLE %s SET (" OPTION_RETENTION " = %s)",
					    quote_name(arena, table->name),
					    quote_text(arena, retention)));
}

/* A view's statement is read in the zone that it was first run in. */
static int add_views(struct view_rows *rows, struct error *err)
{
	struct arena *arena = rows->arena;
	const char *zone = "";
	struct catalog_view *views;
	size_t count;

	TRY(catalog_list_views(rows->snapshot, 0, arena, &views, &count, err));
	for (size_t i = 0; i < count; i++) {
		if (strcmp(views[i].zone, zone) != 0)
			add_definition(rows, "setting", "TimeZone",
				       arena_printf(arena, "SET TIME ZONE %s",
						    quote_text(arena, views[i].zone)));
		zone = views[i].zone;
		add_definition(rows, "view", views[i].name, views[i].definition);
	}
	return 0;
}

static void add_foreign(void *rows, const char *kind, const char *name, const char *statement)
{
	add_definition(rows, kind, name, statement);
}

static int fill_definitions(struct view_rows *rows, struct error *err)
{
	const struct catalog_table *tables;
	size_t count;

	TRY(add_users(rows, err));
	TRY(catalog_list_tables(rows->snapshot, &tables, &count, err));
	for (size_t i = 0; i < count; i++)
		if (!table_is_foreign(&tables[i]))
			add_table(rows, &tables[i]);
	TRY(add_views(rows, err));
	for (size_t i = 0; i < count; i++)
		add_retention(rows, &tables[i]);
	if (!rows->session->is_administrator)
		return 0;
	return shard_dump(rows->session->database->catalog, rows->snapshot, rows->session->user,
			  rows->arena, add_foreign, rows, err);
}

const struct system_view definition_views[] = {
	{"weir", "definitions", VIEW_COLUMNS(definition_columns), fill_definitions},
	{0},
};
