/* The tables that were last read from the newest version, for its other snapshots to share. Reading
 * a table's segments would otherwise be much of what a short query costs. Any thread may call
 * these. */
#pragma once

#include <glib.h>

#include "weir/control/catalog/catalog.h"

/* Immutable, and counted with g_atomic_rc_box. */
struct shared_table {
	int64_t version;
	struct arena arena; /* holds the table */
	const struct catalog_table *table;
};

void shared_table_release(void *shared);

/* Starts as all zeros. */
struct recent_tables {
	GMutex lock;
	GHashTable *by_name;
	int64_t version;
	size_t size;
};

void recent_tables_free(struct recent_tables *recent);
/* Returns a reference, or NULL. */
struct shared_table *recent_tables_find(struct recent_tables *recent, int64_t version,
					const char *name);
/* May take a reference of its own. */
void recent_tables_offer(struct recent_tables *recent, struct shared_table *shared);
