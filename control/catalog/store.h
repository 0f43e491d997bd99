/* What the catalog knows of a cluster's object store. None of it has versions. */
#pragma once

#include "weir/control/catalog/catalog.h"

/* Sets `place` to where the segments were last known to be, or to NULL for the nodes' disks. */
WEIR_MUST_CHECK int catalog_find_store(struct catalog *catalog, struct arena *arena,
				       const char **place, struct error *err);
WEIR_MUST_CHECK int catalog_set_store(struct catalog *catalog, const char *place,
				      struct error *err);

/* A seal is random text. The catalog remembers the latest few thousand. */
WEIR_MUST_CHECK int catalog_add_seal(struct catalog *catalog, const char *seal, struct error *err);
/* Returns 1 if it remembers the seal, and 0 if not. */
WEIR_MUST_CHECK int catalog_has_seal(struct catalog *catalog, const char *seal, struct error *err);

/* For a node that has come back with another folder. */
WEIR_MUST_CHECK int catalog_set_node_identity(struct catalog *catalog, uint32_t id,
					      const char *identity, struct error *err);
WEIR_MUST_CHECK int catalog_set_absent(struct catalog *catalog, uint32_t id, bool is_absent,
				       struct error *err);
