#include "tests/fuzz/rig.h"

#include <stdlib.h>

#include "control/coordinator/embedded.h"
#include "control/coordinator/state.h"
#include "tests/support/test.h"
#include "weir/control/coordinator/statement.h"

#define MEMORY_LIMIT (256 * MIB)
/* More of a result shows nothing new. */
#define RESULT_ROWS_MAX 5000

static char *folder;
static char *database_folder;
static struct database *database;
static int64_t version;
static struct read_hook *read_hook;
static typeof(((struct backend *)NULL)->begin_read) begin_embedded_read;

static int use_rows(struct row_sink *sink, unsigned worker, const struct batch *batch,
		    struct error *err)
{
	struct buffer text = {0};

	(void)sink, (void)worker, (void)err;
	for (const struct vector *column = batch->columns;
	     column < batch->columns + batch->column_count; column++)
		for (size_t row = 0; row < batch->rows; row++, text.size = 0)
			if (!vector_is_null(column, row))
				value_format(column->type, column->values[row], NULL, &text);
	buffer_free(&text);
	return 0;
}

struct row_sink rig_sink = {use_rows};

static ssize_t read_nothing(struct copy_channel *channel, void *bytes, size_t capacity,
			    struct error *err)
{
	(void)channel, (void)bytes, (void)capacity, (void)err;
	return 0;
}

static int drop_row(struct copy_channel *channel, struct span row, struct error *err)
{
	(void)channel, (void)row, (void)err;
	return 0;
}

static int run_prepared(struct statement *statement, struct error *err)
{
	struct cursor *cursor;
	struct batch batch;
	int rc = EXECUTION_ROWS;

	if (statement_shape(statement)->parameter_count)
		return 0;
	TRY(statement_run(statement, NULL, &(struct copy_channel){read_nothing, drop_row}, &cursor,
			  err));
	for (size_t rows = 0; rows < RESULT_ROWS_MAX; rows += batch.rows) {
		rc = cursor_next(cursor, NO_DEADLINE, &batch, err);
		if (rc != EXECUTION_ROWS)
			break;
		use_rows(NULL, 0, &batch, err);
	}
	cursor_close(cursor);
	return MIN(rc, 0);
}

static int run_as(const char *user, const char *sql, struct error *err)
{
	g_autofree struct span *texts = NULL;
	struct session *session;
	size_t count = 0;

	must(session_open(database, &(struct session_options){user}, &session, err), err);
	must(session_set_default(session, "statement_timeout", user ? "1s" : "0", err), err);

	int rc = statement_split(session, sql, &texts, &count, err);

	for (size_t i = 0; rc >= 0 && i < count; i++) {
		struct statement *statement;

		rc = statement_prepare(session, texts[i], NULL, 0, &statement, err);
		if (rc >= 0) {
			rc = run_prepared(statement, err);
			statement_free(statement);
		}
	}
	session_close(session);
	return rc;
}

static void fill_tables(void)
{
	g_autoptr(GString) sql = g_string_new("INSERT INTO flows VALUES (NULL, NULL, NULL, NULL, "
					      "NULL, NULL, NULL, NULL, NULL)");
	g_autofree char *tables = NULL;
	struct error err;

	if (!g_file_get_contents("tests/e2e/sql/tables.sql", &tables, NULL, NULL))
		g_error("run this from the project's root");
	for (int i = 0; i < 40; i++)
		g_string_append_printf(
			sql,
			", (%d, %d, %d000000007, %d.25, %d.5, '%s%d', '%s%d', '2024-03-31 00:%d', "
			"%s)",
			i - 3, i % 4, i * i, i, i % 7, i % 3 ? "S" : "a longer state ", i % 5,
			i % 6 ? "10.0.0." : "2001:db8::", i, i, i % 2 ? "true" : "false");
	g_string_append(
		sql, "; INSERT INTO few SELECT * FROM flows WHERE i < 3;"
		     "INSERT INTO many SELECT * FROM flows;"
		     "CREATE TABLE indexed WITH (distribute_by = 'j', buckets = 2, order_by = 'i', "
		     "bloom = 't, a') AS SELECT * FROM flows UNION ALL SELECT * FROM many;"
		     "CREATE TABLE coded WITH (order_by = 'i') AS SELECT x.i * 41 + y.i AS i, x.j, "
		     "x.b, x.n, x.f, x.t, x.a, y.s, y.o FROM flows x, many y;"
		     "CREATE USER " RIG_USER);
	must(run_as(NULL, tables, &err), &err);
	must(run_as(NULL, sql->str, &err), &err);
}

static int begin_read(struct backend *backend, struct table_read *read, struct error *err)
{
	TRY(begin_embedded_read(backend, read, err));
	if (read_hook)
		read_hook->change(read_hook, read);
	return 0;
}

static int64_t newest_version(void)
{
	struct error err;
	int64_t newest;

	must(catalog_newest_version(database->catalog, &newest, &err), &err);
	return newest;
}

static void close_database(void)
{
	g_clear_pointer(&database, database_close);
	g_clear_pointer(&database_folder, test_remove_folder);
}

static void close_rig(void)
{
	close_database();
	test_remove_folder(folder);
}

const char *rig_folder(void)
{
	if (!folder) {
		folder = test_make_folder();
		atexit(close_rig);
	}
	return folder;
}

char *rig_write_file(const char *name, struct span bytes)
{
	char *path = g_build_filename(rig_folder(), name, NULL);

	/* With no flags, GLib would leave the end of a longer file. */
	unlink(path);
	if (!g_file_set_contents_full(path, bytes.data, (gssize)bytes.size,
				      G_FILE_SET_CONTENTS_NONE, 0600, NULL))
		g_error("cannot write %s", path);
	return path;
}

struct database *rig_database(void)
{
	struct error err;

	if (database && newest_version() == version)
		return database;
	rig_folder();
	close_database();
	database_folder = test_make_folder();

	struct database_options options = {database_folder,
					   {.threads = 1, .memory_limit = MEMORY_LIMIT},
					   embedded_backend_create(database_folder)};

	begin_embedded_read = options.backend->begin_read;
	options.backend->begin_read = begin_read;
	must(database_open(&options, &database, &err), &err);
	fill_tables();
	version = newest_version();
	return database;
}

struct catalog *rig_catalog(void)
{
	return rig_database()->catalog;
}

int rig_run(const char *sql, struct read_hook *hook, struct error *err)
{
	rig_database();
	read_hook = hook;

	int rc = run_as(RIG_USER, sql, err);

	read_hook = NULL;
	return rc;
}

void rig_start_job(struct job *job)
{
	job_init(job, NULL, MEMORY_LIMIT, 1, NULL);
}
