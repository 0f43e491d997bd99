/* The engine for a catalog in a file. */
#include <sqlite3.h>

#include "control/catalog/engine_driver.h"

#define BUSY_TIMEOUT_MS 60000

struct sqlite_engine {
	struct engine base;
	sqlite3 *database;
	GHashTable *statements; /* by the address of their text */
};

static struct sqlite_engine *sqlite_of(struct engine *engine)
{
	return CONTAINER_OF(engine, struct sqlite_engine, base);
}

static int failed(const struct sqlite_engine *engine, struct error *err)
{
	int code = sqlite3_errcode(engine->database);
	int rc = code == SQLITE_FULL ? -ENOSPC : -EIO;

	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
		rc = -EBADMSG;
	return error_set(err, rc, "cannot use the catalog %s: %s", engine->base.name,
			 sqlite3_errmsg(engine->database));
}

static void finalize(void *statement)
{
	sqlite3_finalize(statement);
}

static int bind_cell(sqlite3_stmt *statement, int index, const struct cell *cell)
{
	switch (cell->kind) {
	case CELL_NUMBER:
		return sqlite3_bind_int64(statement, index, cell->number);
	case CELL_TEXT:
		return sqlite3_bind_text(statement, index, cell->text, -1, SQLITE_STATIC);
	case CELL_BYTES:
		return sqlite3_bind_blob64(statement, index, cell->text, cell->size, SQLITE_STATIC);
	default:
		return sqlite3_bind_null(statement, index);
	}
}

/* To SQLite, $2 is only a name: it numbers parameters in order of appearance. */
static int bind_all(sqlite3_stmt *statement, const struct cell *parameters)
{
	int code = SQLITE_OK;

	for (int i = sqlite3_bind_parameter_count(statement); parameters && i > 0 && !code; i--) {
		long number = strtol(sqlite3_bind_parameter_name(statement, i) + 1, NULL, 10);

		code = bind_cell(statement, i, &parameters[number - 1]);
	}
	return code;
}

static struct cell read_cell(sqlite3_stmt *statement, int column, struct arena *arena)
{
	int type = sqlite3_column_type(statement, column);

	if (type == SQLITE_NULL)
		return (struct cell){CELL_NULL};
	if (type == SQLITE_INTEGER)
		return (struct cell){CELL_NUMBER, sqlite3_column_int64(statement, column)};

	const void *bytes = sqlite3_column_blob(statement, column);
	size_t size = (size_t)sqlite3_column_bytes(statement, column);
	char *copy = arena_zalloc(arena, size + 1);

	if (bytes)
		memcpy(copy, bytes, size);
	return (struct cell){type == SQLITE_BLOB ? CELL_BYTES : CELL_TEXT, .text = copy, size};
}

static int step_all(struct sqlite_engine *engine, sqlite3_stmt *statement, struct result *result,
		    struct error *err)
{
	int width = result ? sqlite3_column_count(statement) : 0;
	struct buffer cells = {0};
	int rows = 0;
	int code;

	for (; (code = sqlite3_step(statement)) == SQLITE_ROW; rows++) {
		for (int column = 0; column < width; column++) {
			struct cell cell = read_cell(statement, column, result->arena);

			buffer_append(&cells, &cell, sizeof(cell));
		}
	}
	if (result)
		*result = (struct result){result->arena, (size_t)rows, (size_t)width,
					  arena_copy(result->arena, cells.data, cells.size)};
	buffer_free(&cells);
	return code == SQLITE_DONE ? rows : failed(engine, err);
}

static int query(struct engine *base, const char *sql, const struct cell *parameters,
		 struct result *result, struct error *err)
{
	struct sqlite_engine *engine = sqlite_of(base);
	sqlite3_stmt *statement = g_hash_table_lookup(engine->statements, sql);

	if (!statement &&
	    sqlite3_prepare_v2(engine->database, sql, -1, &statement, NULL) == SQLITE_OK)
		g_hash_table_insert(engine->statements, (void *)sql, statement);

	int rc = statement && bind_all(statement, parameters) == SQLITE_OK
			 ? step_all(engine, statement, result, err)
			 : failed(engine, err);

	sqlite3_reset(statement);
	return rc;
}

static int begin(struct engine *engine, struct error *err)
{
	return query(engine, "BEGIN IMMEDIATE", NULL, NULL, err);
}

static int commit(struct engine *engine, struct error *err)
{
	return query(engine, "COMMIT", NULL, NULL, err);
}

static void roll_back(struct engine *engine)
{
	sqlite3 *database = sqlite_of(engine)->database;

	if (!sqlite3_get_autocommit(database))
		sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
}

static void close_file(struct engine *base)
{
	struct sqlite_engine *engine = sqlite_of(base);

	g_hash_table_destroy(engine->statements);
	sqlite3_close(engine->database);
	g_free(engine);
}

int engine_open(const char *path, struct engine **engine, struct error *err)
{
	static const struct engine_driver driver = {query,
						    query,
						    begin,
						    commit,
						    roll_back,
						    close_file,
						    "SELECT 1 FROM sqlite_master WHERE name = $1"};
	struct sqlite_engine *fresh = g_new0(struct sqlite_engine, 1);

	/* SQLite would take a relative path that starts with "file:" for a URI. */
	engine_init(&fresh->base, &driver, g_canonicalize_filename(path, NULL));
	fresh->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
	if (sqlite3_open_v2(fresh->base.name, &fresh->database,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK ||
	    sqlite3_busy_timeout(fresh->database, BUSY_TIMEOUT_MS) != SQLITE_OK ||
	    sqlite3_exec(fresh->database, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL",
			 NULL, NULL, NULL) != SQLITE_OK) {
		int rc = failed(fresh, err);

		engine_close(&fresh->base);
		return rc;
	}
	*engine = &fresh->base;
	return 0;
}
