/* What statements have done in all, and how long they took. */
#pragma once

#include "weir/storage/base/job.h"

#define TALLY_BAND_COUNT 15

struct tally {
	uint64_t waiting;
	uint64_t running;
	uint64_t done;
	uint64_t failed;
	uint64_t cancelled;
	uint64_t rows_scanned;
	uint64_t segments_read;
	uint64_t segments_skipped;
	uint64_t tuples_merged;
	uint64_t wire_bytes;
	uint64_t spill_bytes;
	/* Each has the ended statements that took at most its time. */
	struct tally_band {
		uint64_t count;
		uint64_t total_ns;
	} bands[TALLY_BAND_COUNT];
};

/* They rise, and the last is infinite. */
extern const double tally_band_seconds[TALLY_BAND_COUNT];

void tally_add_work(struct tally *tally, const struct job_counters *counters);
void tally_add_time(struct tally *tally, uint64_t elapsed_ns);
