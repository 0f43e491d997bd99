#include "tools/cli/ctl_placement.h"

#include <glib.h>

#include "tools/cli/progress.h"

#define BAR_WIDTH "40"
#define BAR "########################################"

static int print_of_table(const struct control *control, const char *sql, const char *table,
			  struct error *err)
{
	PGresult *result;

	TRY(remote_query(control->connection, "SELECT 1 FROM weir.tables WHERE name = $1", 1,
			 &table, &result, err));

	bool exists = PQntuples(result) > 0;

	PQclear(result);
	return exists ? control_print(control, sql, table, err)
		      : error_sql(err, "42P01", "table \"%s\" does not exist", table);
}

int control_show_placement(const struct control *control, const char *table, struct error *err)
{
	static const char facts[] =
		"SELECT * FROM weir.placement WHERE table_name = $1 ORDER BY node";
	static const char chart[] =
		"WITH shares AS (SELECT * FROM weir.placement WHERE table_name = $1)"
		" SELECT node, buckets, row_count, pg_size_pretty(bytes) AS size,"
		" round(100 * of_mean::numeric, 1) AS \"% of mean\","
		" substring('" BAR "', 1, round(" BAR_WIDTH ".0 * row_count /"
		" (SELECT greatest(max(row_count), 1) FROM shares))::int) AS rows"
		" FROM shares ORDER BY node";

	return print_of_table(control, control->format == FORMAT_JSON ? facts : chart, table, err);
}

int control_show_moves(const struct control *control, const char *table, struct error *err)
{
	return print_of_table(
		control, "SELECT * FROM weir.moves WHERE table_name = $1 ORDER BY source, target",
		table, err);
}

/* The bar asks over a connection of its own, since the other is busy with the call. */
struct watcher {
	const char *url;
	PGconn *connection;
};

static void poll_migration(void *context, uint64_t *done, uint64_t *total)
{
	struct watcher *watcher = context;
	struct error ignored;
	PGresult *result;

	*done = *total = 0;
	if ((!watcher->connection &&
	     remote_connect(watcher->url, &watcher->connection, &ignored) < 0) ||
	    remote_query(
		    watcher->connection,
		    "SELECT rows_copied, row_count FROM weir.migrations ORDER BY id DESC LIMIT 1",
		    0, NULL, &result, &ignored) < 0)
		return;
	if (PQntuples(result)) {
		*done = g_ascii_strtoull(PQgetvalue(result, 0, 0), NULL, 10);
		*total = g_ascii_strtoull(PQgetvalue(result, 0, 1), NULL, 10);
	}
	PQclear(result);
}

static int call_with_bar(const struct control *control, const char *procedure, const char *argument,
			 struct error *err)
{
	struct watcher watcher = {control->url};
	struct progress_bar *bar = progress_start("rows", poll_migration, &watcher);
	int rc = control_call(control, procedure, argument, err);

	progress_stop(bar);
	PQfinish(watcher.connection);
	return rc;
}

int control_migrate(const struct control *control, const char *procedure, const char *argument,
		    struct error *err)
{
	PGresult *last;

	TRY(remote_query(control->connection, "SELECT coalesce(max(id), 0) FROM weir.migrations", 0,
			 NULL, &last, err));

	int rc = call_with_bar(control, procedure, argument, err)
			 ?: control_print(control,
					  "SELECT * FROM weir.migrations WHERE id > $1 ORDER BY id",
					  PQgetvalue(last, 0, 0), err);

	PQclear(last);
	return rc;
}
