#include "tests/soak/trend.h"

#include <glib.h>
#include <stdlib.h>

static int compare_readings(const void *left_reading, const void *right_reading)
{
	double left = *(const double *)left_reading, right = *(const double *)right_reading;

	return (left > right) - (left < right);
}

struct trend trend_of(const double *readings, size_t count)
{
	g_autofree double *sorted = g_memdup2(readings, count * sizeof(*readings));
	size_t length = count / TREND_PARTS;
	struct trend trend;

	for (size_t i = 0; i < TREND_PARTS; i++) {
		double *part = sorted + count - (TREND_PARTS - i) * length;

		qsort(part, length, sizeof(*part), compare_readings);
		trend.medians[i] = part[length / 2];
	}
	return trend;
}

bool trend_is_flat(struct trend trend, double fraction, double slack)
{
	for (size_t i = 2; i < TREND_PARTS; i++)
		if (trend.medians[i] > trend.medians[1] * (1 + fraction) + slack)
			return false;
	return true;
}
