/* A table's retention: which of its rows have expired, by the clock. */
#pragma once

#include "weir/control/catalog/catalog.h"

#define OPTION_RETENTION "retention"
#define OPTION_RETENTION_BY "retention_by"

struct retention {
	uint32_t column; /* a timestamp, by its position */
	datum cutoff;	 /* earlier rows have expired */
	/* How long they may stay, so that the segment on the boundary is seldom rewritten. */
	int64_t grace_us;
};

/* Returns 1, 0 if the table keeps its rows for ever, or the fault in its options. */
WEIR_MUST_CHECK int retention_find(const struct catalog_table *table, datum now,
				   struct retention *retention, struct error *err);
/* How long it is until a row has outstayed the grace; 0 if one has. It errs early. */
int64_t retention_wait_us(const struct catalog_table *table, const struct retention *retention);

/* The segments that have only expired rows, or else those that may have some among others. */
struct catalog_table retention_select(const struct catalog_table *table,
				      const struct retention *retention, bool are_whole,
				      struct arena *arena);
