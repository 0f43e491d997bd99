/* Fits batches of fixed columns to a table, by name. One thread uses an adapter. */
#pragma once

#include "weir/storage/ingest/ingest.h"
#include "weir/storage/types/builder.h"

/* The columns of a new table for such batches. */
struct table_column *table_columns_of(const struct column *columns, size_t count,
				      struct arena *arena);

struct adapter {
	struct row_sink sink;
	const char *left_out; /* the names that the table lacks, or NULL */

	const struct ingest_target *target;
	size_t *sources; /* for each of the table's columns */
	struct vector *vectors;
	struct vector_store *nulls;
	struct arena arena;
};

/* The table must have src_ip or dst_ip. Integers fit any integer column that holds their values,
 * and other types only their own. The target outlives the adapter, which is freed even if this
 * fails. */
WEIR_MUST_CHECK int adapter_init(struct adapter *adapter, const struct column *columns,
				 size_t count, const struct ingest_target *target,
				 struct error *err);
/* Takes a cleared one too. */
void adapter_free(struct adapter *adapter);
