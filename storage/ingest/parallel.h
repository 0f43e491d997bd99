/* Parses a feed's records on all of a job's workers. */
#pragma once

#include "storage/ingest/convert.h"
#include "storage/ingest/feed.h"

struct parse_request {
	const char *place; /* a bad row's error starts "PLACE, line N" */
	struct feed *feed;
	const struct mapping *mapping;
	/* Hears of bad rows in the input's order, one call at a time. It returns 0 to go on without
	 * the row, or a negative errno. If it is absent, the first bad row is the failure. */
	int (*reject)(void *context, struct span row, struct error *err);
	void *context;
};

struct parse_totals {
	uint64_t rows;
	uint64_t empty_rows;
};

WEIR_MUST_CHECK int parse_in_parallel(struct job *job, const struct parse_request *request,
				      struct parse_totals *totals, struct error *err);
