/* Time zones, from the system's tzdata. A zone lives as long as the process, and any thread may
 * use it. NULL stands for UTC. */
#pragma once

#include "weir/storage/base/error.h"

struct zone;

/* Finds a zone as SET TIME ZONE does: "Europe/Paris" in any case, a POSIX offset such as "UTC+3"
 * (west of Greenwich), or a number of hours (east). */
WEIR_MUST_CHECK int zone_find(const char *name, const struct zone **zone, struct error *err);
/* A name for which zone_find() gives the same zone. */
const char *zone_name(const struct zone *zone);
