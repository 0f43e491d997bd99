/* Reads a server's catalog for IMPORT FOREIGN SCHEMA. A column of a type that Weir lacks is text if
 * its values compare as their texts do, and is refused otherwise. */
#include "control/shard/conversion.h"
#include "control/shard/declaration.h"
#include "weir/storage/types/spelling.h"

enum field {
	TABLE,
	IS_PARTITION,
	COLUMN,
	TYPE,
	TYPE_NAME,
	IS_INEXACT,
	NOT_NULL
};

/* A schema with no tables gives one row of NULLs. A domain may be over another. */
#define COLUMNS_SQL                                                                                \
	"SELECT relname, relispartition, attname,"                                                 \
	" (WITH RECURSIVE bases AS (SELECT t.oid, t.typbasetype UNION ALL"                         \
	" SELECT b.oid, b.typbasetype FROM bases JOIN pg_type b ON b.oid = bases.typbasetype)"     \
	" SELECT oid FROM bases WHERE typbasetype = 0), format_type(atttypid, NULL),"              \
	" (SELECT to_jsonb(l) ->> 'collisdeterministic' = 'false' FROM pg_collation l"             \
	" WHERE l.oid = attcollation), attnotnull"                                                 \
	" FROM pg_namespace n LEFT JOIN (pg_class c JOIN pg_attribute ON attrelid = c.oid"         \
	" JOIN pg_type t ON t.oid = atttypid) ON relnamespace = n.oid AND attnum > 0"              \
	" AND NOT attisdropped AND relkind IN ('r', 'v', 'f', 'm', 'p')"                           \
	" WHERE nspname = %s ORDER BY c.oid, attnum"

static bool is_true(const PGresult *result, int row, enum field field)
{
	return *PQgetvalue(result, row, field) == 't';
}

/* As in postgres_fdw, a partition is imported only by name. */
static bool is_wanted(const struct foreign_command *command, const PGresult *result, int row)
{
	bool is_listed = false;

	for (size_t i = 0; i < command->name_count; i++)
		is_listed |= strcmp(command->names[i], PQgetvalue(result, row, TABLE)) == 0;
	if (!command->excepted)
		return is_listed;
	return !is_listed && !PQgetisnull(result, row, TABLE) &&
	       !is_true(result, row, IS_PARTITION);
}

static void add_table(const struct foreign_command *command, const char *name, struct arena *arena,
		      struct definitions *tables)
{
	struct definition table = {.name = arena_printf(arena, "%s", name),
				   .server = command->server};

	options_set(&table.options, "schema_name", command->name, arena);
	options_set(&table.options, "table_name", table.name, arena);
	LIST_PUSH(arena, tables->items, tables->count, table);
}

static int refuse_column(const PGresult *result, int row, const char *cause, struct error *err)
{
	return error_sql(
		err, SQLSTATE_UNSUPPORTED,
		"column \"%s\" of \"%s\" has %s, which Weir would compare differently, as "
		"bytes of text; leave the table out with EXCEPT, and declare it with CREATE "
		"FOREIGN TABLE, without the column or with it as text",
		PQgetvalue(result, row, COLUMN), PQgetvalue(result, row, TABLE), cause);
}

static int add_column(const PGresult *result, int row, struct option_list options,
		      struct arena *arena, struct definition *table, struct error *err)
{
	uint32_t oid = (uint32_t)g_ascii_strtoull(PQgetvalue(result, row, TYPE), NULL, 10);
	struct table_column column = {arena_printf(arena, "%s", PQgetvalue(result, row, COLUMN)),
				      .modifier = TYPE_NO_MODIFIER,
				      .not_null = options_flag(options, "import_not_null", true) &&
						  is_true(result, row, NOT_NULL)};

	if (remote_type_compares_as_text(oid))
		column.type = TYPE_TEXT;
	else if (!type_from_oid(oid, &column.type))
		return refuse_column(
			result, row,
			arena_printf(arena, "the type %s", PQgetvalue(result, row, TYPE_NAME)),
			err);
	if (is_true(result, row, IS_INEXACT) && options_flag(options, "import_collate", true))
		return refuse_column(result, row, "a nondeterministic collation", err);
	definition_add_column(table, column, arena);
	table->remote_names[table->column_count - 1] = column.name;
	return 0;
}

static int ask(struct shard_access *access, const struct foreign_command *command,
	       PGresult **result, struct error *err)
{
	struct shard_connection connection;
	Shard__Server *server;

	TRY(access_find_server(access, command->server, &server, err));

	int rc = connection_open(&connection, access->job, server, err);

	if (rc >= 0)
		rc = connection_ask(&connection,
				    arena_printf(access->arena, COLUMNS_SQL,
						 quote_text(access->arena, command->name)),
				    result, err);
	connection_close(&connection);
	return connection_blame(access->job, server, rc, err);
}

int import_tables(struct shard_access *access, const struct foreign_command *command,
		  struct definitions *tables, struct error *err)
{
	g_autoptr(PGresult) result = NULL;
	struct option_list options = {0};

	TRY(options_change(&options, command->options, ON_IMPORT, access->arena, err));
	TRY(ask(access, command, &result, err));
	if (PQntuples(result) == 0 || PQnfields(result) != NOT_NULL + 1)
		return error_sql(err, "HV00Q",
				 "schema \"%s\" is not present on foreign server \"%s\"",
				 command->name, command->server);
	for (int row = 0; row < PQntuples(result); row++) {
		const char *name = PQgetvalue(result, row, TABLE);

		if (!is_wanted(command, result, row))
			continue;
		if (!tables->count || strcmp(tables->items[tables->count - 1].name, name) != 0)
			add_table(command, name, access->arena, tables);
		TRY(add_column(result, row, options, access->arena,
			       &tables->items[tables->count - 1], err));
	}
	return 0;
}
