/* Every table is made whole and then attached, which keeps its columns' order and options. */
#include "control/shard/dump.h"

#include "control/shard/definition.h"
#include "control/shard/deparse.h"
#include "weir/storage/types/spelling.h"

static const char *options_clause(struct option_list options, struct arena *arena)
{
	return options.count ? arena_printf(arena, " OPTIONS (%s)", options_sql(options, arena))
			     : "";
}

static const char *login_sql(const struct catalog_login *login, const char *user,
			     struct arena *arena)
{
	const char *server = quote_name(arena, login->server);
	const char *options = options_clause(options_without_secrets(login->options, arena), arena);

	if (!*login->user)
		return arena_printf(arena, "CREATE SERVER %s FOREIGN DATA WRAPPER postgres_fdw%s",
				    server, options);
	return arena_printf(arena, "CREATE USER MAPPING FOR %s SERVER %s%s",
			    strcmp(login->user, user) ? quote_name(arena, login->user)
						      : "CURRENT_USER",
			    server, options);
}

/* The key was kept as it was written, and may end in a comment. */
static const char *table_sql(const struct definition *table, struct arena *arena)
{
	struct buffer sql = {0};

	buffer_printf(&sql, "CREATE %sTABLE %s (", table->server ? "FOREIGN " : "",
		      quote_name(arena, table->name));
	for (size_t i = 0; i < table->column_count; i++) {
		const struct table_column *column = &table->columns[i];
		struct option_list options = {0};

		options_set(&options, "column_name", table->remote_names[i], arena);
		buffer_printf(&sql, "%s%s ", i ? ", " : "", quote_name(arena, column->name));
		type_format(column->type, column->modifier, &sql);
		buffer_printf(&sql, "%s%s", options_clause(options, arena),
			      column->not_null ? " NOT NULL" : "");
	}
	if (table->server)
		buffer_printf(&sql, ") SERVER %s%s", quote_name(arena, table->server),
			      options_clause(table->options, arena));
	else
		buffer_printf(&sql, ") %s%s", table->key.sql,
			      strstr(table->key.sql, "--") ? "\n" : "");
	return keep_sql(arena, &sql);
}

int shard_dump(struct catalog *catalog, struct catalog_snapshot *snapshot, const char *user,
	       struct arena *arena, dump_visitor *visit, void *context, struct error *err)
{
	struct catalog_login *logins;
	struct definitions tables;
	size_t count;

	TRY(catalog_list_logins(catalog, arena, &logins, &count, err));
	TRY(list_definitions(snapshot, arena, &tables, err));
	for (size_t i = 0; i < count; i++)
		visit(context, *logins[i].user ? "user mapping" : "server", logins[i].server,
		      login_sql(&logins[i], user, arena));
	for (size_t i = 0; i < tables.count; i++)
		visit(context, "foreign table", tables.items[i].name,
		      table_sql(&tables.items[i], arena));
	for (const struct definition *table = tables.items; tables.count--; table++)
		if (table->parent)
			visit(context, "partition", table->name,
			      arena_printf(arena, "ALTER TABLE %s ATTACH PARTITION %s %s",
					   quote_name(arena, table->parent),
					   quote_name(arena, table->name), table->bound_sql));
	return 0;
}
