/* A job is one process's share of a statement: its resources, its fate and its counters.
 * Any thread may use a job between job_init() and job_finish(). */
#pragma once

#include <pthread.h>

#include "weir/storage/base/memory.h"

struct spill_area;

struct job_counters {
	_Atomic uint64_t rows_scanned;
	_Atomic uint64_t segments_read;
	_Atomic uint64_t segments_skipped;
	_Atomic uint64_t blocks_read;
	_Atomic uint64_t blocks_skipped;
	_Atomic uint64_t disk_bytes;  /* read from segment files */
	_Atomic uint64_t cache_bytes; /* found in the block cache instead */
	_Atomic uint64_t tuples_merged;
	_Atomic uint64_t wire_bytes;
	_Atomic uint64_t spill_bytes;
};

struct job {
	struct budget budget;
	struct spill_area *spill;
	unsigned workers; /* at least 1; workers are numbered from 0 */
	struct job_counters counters;

	pthread_mutex_t lock;
	atomic_int rc; /* its release store publishes `failure` to job_check() */
	struct error failure;
};

void job_init(struct job *job, struct budget *parent, size_t memory_limit, unsigned workers,
	      struct spill_area *spill);
void job_finish(struct job *job);

/* Fails or cancels the job. The first failure is the one that is reported. */
void job_fail(struct job *job, int rc, const struct error *err);
/* Fails if the job has failed or is past its budget. Long loops call it once for each batch. */
WEIR_MUST_CHECK int job_check(struct job *job, struct error *err);

typedef int job_task(void *context, unsigned worker, size_t index, struct error *err);

/* Runs task(0) to task(count - 1), started in that order, on the job's workers. The caller is
 * worker 0. A task that fails fails the job, and no further task starts. */
WEIR_MUST_CHECK int job_run(struct job *job, size_t count, job_task *task, void *context,
			    struct error *err);

/* The number of CPUs that the calling thread may run on. */
unsigned cpu_count(void);
