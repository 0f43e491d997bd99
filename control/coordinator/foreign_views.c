/* The views of foreign servers, user mappings and foreign tables. None shows a password. */
#include "control/coordinator/views.h"
#include "control/shard/definition.h"

static int add_logins(struct view_rows *rows, bool wants_mappings, struct error *err)
{
	struct catalog_login *logins;
	size_t count;

	TRY(catalog_list_logins(rows->session->database->catalog, rows->arena, &logins, &count,
				err));
	for (struct catalog_login *login = logins; count--; login++) {
		if ((*login->user != '\0') != wants_mappings)
			continue;
		login->options = options_without_secrets(login->options, rows->arena);
		view_add_text(rows, login->server);
		if (wants_mappings)
			view_add_text(rows, login->user);
		view_add_text(rows, rows->session->is_administrator
					    ? options_sql(login->options, rows->arena)
					    : NULL);
	}
	return 0;
}

static const struct column server_columns[] = {{"name", TYPE_TEXT}, {"options", TYPE_TEXT}};

static int fill_servers(struct view_rows *rows, struct error *err)
{
	return add_logins(rows, false, err);
}

static const struct column mapping_columns[] = {
	{"server", TYPE_TEXT}, {"user_name", TYPE_TEXT}, {"options", TYPE_TEXT}};

static int fill_mappings(struct view_rows *rows, struct error *err)
{
	return add_logins(rows, true, err);
}

static const struct column table_columns[] = {
	{"name", TYPE_TEXT},	     {"server", TYPE_TEXT},	  {"remote_schema", TYPE_TEXT},
	{"remote_table", TYPE_TEXT}, {"partition_of", TYPE_TEXT}, {"partition_bound", TYPE_TEXT},
};

static int fill_tables(struct view_rows *rows, struct error *err)
{
	struct definitions tables;

	TRY(list_definitions(rows->snapshot, rows->arena, &tables, err));
	for (const struct definition *table = tables.items; tables.count--; table++) {
		view_add_text(rows, table->name);
		view_add_text(rows, table->server);
		view_add_text(rows, table->server ? definition_remote_schema(table) : NULL);
		view_add_text(rows, table->server ? definition_remote_table(table) : NULL);
		view_add_text(rows, table->parent);
		view_add_text(rows, table->bound_sql);
	}
	return 0;
}

const struct system_view foreign_views[] = {
	{"weir", "foreign_servers", VIEW_COLUMNS(server_columns), fill_servers},
	{"weir", "foreign_tables", VIEW_COLUMNS(table_columns), fill_tables},
	{"weir", "user_mappings", VIEW_COLUMNS(mapping_columns), fill_mappings},
	{0},
};
