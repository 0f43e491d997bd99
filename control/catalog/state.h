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

/* Makes the tables, or brings them to the newest format, in one transaction. */
WEIR_MUST_CHECK int schema_prepare(struct engine *engine, struct error *err);

/* Within a change to the table. */
WEIR_MUST_CHECK int contents_record(struct engine *engine, const struct catalog_table *table,
				    struct error *err);
