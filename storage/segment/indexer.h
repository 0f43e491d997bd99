/* Gathers the digests of a segment's blocks into its indexes. One thread at a time uses one. */
#pragma once

#include "storage/segment/digest.h"

struct indexer;

/* The Bloom filters are appended to `file` as they pile up. It outlives the indexer. */
struct indexer *indexer_create(struct budget *budget, const struct stored_column *columns,
			       size_t column_count, struct store_file *file);
void indexer_destroy(struct indexer *indexer);

/* Takes the next block, with a digest for each column. */
WEIR_MUST_CHECK int indexer_add(struct indexer *indexer, const struct digest *digests,
				struct error *err);
/* After the last block. */
WEIR_MUST_CHECK int indexer_finish(struct indexer *indexer, struct error *err);
/* Then, the bytes of a section; none if it is not worth having. */
struct span indexer_section(const struct indexer *indexer, enum index_kind kind, size_t column);
