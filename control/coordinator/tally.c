#include "control/coordinator/tally.h"

#include <math.h>

#include "weir/storage/base/clock.h"

const double tally_band_seconds[] = {0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25,    0.5,
				     1,	    2.5,   5,	 10,	60,   300, INFINITY};

void tally_add_work(struct tally *tally, const struct job_counters *counters)
{
	tally->rows_scanned += counters->rows_scanned;
	tally->segments_read += counters->segments_read;
	tally->segments_skipped += counters->segments_skipped;
	tally->tuples_merged += counters->tuples_merged;
	tally->wire_bytes += counters->wire_bytes;
	tally->spill_bytes += counters->spill_bytes;
}

void tally_add_time(struct tally *tally, uint64_t elapsed_ns)
{
	for (size_t i = 0; i < TALLY_BAND_COUNT; i++) {
		if ((double)elapsed_ns > tally_band_seconds[i] * NS_PER_S)
			continue;
		tally->bands[i].count++;
		tally->bands[i].total_ns += elapsed_ns;
	}
}
