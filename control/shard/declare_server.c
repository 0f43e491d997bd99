/* Makes, changes and drops servers and user mappings. */
#include "control/shard/declaration.h"

static int find_login(const struct declaration *declaration, const char *server, const char *user,
		      struct catalog_login **login)
{
	return catalog_find_login(declaration->catalog, server, user, declaration->arena, login,
				  declaration->err);
}

int declaration_find_server(const struct declaration *declaration, const char *name, bool lenient,
			    struct catalog_login **server)
{
	TRY(find_login(declaration, name, LOGIN_SERVER, server));
	if (*server)
		return 0;
	error_word_sql(declaration->err, "42704", "server \"%s\" does not exist", name);
	return declaration_excuse(declaration, lenient);
}

static int change_options(const struct declaration *declaration, struct catalog_login *login)
{
	TRY(options_change(&login->options, declaration->command->options,
			   *login->user ? ON_MAPPING : ON_SERVER, declaration->arena,
			   declaration->err));
	return catalog_set_login(declaration->catalog, login, declaration->err);
}

static int check_name_is_free(const struct declaration *declaration, const char *name, bool lenient,
			      bool *is_free)
{
	struct catalog_login *server;

	TRY(find_login(declaration, name, LOGIN_SERVER, &server));
	*is_free = !server;
	if (!server)
		return 0;
	error_word_sql(declaration->err, "42710", "server \"%s\" already exists", name);
	return declaration_excuse(declaration, lenient);
}

int create_server(struct declaration *declaration)
{
	const struct foreign_command *command = declaration->command;
	struct catalog_login server = {command->server, LOGIN_SERVER};
	bool is_free;

	TRY(check_name_is_free(declaration, command->server, command->lenient, &is_free));
	return is_free ? change_options(declaration, &server) : 0;
}

int alter_server(struct declaration *declaration)
{
	struct catalog_login *server;

	TRY(declaration_find_server(declaration, declaration->command->server, false, &server));
	return change_options(declaration, server);
}

/* A server with its mappings and tables. */
struct estate {
	size_t login_count;
	struct catalog_login *logins;
	struct table_list tables;
};

static int find_estate(const struct declaration *declaration, const char *server,
		       struct estate *estate)
{
	size_t count;

	*estate = (struct estate){0};
	TRY(catalog_list_logins(declaration->catalog, declaration->arena, &estate->logins, &count,
				declaration->err));
	for (size_t i = 0; i < count; i++)
		if (strcmp(estate->logins[i].server, server) == 0)
			estate->logins[estate->login_count++] = estate->logins[i];
	return list_server_tables(declaration->snapshot, server, declaration->arena,
				  &estate->tables, declaration->err);
}

int rename_server(struct declaration *declaration)
{
	const struct foreign_command *command = declaration->command;
	struct catalog_login *server;
	struct estate estate;
	bool is_free;

	TRY(declaration_find_server(declaration, command->server, false, &server));
	TRY(check_name_is_free(declaration, command->name, false, &is_free));
	TRY(find_estate(declaration, command->server, &estate));
	for (size_t i = 0; i < estate.login_count; i++) {
		TRY(catalog_drop_login(declaration->catalog, &estate.logins[i], declaration->err));
		estate.logins[i].server = command->name;
		TRY(catalog_set_login(declaration->catalog, &estate.logins[i], declaration->err));
	}
	for (size_t i = 0; i < estate.tables.count; i++) {
		struct definition table =
			definition_read(estate.tables.items[i], declaration->arena);

		table.server = command->name;
		TRY(declaration_save(declaration, &table));
	}
	return 0;
}

static int fail_depended_on(const struct declaration *declaration, const char *kind,
			    const char *name)
{
	return error_sql(
		declaration->err, "2BP01",
		"cannot drop %s %s because other objects depend on it; use CASCADE to drop "
		"them too",
		kind, name);
}

static int drop_server(const struct declaration *declaration, const char *name)
{
	struct estate estate;

	TRY(find_estate(declaration, name, &estate));
	if (!declaration->command->cascades && (estate.login_count > 1 || estate.tables.count))
		return fail_depended_on(declaration, "server", name);
	for (size_t i = 0; i < estate.login_count; i++)
		TRY(catalog_drop_login(declaration->catalog, &estate.logins[i], declaration->err));
	for (size_t i = 0; i < estate.tables.count; i++)
		TRY(catalog_replace_table(declaration->catalog, estate.tables.items[i], NULL,
					  declaration->err));
	return 0;
}

int drop_servers(struct declaration *declaration)
{
	const struct foreign_command *command = declaration->command;

	for (size_t i = 0; i < command->name_count; i++) {
		struct catalog_login *server;

		TRY(declaration_find_server(declaration, command->names[i], command->lenient,
					    &server));
		if (server)
			TRY(drop_server(declaration, server->server));
	}
	return 0;
}

/* The extension is built in, so only what would depend on it goes. */
int drop_extension(struct declaration *declaration)
{
	struct catalog_login *logins;
	size_t count;

	TRY(catalog_list_logins(declaration->catalog, declaration->arena, &logins, &count,
				declaration->err));
	if (count && !declaration->command->cascades)
		return fail_depended_on(declaration, "extension", declaration->command->names[0]);
	for (size_t i = 0; i < count; i++)
		if (!*logins[i].user)
			TRY(drop_server(declaration, logins[i].server));
	return 0;
}

/* The owner of an embedded database is in no list of users. */
static int check_user(const struct declaration *declaration, const char *name)
{
	struct catalog_user *user;

	if (strcmp(name, LOGIN_PUBLIC) == 0 || strcmp(name, declaration->user) == 0)
		return 0;
	TRY(catalog_find_user(declaration->catalog, name, declaration->arena, &user,
			      declaration->err));
	return user ? 0 : error_sql(declaration->err, "42704", "role \"%s\" does not exist", name);
}

int create_mapping(struct declaration *declaration)
{
	const struct foreign_command *command = declaration->command;
	struct catalog_login *server, *mapping;

	TRY(check_user(declaration, command->name));
	TRY(declaration_find_server(declaration, command->server, false, &server));
	TRY(find_login(declaration, command->server, command->name, &mapping));
	if (!mapping)
		return change_options(declaration,
				      &(struct catalog_login){command->server, command->name});
	error_word_sql(declaration->err, "42710",
		       "user mapping for \"%s\" already exists for server \"%s\"", command->name,
		       command->server);
	return declaration_excuse(declaration, command->lenient);
}

/* Sets `mapping` to NULL if it is missing and the command is lenient. */
static int find_mapping(const struct declaration *declaration, struct catalog_login **mapping)
{
	const struct foreign_command *command = declaration->command;

	TRY(find_login(declaration, command->server, command->name, mapping));
	if (*mapping)
		return 0;
	error_word_sql(declaration->err, "42704",
		       "user mapping for \"%s\" does not exist for server \"%s\"", command->name,
		       command->server);
	return declaration_excuse(declaration, command->lenient);
}

int alter_mapping(struct declaration *declaration)
{
	struct catalog_login *mapping;

	TRY(find_mapping(declaration, &mapping));
	return mapping ? change_options(declaration, mapping) : 0;
}

int drop_mapping(struct declaration *declaration)
{
	struct catalog_login *mapping;

	TRY(find_mapping(declaration, &mapping));
	return mapping ? catalog_drop_login(declaration->catalog, mapping, declaration->err) : 0;
}
