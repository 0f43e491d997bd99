/* Turns a record's fields into a row of a table. */
#pragma once

#include "storage/ingest/format.h"
#include "weir/storage/ingest/options.h"
#include "weir/storage/types/builder.h"

/* For a field that feeds no column. */
#define COLUMN_IGNORED UINT32_MAX
#define COLUMN_MUST_BE_EMPTY (UINT32_MAX - 1)

struct field_use {
	uint32_t field;
	uint32_t column;
	enum reading reading;
};

/* How to read a source's records. Any thread may read one. */
struct mapping {
	const struct ingest_target *target;
	size_t field_count;
	const struct copy_field *fields;
	struct span null;
	const struct zone *zone;
	const struct file_options *saved; /* NULL for COPY, which has PostgreSQL's rules alone */
	bool types_inferred;
	bool trims_text;	       /* other types are always trimmed, in a saved file */
	const char *const *json_names; /* of the fields; NULL for delimited text */

	/* A flow format may use a field twice, and feed a column from several. */
	const struct text_format *format;
	size_t use_count;
	const struct field_use *uses;	    /* NULL to use each field once, for its column */
	const struct record_filter *filter; /* NULL if every record is a flow */
	size_t filter_field;
};

/* One thread owns a converter. */
struct converter {
	const struct mapping *mapping;
	struct batch_builder builder;
	size_t plan_count;
	struct field_plan *plans;
	size_t absent_count;
	uint32_t *absent; /* the columns that no field feeds */
	struct arena arena;
};

void converter_init(struct converter *converter, struct budget *budget,
		    const struct mapping *mapping);
void converter_free(struct converter *converter);

enum conversion {
	CONVERTED,
	CONVERTED_NOTHING, /* the record is an empty row of a saved file */
	CONVERTED_NO_FLOW,
};

/* Sets the builder's next row, but does not end it. A failure's message starts with what follows
 * the line in a place: ", column x: cause" or ": cause". */
WEIR_MUST_CHECK int converter_convert(struct converter *converter, const struct record *record,
				      struct error *err);
