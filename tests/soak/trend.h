/* Whether a series of readings, evenly spread in time, is flat. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define TREND_PARTS 4

/* The median of each part of the series, which passing peaks do not move. */
struct trend {
	double medians[TREND_PARTS];
};

/* There is a reading at least for each part. */
struct trend trend_of(const double *readings, size_t count);
/* The first part is for warming up. No later one may exceed the second by more than a fraction of
 * that, and the slack. */
bool trend_is_flat(struct trend trend, double fraction, double slack);
