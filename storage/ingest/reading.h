/* The ways in which flow formats spell values, beyond those of SQL. Any thread may call these. */
#pragma once

#include "storage/ingest/record.h"
#include "weir/storage/types/datum.h"

enum reading {
	READ_PLAIN,
	READ_TIME,	     /* also seconds since 1970, or milli-, micro- or nanoseconds */
	READ_EARLY_TIME,     /* even few seconds, which elsewhere may be a spreadsheet's days */
	READ_COUNT,	     /* not negative; several that feed one column are added */
	READ_PORT,	     /* also in hexadecimal, or a service's name */
	READ_PORT_OR_ICMP,   /* also TYPE.CODE, which gives 256 * TYPE + CODE as NetFlow does */
	READ_PROTOCOL,	     /* a number, or an IP protocol's name */
	READ_ANY_PROTOCOL,   /* other names are NULL */
	READ_FLAGS,	     /* a number, or letters such as ...AP.S. */
	READ_HEXADECIMAL,    /* one byte, with no prefix */
	READ_UNLESS_STATION, /* an IP address; a link's or other network's address is NULL */
	READ_STATION,	     /* the reverse */
};

enum reading_outcome {
	READ_AS_USUAL, /* the text is spelt as its column's type is */
	READ_VALUE,
	READ_NULL,
};

/* Whether a reading can feed a column of this type. */
bool reading_suits(enum reading reading, enum type type);
/* The greatest number that is read as its plain digits say. */
datum reading_plain_max(enum reading reading);
/* The field is trimmed, and not empty. Returns an outcome, or a negative errno. */
WEIR_MUST_CHECK int reading_parse(enum reading reading, const struct field *field, datum *value,
				  struct error *err);
