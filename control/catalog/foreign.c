/* A login's options are stored as one value: each name and value in turn, with a NUL after it. */
#include "control/catalog/foreign.h"

#include "control/catalog/state.h"

#define LOGIN_FIELDS "SELECT server, user_name, options FROM foreign_logins"

static int decode_options(const struct cell *cell, struct arena *arena, struct option_list *options,
			  struct error *err)
{
	const char *next = cell->text;
	size_t strings = 0;

	for (size_t i = 0; i < cell->size; i++)
		strings += !next[i];
	if (strings % 2 || (cell->size && next[cell->size - 1]))
		return error_set(err, -EBADMSG, "the catalog's record of a server is damaged");

	struct table_option *items = ARENA_NEW(arena, struct table_option, strings / 2);

	for (size_t i = 0; i < strings / 2; i++) {
		items[i] = (struct table_option){next, next + strlen(next) + 1};
		next = items[i].value + strlen(items[i].value) + 1;
	}
	*options = (struct option_list){strings / 2, items};
	return 0;
}

static int decode_logins(const struct result *result, struct catalog_login **logins,
			 struct error *err)
{
	*logins = ARENA_NEW(result->arena, struct catalog_login, result->row_count);
	for (size_t i = 0; i < result->row_count; i++) {
		const struct cell *cells = result_row(result, i);

		(*logins)[i] = (struct catalog_login){cells[0].text, cells[1].text};
		TRY(decode_options(&cells[2], result->arena, &(*logins)[i].options, err));
	}
	return 0;
}

int catalog_find_login(struct catalog *catalog, const char *server, const char *user,
		       struct arena *arena, struct catalog_login **login, struct error *err)
{
	struct result result = {arena};

	*login = NULL;
	TRY(engine_query(catalog->reader, LOGIN_FIELDS " WHERE server = $1 AND user_name = $2",
			 PARAMETERS(cell_text(server), cell_text(user)), &result, err));
	return result.row_count ? decode_logins(&result, login, err) : 0;
}

int catalog_list_logins(struct catalog *catalog, struct arena *arena, struct catalog_login **logins,
			size_t *count, struct error *err)
{
	struct result result = {arena};

	TRY(engine_query(catalog->reader, LOGIN_FIELDS " ORDER BY server, user_name", NULL, &result,
			 err));
	*count = result.row_count;
	return decode_logins(&result, logins, err);
}

int catalog_drop_mappings(struct catalog *catalog, const char *user, struct error *err)
{
	return engine_query(catalog->writer, "DELETE FROM foreign_logins WHERE user_name = $1",
			    PARAMETERS(cell_text(user)), NULL, err);
}

int catalog_set_login(struct catalog *catalog, const struct catalog_login *login, struct error *err)
{
	struct buffer bytes = {0};

	for (size_t i = 0; i < login->options.count; i++) {
		const struct table_option *option = &login->options.items[i];

		buffer_append(&bytes, option->name, strlen(option->name) + 1);
		buffer_append(&bytes, option->value, strlen(option->value) + 1);
	}

	int rc = engine_query(
		catalog->writer,
		"INSERT INTO foreign_logins VALUES ($1, $2, $3)"
		" ON CONFLICT (server, user_name) DO UPDATE SET options = $3",
		PARAMETERS(cell_text(login->server), cell_text(login->user), cell_bytes(&bytes)),
		NULL, err);

	buffer_free(&bytes);
	return rc;
}

int catalog_drop_login(struct catalog *catalog, const struct catalog_login *login,
		       struct error *err)
{
	return engine_query(
		catalog->writer, "DELETE FROM foreign_logins WHERE server = $1 AND user_name = $2",
		PARAMETERS(cell_text(login->server), cell_text(login->user)), NULL, err);
}

int catalog_declaration_begin(struct catalog *catalog, struct error *err)
{
	return engine_begin(catalog->writer, err);
}

int catalog_declaration_end(struct catalog *catalog, int rc, struct error *err)
{
	return engine_end(catalog->writer, rc, err);
}

/* Each table takes a version for its id. No snapshot can be of any but the declaration's last. */
int catalog_replace_table(struct catalog *catalog, const struct catalog_table *old,
			  const struct catalog_table *fresh, struct error *err)
{
	TRY(change_next_version(catalog->writer, err));
	if (old)
		TRY(change_drop_table(catalog->writer, old, err));
	if (!fresh)
		return 0;

	struct catalog_table made = {.name = fresh->name,
				     .column_count = fresh->column_count,
				     .columns = fresh->columns,
				     .option_count = fresh->option_count,
				     .options = fresh->options};

	return change_create_table(catalog->writer, &made, err);
}
