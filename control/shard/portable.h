/* Which expressions a foreign server may compute in Weir's place.
 *
 * An expression is portable if every PostgreSQL gives it the value that Weir does, whatever its
 * collations, encoding and time zone data, and if it cannot fail: a server evaluates conditions in
 * an order of its own, so it would not respect one that guards another. */
#pragma once

#include "weir/dataplane/expr/expr.h"

enum call_form {
	FORM_NONE, /* the call is not portable */
	FORM_INFIX,
	FORM_ORDERING, /* infix, and for text it depends on the collation */
	FORM_PREFIX,
	FORM_POSTFIX,
	FORM_FUNCTION,
	FORM_UNIT_FUNCTION, /* its first argument is a word, not a value */
	FORM_CAST,
};

/* How the call is written. Its arguments and the session's zone are not considered. */
enum call_form portable_form(const struct expr *call);
bool expr_is_portable(const struct expr *expr, const struct zone *zone);
