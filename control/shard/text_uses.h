/* Finds where a plan compares the text columns of a foreign table. The server may hold such a
 * column as a type that compares otherwise, which is known only when the table is read. */
#pragma once

#include "control/shard/shard.pb-c.h"
#include "weir/dataplane/exec/plan.h"

struct text_uses {
	size_t count;
	Shard__TextUse **items; /* for the columns that are compared, grouped or sorted */
};

/* What a function makes of a column is text in its own right, and is not followed. */
WEIR_MUST_CHECK int text_uses_find(const struct plan *plan, uint32_t table, struct job *job,
				   struct arena *arena, struct text_uses *uses, struct error *err);
