/* Turns conditions into screens. A screen that is absent passes everything. */
#pragma once

#include "weir/dataplane/expr/expr.h"
#include "weir/storage/segment/screen.h"

/* What is known of a column that an expression may read. */
struct origin {
	bool is_stored; /* it is the table's column at `position` */
	uint32_t position;
	const struct screen *if_true;
};

struct screen_maker {
	struct arena *arena;
	const struct expr_context *context; /* outlives the screens */
	const struct origin *origins;
};

/* The origin of a column, under any casts that change no value. Nothing is known of the rest. */
struct origin origin_of(const struct screen_maker *maker, const struct expr *expr);

/* For the rows in which the condition is true. */
const struct screen *screen_of_condition(const struct screen_maker *maker,
					 const struct expr *condition);
const struct screen *screen_of_values(struct arena *arena, uint32_t position,
				      struct rank_set values);
/* SCREEN_ALL or SCREEN_ANY. It changes and keeps the list. */
const struct screen *screen_of_parts(struct arena *arena, enum screen_kind kind,
				     const struct screen **parts, size_t count);
