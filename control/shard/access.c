#include "control/shard/access.h"

#include "control/shard/source.h"

/* The server that was last asked for an estimate. */
struct adviser {
	const char *server;
	struct shard_connection connection;
	bool has_failed;
};

static int find_mapping(const struct shard_access *access, const char *server,
			struct catalog_login **mapping, struct error *err)
{
	TRY(catalog_find_login(access->catalog, server, access->user, access->arena, mapping, err));
	if (!*mapping)
		TRY(catalog_find_login(access->catalog, server, LOGIN_PUBLIC, access->arena,
				       mapping, err));
	return *mapping ? 0
			: error_sql(err, "42704",
				    "user mapping not found for \"%s\" on server \"%s\"",
				    access->user, server);
}

int access_find_server(struct shard_access *access, const char *name, Shard__Server **server,
		       struct error *err)
{
	struct catalog_login *login, *mapping;
	struct option_list options = {0};

	TRY(catalog_find_login(access->catalog, name, LOGIN_SERVER, access->arena, &login, err));
	if (!login)
		return error_sql(err, "42704", "server \"%s\" does not exist", name);
	TRY(find_mapping(access, name, &mapping, err));
	options_set(&options, "user", access->user, access->arena);
	options_add_connection(&options, login->options, access->arena);
	options_add_connection(&options, mapping->options, access->arena);
	if (g_str_has_prefix(options_find(options, "sslmode") ?: "", "verify") &&
	    !options_find(options, "sslrootcert"))
		return error_sql(err, "08001",
				 "server \"%s\": its sslmode needs the option sslrootcert", name);

	*server = ARENA_NEW(access->arena, Shard__Server, 1);
	shard__server__init(*server);
	(*server)->name = (char *)login->server;
	(*server)->conninfo = connection_string(options, access->arena);
	(*server)->trust = options_flag(mapping->options, "password_required", true)
				   ? access->trust
				   : SHARD__TRUST__ALWAYS;
	return 0;
}

Shard__Source *access_source(const struct catalog_table *root, const struct definition *table,
			     struct arena *arena)
{
	Shard__Source *source = ARENA_NEW(arena, Shard__Source, 1);

	shard__source__init(source);
	source->schema = (char *)definition_remote_schema(table);
	source->table = (char *)definition_remote_table(table);
	source->n_columns = root->column_count;
	source->columns = ARENA_NEW(arena, char *, root->column_count);
	for (size_t i = 0; i < root->column_count; i++) {
		const char *name = root->columns[i].name;
		size_t own = definition_find_column(table, name);

		source->columns[i] =
			(char *)((own < table->column_count ? table->remote_names[own] : NULL)
					 ?: name);
	}
	return source;
}

int32_t *access_modifiers(const struct catalog_table *table, struct arena *arena)
{
	int32_t *modifiers = ARENA_NEW(arena, int32_t, table->column_count);

	for (size_t i = 0; i < table->column_count; i++)
		modifiers[i] = table->columns[i].modifier;
	return modifiers;
}

void access_release(struct shard_access *access)
{
	if (access->adviser)
		connection_close(&access->adviser->connection);
	access->adviser = NULL;
}

static struct adviser *find_adviser(struct shard_access *access, const char *name)
{
	Shard__Server *server;
	struct error unused;

	if (access->adviser && strcmp(access->adviser->server, name) == 0)
		return access->adviser;
	access_release(access);

	struct adviser *adviser = access->adviser = ARENA_NEW(access->arena, struct adviser, 1);

	adviser->server = name;
	adviser->has_failed =
		access_find_server(access, name, &server, &unused) < 0 ||
		connection_open(&adviser->connection, access->job, server, &unused) < 0;
	return adviser;
}

double access_estimate(struct shard_access *access, const struct catalog_table *root,
		       const struct definition *table, const struct plan *remote)
{
	struct adviser *adviser = find_adviser(access, table->server);
	struct source source = {&adviser->connection, access_source(root, table, access->arena),
				remote, access_modifiers(root, access->arena)};
	struct error unused;
	double rows = -1;

	if (!adviser->has_failed)
		adviser->has_failed = source_estimate(&source, &rows, &unused) < 0;
	return rows;
}
