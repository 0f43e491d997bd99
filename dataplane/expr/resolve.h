/* PostgreSQL's rules for choosing types and overloads (its manual's "Type Conversion"). */
#pragma once

#include "weir/dataplane/expr/build.h"

/* Chooses the entry of the function table that a call means. */
WEIR_MUST_CHECK int resolve_call(const char *name, bool is_operator,
				 const struct expr *const *arguments, size_t count, uint32_t *index,
				 struct error *err);

/* Chooses the one type that all of `exprs` can become. `clause` is for the error. */
WEIR_MUST_CHECK int resolve_common_type(const char *clause, const struct expr *const *exprs,
					size_t count, enum type *type, struct error *err);

/* Finds the entry for a cast between two types, if `mode` allows it. */
bool resolve_cast(enum type from, enum type to, enum cast_mode mode, uint32_t *index);
