/* Tells a remote store what a cursor will read next, so that many ranges are on their way at once.
 * None of this is needed for a right answer. One thread at a time uses each. */
#pragma once

#include "storage/segment/reader.h"
#include "weir/storage/segment/screen.h"

struct ahead;

/* Returns NULL if the set's store is local. The arguments outlive it. */
struct ahead *ahead_create(const struct segment_set *set, const struct segment_reader *reader);
/* Takes NULL. */
void ahead_destroy(struct ahead *ahead);

/* Call it before the piece's segment is opened. */
void ahead_seek(struct ahead *ahead, const struct block_list *list, size_t piece);
/* Call it before a chunk of that piece is read, with its column's position in the set. */
void ahead_read(struct ahead *ahead, size_t position, struct stored_extent chunk);
