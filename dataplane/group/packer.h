/* Turns the tuples that a partition has on one track into blocks: sorted, and rid of repeats where
 * that pays. One thread at a time uses a packer. */
#pragma once

#include "dataplane/group/partition.h"

struct packer;

struct packer *packer_create(const struct layout *layout, struct budget *budget);
void packer_destroy(struct packer *packer);

/* Appends blocks in the order of their first heads. Arguments that are folded make blocks of the
 * lane's other track. */
WEIR_MUST_CHECK int packer_pack(struct packer *packer, const struct partition *partition,
				unsigned track, struct buffer *blocks, struct error *err);
