/* The names of tables and views that procedures and functions take as text. */
#pragma once

#include "control/coordinator/binding.h"

/* A name as the system views give it stands for itself. Any other is read as in a statement, into
 * the binding's arena. There need be no such relation. */
WEIR_MUST_CHECK int relation_name_resolve(struct binding *binding, const char **name,
					  struct error *err);
