/* Random calls of the function table's entries. */
#pragma once

#include "dataplane/expr/function.h"
#include "weir/dataplane/expr/build.h"
#include "weir/dataplane/expr/evaluator.h"

/* An entry, with real types for those that it leaves open. */
struct shape {
	uint32_t index;
	enum type result;
	size_t count;
	enum type types[SIGNATURE_MAX];
};

uint32_t entry_count(void);
struct shape entry_shape(uint32_t index, uint64_t *seed);
/* The text of a value that suits the argument, or now and then NULL. */
const char *entry_sample(const struct shape *shape, size_t position, uint64_t *seed,
			 struct arena *arena);
/* Not folded. */
const struct expr *entry_call(const struct shape *shape, const struct expr *const *arguments,
			      struct arena *arena);
