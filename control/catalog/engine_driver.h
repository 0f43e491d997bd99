/* What each kind of SQL database gives engine.c. */
#pragma once

#include <glib.h>

#include "control/catalog/engine.h"

typedef int engine_asker(struct engine *engine, const char *sql, const struct cell *parameters,
			 struct result *result, struct error *err);

/* Each is called with the engine's lock held, and is as engine.h describes it. */
struct engine_driver {
	engine_asker *query;
	engine_asker *recall;
	int (*begin)(struct engine *engine, struct error *err);
	int (*commit)(struct engine *engine, struct error *err);
	/* Also follows a begin or a commit that has failed. */
	void (*roll_back)(struct engine *engine);
	void (*close)(struct engine *engine);
	const char *table_query; /* gives a row if there is a table named $1 */
};

struct engine {
	const struct engine_driver *driver;
	char *name;
	GRecMutex lock; /* held for a query, and for a whole transaction */
};

/* Takes over `name`. */
void engine_init(struct engine *engine, const struct engine_driver *driver, char *name);
