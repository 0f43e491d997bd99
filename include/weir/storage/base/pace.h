/* Keeps background work to a rate. One thread at a time uses a pace. */
#pragma once

#include "weir/storage/base/job.h"

/* Start with the rate alone. */
struct pace {
	uint64_t rate; /* in bytes a second; 0 for no limit */
	uint64_t until_ns;
};

/* Waits until so many more bytes keep to the rate, or the job fails. A stall earns no burst. */
WEIR_MUST_CHECK int pace_wait(struct pace *pace, struct job *job, uint64_t bytes,
			      struct error *err);
