/* One worker's first pass: tuples go through a sieve onto a shelf, within a share of memory.
 * When the shelf outgrows that, it is compacted if it holds many repeats, and otherwise spilled. */
#pragma once

#include "dataplane/group/shelf.h"
#include "dataplane/group/sieve.h"

struct scatter {
	struct tuple_sink sink;
	struct sieve sieve;
	struct shelf shelf;
	size_t shelf_memory;
};

void scatter_init(struct scatter *scatter, struct job *job, const struct filing *filing,
		  size_t memory, uint64_t expected_rows);
void scatter_free(struct scatter *scatter);

/* After this every tuple is on the shelf, and no more may come. */
WEIR_MUST_CHECK int scatter_finish(struct scatter *scatter, struct error *err);

/* The most partitions whose open chunks leave a scatter room to work in. */
size_t scatter_partitions_max(const struct layout *layout, size_t memory);
