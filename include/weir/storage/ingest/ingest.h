/* Reads rows from a stream of bytes, on all of a job's workers and in constant memory. The rows
 * are pushed to a sink as batches of all the table's columns, with modifiers and NOT NULL checked.
 * A failure names the first bad row of the input. */
#pragma once

#include "weir/storage/io/content.h"
#include "weir/storage/segment/segment.h"
#include "weir/storage/types/zone.h"

/* The longest row, in bytes of input. */
#define INGEST_ROW_SIZE_MAX (16 * MIB)

/* Where rows go. */
struct ingest_target {
	const char *name;
	size_t column_count;
	const struct table_column *columns;
	struct row_sink *sink;
	struct buffer *contents; /* what the commit is to record, as in content.h */
};

enum copy_format {
	COPY_TEXT,
	COPY_CSV,
	/* "FORMAT weir": encoded batches of all the columns, which `weir load` sends. */
	COPY_WEIR,
};

enum copy_header {
	COPY_HEADER_NONE,
	COPY_HEADER_SKIP,
	COPY_HEADER_MATCH,
};

/* One column of COPY's list. */
struct copy_field {
	uint32_t column; /* its position in the table */
	bool force_null;
	bool force_not_null;
};

/* PostgreSQL's options. A character or string that is 0 takes the format's default. */
struct copy_options {
	enum copy_format format;
	enum copy_header header;
	char delimiter;
	char quote;
	char escape;
	const char *null;
	size_t field_count;
	const struct copy_field *fields; /* NULL for every column; those left out are NULL */
};

/* Fills in the defaults, and refuses the combinations that PostgreSQL does. For COPY TO too. */
WEIR_MUST_CHECK int copy_options_settle(struct copy_options *options, struct error *err);

/* COPY FROM STDIN, by PostgreSQL's rules. On success the source has been read to its end. */
WEIR_MUST_CHECK int ingest_copy(struct job *job, struct byte_source *source,
				const struct copy_options *options, const struct zone *zone,
				const struct ingest_target *target, uint64_t *rows,
				struct error *err);

/* A COPY_WEIR stream is this opening, then batch_encode()'s bytes for each batch, then this
 * ending, which carries the contents. */
void copy_weir_begin(const struct table_column *columns, size_t count, struct buffer *bytes);
void copy_weir_end(const struct buffer *contents, struct buffer *bytes);
