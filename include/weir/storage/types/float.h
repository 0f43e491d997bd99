/* The order of real and double precision, in which NaN is greatest and -0 equals 0. */
#pragma once

#include "weir/storage/types/datum.h"

/* An integer that orders as the float does. */
static inline int64_t float_rank(datum value)
{
	int64_t infinity = INT64_C(0x7ff) << 52;
	int64_t magnitude = value & INT64_MAX;

	if (magnitude > infinity)
		return infinity + 1;
	return value < 0 ? -magnitude : magnitude;
}
