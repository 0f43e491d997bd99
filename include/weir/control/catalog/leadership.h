/* The right to use a catalog in PostgreSQL, which one appliance has at a time. The leader holds a
 * lock there, which goes when its process dies or falls silent for 5 seconds. Whoever takes the
 * lock next begins a new epoch, and every call of the old leader's catalog fails from then on. */
#pragma once

#include "weir/control/catalog/catalog.h"

struct leadership;

WEIR_MUST_CHECK int leadership_check_url(const char *url, struct error *err);
/* Connects to nothing yet. `address` tells this appliance from the others. The folder remembers
 * which catalog it has served, and is refused any other. */
WEIR_MUST_CHECK int leadership_open(const char *url, const char *folder, const char *address,
				    struct leadership **leadership, struct error *err);
/* Gives up the lead. The catalog has been closed. Takes NULL. */
void leadership_close(struct leadership *leadership);

/* Looks at the catalog and changes nothing. Returns 1 if it holds a database, and 0 if it is empty.
 * Fails with -ECONNRESET if the server is away, and otherwise if trying again would not help. */
WEIR_MUST_CHECK int leadership_inspect(struct leadership *leadership, struct error *err);
/* Returns 1 if it now leads, and 0 if another does. Fails as leadership_inspect() does. Once it
 * leads, a thread keeps the lock, and takes it again after the server has been away. */
WEIR_MUST_CHECK int leadership_try(struct leadership *leadership, struct error *err);
/* A descriptor that becomes readable when another appliance has taken over. */
int leadership_loss(const struct leadership *leadership);

/* As catalog_open(), once it leads. */
struct catalog *leadership_catalog(struct leadership *leadership);

struct catalog_appliance {
	const char *address;
	bool leads;
};

/* Those that are connected to a catalog in PostgreSQL, the leader first. */
WEIR_MUST_CHECK int catalog_list_appliances(struct catalog *catalog, struct arena *arena,
					    struct catalog_appliance **appliances, size_t *count,
					    struct error *err);
