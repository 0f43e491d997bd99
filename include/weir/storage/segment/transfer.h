/* Copies the portions that a segment holds into a new segment, in another store or on another
 * host. They travel as parcels. Whole blocks and split slices are copied as stored bytes; only a
 * part of an unsplit block is encoded again. No row is hashed again. */
#pragma once

#include "weir/storage/segment/segment.h"

/* How many of a segment's blocks make a parcel of about 2 MiB. */
static inline size_t segment_parcel_blocks(const struct segment_info *segment)
{
	return MAX(2 * MIB * segment->block_count / MAX(segment->bytes, 1), 1);
}

/* Appends a parcel with the held rows of `count` blocks from `first` on. */
WEIR_MUST_CHECK int segment_export(struct job *job, struct store *store,
				   const struct segment_info *segment, size_t first, size_t count,
				   struct buffer *parcel, struct error *err);

/* One thread at a time uses an import. */
struct segment_import;

/* `source` is what the exports were given. The arguments outlive the import. */
struct segment_import *segment_import_create(struct job *job, struct store *store, uint64_t write,
					     const struct segment_info *source);
/* Leaves any file to collection. */
void segment_import_destroy(struct segment_import *import);
/* Reads untrusted bytes. */
WEIR_MUST_CHECK int segment_import_add(struct segment_import *import, struct span parcel,
				       struct error *err);
/* Makes the file durable. Fails unless exactly the source's rows came. The copy's facts live as
 * long as the import. */
WEIR_MUST_CHECK int segment_import_finish(struct segment_import *import, struct segment_info *copy,
					  struct error *err);

/* Reads the whole file back, and checks it against its checksums and the segment's facts. */
WEIR_MUST_CHECK int segment_verify(struct job *job, struct store *store,
				   const struct segment_info *segment, struct error *err);
