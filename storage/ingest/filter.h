/* Tells the flows in a log from its other records, by one field. */
#pragma once

#include "storage/ingest/record.h"

struct record_filter {
	const char *field;
	const char *values[2];
	bool are_flows; /* the records with these values, or else all the others */
};

/* `field` is the filter's own. */
bool filter_passes(const struct record_filter *filter, const struct field *field);
