/* Users. They have no versions: a change is one statement, and shows at once. */
#include "control/catalog/state.h"

#define USER_FIELDS "SELECT name, verifier, read_only FROM users"

/* Returns how many rows the statement gave back. */
static int change_user(struct catalog *catalog, const char *sql, const struct catalog_user *user,
		       struct error *err)
{
	return engine_query(catalog->writer, sql,
			    PARAMETERS(cell_text(user->name), cell_text(user->verifier),
				       cell_number(user->read_only)),
			    NULL, err);
}

static int change_existing_user(struct catalog *catalog, const char *sql,
				const struct catalog_user *user, struct error *err)
{
	int changed = change_user(catalog, sql, user, err);

	return changed ? MIN(changed, 0)
		       : error_sql(err, "42704", "role \"%s\" does not exist", user->name);
}

int catalog_add_user(struct catalog *catalog, const struct catalog_user *user, struct error *err)
{
	int added = change_user(
		catalog, "INSERT INTO users VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING 1",
		user, err);

	return added ? MIN(added, 0)
		     : error_sql(err, "42710", "role \"%s\" already exists", user->name);
}

int catalog_update_user(struct catalog *catalog, const struct catalog_user *user, struct error *err)
{
	return change_existing_user(
		catalog,
		"UPDATE users SET verifier = $2, read_only = $3 WHERE name = $1 RETURNING 1", user,
		err);
}

int catalog_drop_user(struct catalog *catalog, const char *name, struct error *err)
{
	return change_existing_user(catalog, "DELETE FROM users WHERE name = $1 RETURNING 1",
				    &(struct catalog_user){name}, err);
}

static struct catalog_user *users_of(const struct result *result)
{
	struct catalog_user *users =
		ARENA_NEW(result->arena, struct catalog_user, result->row_count);

	for (size_t i = 0; i < result->row_count; i++) {
		const struct cell *cells = result_row(result, i);

		users[i] =
			(struct catalog_user){cells[0].text, cells[1].text, cells[2].number != 0};
	}
	return users;
}

int catalog_find_user(struct catalog *catalog, const char *name, struct arena *arena,
		      struct catalog_user **user, struct error *err)
{
	struct result result = {arena};

	TRY(engine_query(catalog->reader, USER_FIELDS " WHERE name = $1",
			 PARAMETERS(cell_text(name)), &result, err));
	*user = result.row_count ? users_of(&result) : NULL;
	return 0;
}

int catalog_list_users(struct catalog *catalog, struct arena *arena, struct catalog_user **users,
		       size_t *count, struct error *err)
{
	struct result result = {arena};

	TRY(engine_query(catalog->reader, USER_FIELDS " ORDER BY name", NULL, &result, err));
	*users = users_of(&result);
	*count = result.row_count;
	return 0;
}
