/* Readings of memory, descriptors and disk use, taken on the main thread. */
#pragma once

#include "tests/e2e/members.h"

#define MEMORY_LIMIT_MIB 192

/* Reads them, when that fraction of the run is over. The cluster must be whole. */
void gauges_read(const struct target *target, double progress);
/* Prints their trends, and returns how many are not flat. */
unsigned gauges_report(void);
