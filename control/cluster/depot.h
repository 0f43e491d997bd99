/* The object store as the appliance sees it: a folder, named for the database, that this catalog
 * and no other copy of it may change. Any thread may use a depot. */
#pragma once

#include "weir/control/catalog/catalog.h"
#include "weir/control/config/config.h"

struct depot;

/* Sets `depot` to NULL if the config has no store. Fails if the segments are not where the config
 * says. It asks the store only if that is another place than last time. */
WEIR_MUST_CHECK int depot_open(const struct config *config, struct catalog *catalog,
			       struct depot **depot, struct error *err);
/* Makes every call fail soon. */
void depot_stop(struct depot *depot);
void depot_close(struct depot *depot);

/* Call it before files are written. Fails if another copy of the catalog has used the store. */
WEIR_MUST_CHECK int depot_allow_write(struct depot *depot, struct job *job, struct error *err);
/* Call it once they are written. It always asks the store: a copy that has taken the folder
 * meanwhile has also taken them for garbage. */
WEIR_MUST_CHECK int depot_allow_commit(struct depot *depot, struct job *job, struct error *err);
/* Removes the objects and open uploads that catalog_keep_garbage() keeps. */
WEIR_MUST_CHECK int depot_collect(struct depot *depot, struct error *err);
