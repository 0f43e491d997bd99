/* What the catalog's files share. */
#pragma once

#include "control/catalog/engine.h"
#include "weir/control/catalog/catalog.h"

struct catalog {
	char *identity;
	char *claims_path;
	/* Apart, so that a reader never waits for a commit. */
	struct engine *reader;
	struct engine *writer;
};

WEIR_MUST_CHECK int catalog_newest_version(struct catalog *catalog, int64_t *version,
					   struct error *err);
