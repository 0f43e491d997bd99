/* Lets threads take turns at a connection, whatever its kind. */
#include "control/catalog/engine_driver.h"

void engine_init(struct engine *engine, const struct engine_driver *driver, char *name)
{
	engine->driver = driver;
	engine->name = name;
	g_rec_mutex_init(&engine->lock);
}

void engine_close(struct engine *engine)
{
	if (!engine)
		return;
	g_rec_mutex_clear(&engine->lock);
	g_free(engine->name);
	engine->driver->close(engine);
}

const char *engine_name(const struct engine *engine)
{
	return engine->name;
}

static int ask(struct engine *engine, engine_asker *asker, const char *sql,
	       const struct cell *parameters, struct result *result, struct error *err)
{
	g_rec_mutex_lock(&engine->lock);

	int rc = asker(engine, sql, parameters, result, err);

	g_rec_mutex_unlock(&engine->lock);
	return rc;
}

int engine_query(struct engine *engine, const char *sql, const struct cell *parameters,
		 struct result *result, struct error *err)
{
	return ask(engine, engine->driver->query, sql, parameters, result, err);
}

int engine_recall(struct engine *engine, const char *sql, const struct cell *parameters,
		  struct result *result, struct error *err)
{
	return ask(engine, engine->driver->recall, sql, parameters, result, err);
}

int engine_has_table(struct engine *engine, const char *name, struct error *err)
{
	return engine_query(engine, engine->driver->table_query, PARAMETERS(cell_text(name)), NULL,
			    err);
}

int engine_begin(struct engine *engine, struct error *err)
{
	g_rec_mutex_lock(&engine->lock);

	int rc = engine->driver->begin(engine, err);

	return rc < 0 ? engine_end(engine, rc, err) : 0;
}

int engine_end(struct engine *engine, int rc, struct error *err)
{
	if (rc >= 0)
		rc = engine->driver->commit(engine, err);
	if (rc < 0)
		engine->driver->roll_back(engine);
	g_rec_mutex_unlock(&engine->lock);
	return rc;
}
