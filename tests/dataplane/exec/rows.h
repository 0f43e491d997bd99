/* Rows as plainly as they can be kept, for models and for comparing results. */
#pragma once

#include <glib.h>

#include "dataplane/exec/shape.h"
#include "tests/support/test.h"

struct rows {
	struct shape shape;
	size_t count;
	size_t capacity;
	struct scalar **items;
};

/* Adds a row of zeros, for the caller to fill. Everything lives in the arena. */
struct scalar *rows_add(struct rows *rows, struct arena *arena);
void rows_add_batch(struct rows *rows, const struct batch *batch, struct arena *arena);
/* One string for each row. */
GPtrArray *rows_format(const struct rows *rows);

/* The columns of the seeded rows. All but the first may be NULL. */
enum {
	COLUMN_ID,	/* bigint, counting from 0 */
	COLUMN_SMALL,	/* integer, from -3 to 40 */
	COLUMN_WIDE,	/* bigint, with extremes and near neighbours */
	COLUMN_FLOAT,	/* with both zeros, infinities and NaN */
	COLUMN_TEXT,	/* inline and boxed, with long common prefixes */
	COLUMN_ADDRESS, /* IPv4 and IPv6, some with masks */
	COLUMN_NUMERIC, /* whole, negative and fractional */
	COLUMN_COUNT,
};

struct rows rows_seeded(uint64_t seed, size_t count, struct arena *arena);
