/* The part of a query that a foreign server runs, and its SQL. */
#pragma once

#include "weir/dataplane/exec/plan.h"

/* A remote query is a plan of one table and one stage. The stage's one input has two steps, a
 * filter and a projection, whose expressions are portable. Then may come a grouping with no
 * distinct aggregates, or an order, and a limit. */
static inline const struct expr *remote_condition(const struct plan *remote)
{
	return remote->stages->inputs->steps.items[0].condition;
}

static inline const struct plan_step *remote_projection(const struct plan *remote)
{
	return &remote->stages->inputs->steps.items[1];
}

/* Of its result. */
const enum type *remote_types(const struct plan *remote, struct arena *arena);

struct spelling {
	const char *from;
	const char *const *columns; /* the SQL for each of the table's that is read */
	/* For a server whose encoding is not UTF-8, and so has another order, and lacks some
	 * characters: all text is the bytea of its UTF-8. */
	bool text_is_bytes;
};

const char *deparse_query(const struct plan *remote, const struct spelling *spelling,
			  struct arena *arena);
/* A constant with no type: quoted, or NULL. */
const char *deparse_literal(const struct expr *constant, struct arena *arena);
const char *deparse_type(enum type type, bool text_is_bytes);

/* Gives the buffer's text, and frees it. */
const char *keep_sql(struct arena *arena, struct buffer *sql);
