/* Runs one entry of the function table over a batch. */
#pragma once

#include "dataplane/expr/function.h"

/* Rows where `wanted` is 0 raise no error, and get some value of the result's type. With no
 * `wanted`, all rows are wanted. `result` lies in `store`. */
WEIR_MUST_CHECK int call_run(struct call *call, const datum *wanted, struct vector_store *store,
			     struct operand *result);
