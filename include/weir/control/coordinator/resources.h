/* What one process may use: threads, memory and spill space. Any thread may use them. */
#pragma once

#include "weir/storage/base/job.h"

#define MEMORY_LIMIT_MIN (64 * MIB)

/* Zero picks a field's default. */
struct resource_options {
	unsigned threads;	  /* for each query; by default, every CPU that may be used */
	size_t memory_limit;	  /* of resident memory; by default, half of the host or cgroup */
	size_t memory_reserved;	  /* the part of the limit that no budget counts: a link's rings */
	const char *spill_folder; /* by default, "spill" in the process's data folder */
	uint64_t spill_limit;	  /* by default, whatever the disk holds */
};

struct resources {
	unsigned threads;
	size_t memory_limit;
	struct budget budget;	 /* the root: the limit, less what is not counted */
	atomic_size_t set_aside; /* charged to the root for good, and so not for queries */
	struct spill_area *spill;
	struct block_cache *cache; /* lodges in the root budget */
};

/* The limit that resources_open() will take. */
size_t resources_memory_limit(const struct resource_options *options);
/* Also has the allocator return freed memory soon enough for the limit to hold. */
WEIR_MUST_CHECK int resources_open(struct resources *resources,
				   const struct resource_options *options, const char *data_folder,
				   struct error *err);
void resources_close(struct resources *resources);
/* How many workers a job with this much memory should have. */
unsigned resources_workers(const struct resources *resources, size_t memory_bytes);
