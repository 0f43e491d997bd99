/* Checksummed temporary storage, written through io_uring. Spill files have no name, so they are
 * gone when they are closed or the process ends. Any thread may call these. */
#pragma once

#include "weir/storage/base/job.h"

/* What a spill holds in memory once it has been written to. */
#define SPILL_MEMORY MIB

/* A folder, and a limit on the bytes that all of a process's spill files hold in it. */
struct spill_area;
struct spill;

/* Where some bytes were put. */
struct spill_extent {
	uint64_t offset;
	uint32_t size;
	uint32_t checksum;
};

WEIR_MUST_CHECK int spill_area_open(const char *folder, uint64_t limit, struct spill_area **area,
				    struct error *err);
void spill_area_close(struct spill_area *area);
/* The bytes that can still be written before the limit. */
uint64_t spill_area_room(const struct spill_area *area);

/* Cheap: the file and its buffers (at most 2 MiB, from the job's budget) come with the first
 * write. Writes add to the job's spill_bytes. */
struct spill *spill_create(struct job *job);
void spill_destroy(struct spill *spill);

/* Copies the parts, end to end, and starts writing them. It waits only when the disk is behind.
 * A failed write is reported by a later call. Fails with -ENOSPC at the area's limit. */
WEIR_MUST_CHECK int spill_write(struct spill *spill, const struct span *parts, size_t part_count,
				struct spill_extent *extent, struct error *err);
/* Starts fetching an extent that will soon be read. */
void spill_prefetch(struct spill *spill, const struct spill_extent *extent);
/* Fills `bytes` with the extent. Fails with -EBADMSG if it is damaged. */
WEIR_MUST_CHECK int spill_read(struct spill *spill, const struct spill_extent *extent, void *bytes,
			       struct error *err);
