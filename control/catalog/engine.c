#include "control/catalog/engine.h"

#include <glib.h>
#include <sqlite3.h>

#define BUSY_TIMEOUT_MS 60000

struct engine {
	GRecMutex lock; /* held for a query, and for a whole transaction */
	char *path;
	sqlite3 *database;
	GHashTable *statements; /* by the address of their text */
};

static int failed(const struct engine *engine, struct error *err)
{
	int code = sqlite3_errcode(engine->database);
	int rc = code == SQLITE_FULL ? -ENOSPC : -EIO;

	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
		rc = -EBADMSG;
	return error_set(err, rc, "cannot use the catalog %s: %s", engine->path,
			 sqlite3_errmsg(engine->database));
}

static void finalize(void *statement)
{
	sqlite3_finalize(statement);
}

int engine_open(const char *path, struct engine **engine, struct error *err)
{
	struct engine *fresh = g_new0(struct engine, 1);

	g_rec_mutex_init(&fresh->lock);
	/* SQLite would take a relative path that starts with "file:" for a URI. */
	fresh->path = g_canonicalize_filename(path, NULL);
	fresh->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
	if (sqlite3_open_v2(fresh->path, &fresh->database,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK ||
	    sqlite3_busy_timeout(fresh->database, BUSY_TIMEOUT_MS) != SQLITE_OK ||
	    sqlite3_exec(fresh->database, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL",
			 NULL, NULL, NULL) != SQLITE_OK) {
		int rc = failed(fresh, err);

		engine_close(fresh);
		return rc;
	}
	*engine = fresh;
	return 0;
}

void engine_close(struct engine *engine)
{
	if (!engine)
		return;
	g_hash_table_destroy(engine->statements);
	sqlite3_close(engine->database);
	g_rec_mutex_clear(&engine->lock);
	g_free(engine->path);
	g_free(engine);
}

const char *engine_name(const struct engine *engine)
{
	return engine->path;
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

static int step_all(struct engine *engine, sqlite3_stmt *statement, struct result *result,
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

int engine_query(struct engine *engine, const char *sql, const struct cell *parameters,
		 struct result *result, struct error *err)
{
	g_rec_mutex_lock(&engine->lock);

	sqlite3_stmt *statement = g_hash_table_lookup(engine->statements, sql);

	if (!statement &&
	    sqlite3_prepare_v2(engine->database, sql, -1, &statement, NULL) == SQLITE_OK)
		g_hash_table_insert(engine->statements, (void *)sql, statement);

	int rc = statement && bind_all(statement, parameters) == SQLITE_OK
			 ? step_all(engine, statement, result, err)
			 : failed(engine, err);

	sqlite3_reset(statement);
	g_rec_mutex_unlock(&engine->lock);
	return rc;
}

int engine_has_table(struct engine *engine, const char *name, struct error *err)
{
	return engine_query(engine, "SELECT 1 FROM sqlite_master WHERE name = $1",
			    PARAMETERS(cell_text(name)), NULL, err);
}

int engine_begin(struct engine *engine, struct error *err)
{
	g_rec_mutex_lock(&engine->lock);

	int rc = engine_query(engine, "BEGIN IMMEDIATE", NULL, NULL, err);

	if (rc < 0)
		g_rec_mutex_unlock(&engine->lock);
	return rc;
}

int engine_end(struct engine *engine, int rc, struct error *err)
{
	if (rc >= 0)
		rc = engine_query(engine, "COMMIT", NULL, NULL, err);
	if (!sqlite3_get_autocommit(engine->database))
		sqlite3_exec(engine->database, "ROLLBACK", NULL, NULL, NULL);
	g_rec_mutex_unlock(&engine->lock);
	return rc;
}
