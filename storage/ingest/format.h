/* Flow formats that are text. Each is an entry of one table, which says how to recognise it and
 * which column each of its fields goes to. Fields are known by their plain names: "id.orig_h" is
 * id_orig_h. */
#pragma once

#include "storage/ingest/filter.h"
#include "storage/ingest/reading.h"

/* A field may have several rules. One with none keeps its name, and its type is inferred. When
 * several feed a column, the last that is not NULL counts. */
struct field_rule {
	const char *field;  /* a last * matches anything, and _ is ignored */
	const char *column; /* NULL for the field's own name */
	enum reading reading;
	enum type type; /* unless it is a flow column */
};

struct text_format {
	const char *title;
	/* The names that its header has: of each of these patterns, at least one. */
	const char *signature[3];
	const struct field_rule *rules; /* up to one with no field */
	const char *null;
	const char *empty; /* stands for text of no characters */
	struct record_filter filter;
	const char *trailer; /* a pattern for lines that are no records */
	/* Any line that holds this is a header, under which the fields may change. */
	const char *header_mark;
	/* For files with no header: a pattern for the first line, and the names, both with spaces.
	 */
	const char *bare_line;
	const char *bare_names;
	bool has_directives; /* lines that start with #, as Zeek writes them */
	bool is_side_log;    /* it lies beside the flow logs, and describes something else */
};

/* The first that fits a file is its format. The last has no title. */
extern const struct text_format text_formats[];
