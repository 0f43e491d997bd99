/* Parses a feed's records on all of a job's workers. */
#pragma once

#include "storage/ingest/convert.h"
#include "storage/ingest/feed.h"

enum line_kind {
	LINE_BAD,
	LINE_COMMENT,
	LINE_NO_FLOW,
	LINE_HEADER,
	LINE_KIND_COUNT,
};

struct parse_request {
	const char *place; /* a bad row's error starts "PLACE, line N" */
	struct feed *feed;
	const struct mapping *mapping;
	/* Hears of bad rows in the input's order, one call at a time. It returns 0 to go on without
	 * the row, or a negative errno. If it is absent, the first bad row is the failure. */
	int (*reject)(void *context, struct span row, struct error *err);
	void *context;
	/* Says what a line that is no valid row is instead. Any worker may call it. May be absent.
	 */
	enum line_kind (*classify)(void *context, const struct record *record);
};

struct parse_totals {
	uint64_t rows;
	uint64_t empty_rows;
	uint64_t lines[LINE_KIND_COUNT];
	uint64_t rows_with_other_keys; /* JSON objects with a key that is no field */
	char other_key[IDENTIFIER_SIZE_MAX + 1];
};

WEIR_MUST_CHECK int parse_in_parallel(struct job *job, const struct parse_request *request,
				      struct parse_totals *totals, struct error *err);
