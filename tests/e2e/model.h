/* A naive model of grouping queries, over a table whose cells are text as PostgreSQL prints it. */
#pragma once

#include <glib.h>

#include "tests/support/test.h"

#define MODEL_ITEMS_MAX 4

enum model_column {
	COLUMN_SMALL,
	COLUMN_INT,
	COLUMN_BIG, /* the columns so far are whole numbers */
	COLUMN_SOURCE,
	COLUMN_TARGET,
	COLUMN_TEXT,
	COLUMN_FLOAT,
	COLUMN_TIME,
	COLUMN_FLAG,
	COLUMN_COUNT,
};

#define MODEL_DEFINITION                                                                           \
	"(c0 smallint, c1 int, c2 bigint, c3 inet, c4 inet, c5 text, c6 double precision, "        \
	"c7 timestamptz, c8 boolean)"

struct model_row {
	const char *cells[COLUMN_COUNT]; /* NULL for NULL; none needs quoting in CSV */
};

enum model_function {
	MODEL_COUNT_DISTINCT,
	MODEL_COUNT,
	MODEL_SUM, /* this and the rest take whole numbers */
	MODEL_MIN,
	MODEL_MAX,
	MODEL_FUNCTION_COUNT,
};

struct model_query {
	size_t key_count;
	enum model_column keys[MODEL_ITEMS_MAX];
	size_t aggregate_count; /* with none, it is a SELECT DISTINCT */
	struct model_aggregate {
		enum model_function function;
		enum model_column column;
	} aggregates[MODEL_ITEMS_MAX];
	const char *big_at_least; /* WHERE c2 >= this; may be absent */
	uint64_t rows_at_least;	  /* HAVING count(*) >= this; may be 0 */
};

/* Both results are for g_free(). */
char *model_sql(const struct model_query *query, const char *table);
/* Lines of CSV, in no set order. */
char *model_answer(const struct model_query *query, const struct model_row *rows, size_t count);
