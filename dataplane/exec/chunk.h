/* A chunk is an encoded batch of modest size, for a spool or the wire. */
#pragma once

#include "dataplane/exec/rowset.h"
#include "weir/storage/segment/codec.h"

/* Some of a batch's rows. Its list of columns may lie in `room`, which the caller frees. */
struct batch batch_part(const struct batch *batch, size_t first, size_t rows, struct buffer *room);

/* How many rows, from `first` on, the next chunk takes. */
size_t chunk_rows(const struct batch *batch, size_t first);
/* Appends rows from `first` on as one chunk, and returns how many. That is all of them, unless
 * their blobs are large. */
size_t chunk_write(const struct batch *batch, size_t first, struct buffer *bytes);

/* Whether the bytes start with a whole chunk. */
bool chunk_is_whole(struct span bytes);
/* Takes one untrusted chunk off the front of `bytes`, as batch_decode() does. */
WEIR_MUST_CHECK int chunk_read(struct batch_decoder *decoder, struct span *bytes,
			       struct batch *batch, struct error *err);
