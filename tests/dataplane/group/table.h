/* Seeded tables in memory, to be grouped in tests. */
#pragma once

#include "weir/dataplane/group/grouping.h"

#define TABLE_COLUMNS_MAX 8

enum shape {
	SHAPE_END,
	SHAPE_TRUE,
	SHAPE_SMALL,	 /* integers from -3 up */
	SHAPE_SERIAL,	 /* the row's number, divided by `distinct` */
	SHAPE_EXTREME,	 /* bigints, with both ends of the type */
	SHAPE_CLUSTERED, /* bigints in two tight clusters far apart */
	SHAPE_HOURS,	 /* timestamps with a step */
	SHAPE_DOUBLE,	 /* whole numbers, so that sums do not depend on their order */
	SHAPE_NUMERIC,	 /* inline and boxed */
	SHAPE_IPV4,	 /* with 0.0.0.0 and 255.255.255.255 */
	SHAPE_ADDRESS,	 /* a tenth are IPv6 */
	SHAPE_TEXT,	 /* inline and boxed, with the empty text */
	SHAPE_LONG_TEXT, /* kilobytes that differ only at the end */
	SHAPE_COUNT,
};

struct column_plan {
	enum shape shape;
	uint32_t distinct; /* at most this many values */
	uint32_t null_percent;
};

struct table {
	struct arena arena;
	size_t rows;
	size_t column_count;
	enum type types[TABLE_COLUMNS_MAX];
	struct bounds bounds[TABLE_COLUMNS_MAX];
	struct vector columns[TABLE_COLUMNS_MAX];
};

/* Some of a table's rows as a source, with the whole table's bounds. */
struct slice {
	struct row_source source;
	const struct table *table;
	size_t first;
};

/* The columns end at SHAPE_END or TABLE_COLUMNS_MAX. */
void table_init(struct table *table, const struct column_plan *columns, size_t rows, uint64_t seed);
void table_free(struct table *table);
/* Part `part` of `parts`. */
struct slice table_slice(const struct table *table, size_t part, size_t parts);

/* What a node that held the slice would send. */
void slice_send(struct slice *slice, struct job *job, const struct grouping *grouping,
		struct buffer *stream);
