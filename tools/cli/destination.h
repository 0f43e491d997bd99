/* Where `weir load` and `weir collect` put their rows: a table of a database in this process, or of
 * a server. */
#pragma once

#include "tools/cli/options.h"
#include "weir/storage/ingest/ingest.h"

struct destination {
	struct job *job;
	struct ingest_target table; /* has no sink while the table is missing */
	/* Gives a missing table its columns, which outlive the destination. The commit makes it. */
	int (*create)(struct destination *destination, const struct table_column *columns,
		      size_t count, struct error *err);
	int (*commit)(struct destination *destination, uint64_t *rows, struct error *err);
	/* Without a commit, nothing is left of the load. */
	void (*close)(struct destination *destination);
};

/* These set `destination` even when they fail, and it must be closed. The arguments outlive it.
 * They add the contents that the table has to `loaded`, unless that is NULL. */
WEIR_MUST_CHECK int destination_open_embedded(const char *folder, const char *table,
					      const struct resource_options *resources,
					      struct buffer *loaded,
					      struct destination **destination, struct error *err);
WEIR_MUST_CHECK int destination_open_remote(const char *url, const char *table,
					    const struct resource_options *resources,
					    struct buffer *loaded, struct destination **destination,
					    struct error *err);

static inline WEIR_MUST_CHECK int destination_open(const struct target *target, const char *table,
						   const struct resource_options *resources,
						   struct buffer *loaded,
						   struct destination **destination,
						   struct error *err)
{
	return target->url ? destination_open_remote(target->url, table, resources, loaded,
						     destination, err)
			   : destination_open_embedded(target->folder, table, resources, loaded,
						       destination, err);
}

/* "a integer, b inet", with the names quoted if they are for SQL. To be freed with g_free(). */
char *destination_describe(const struct table_column *columns, size_t count, bool for_sql);
