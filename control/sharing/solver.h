/* The Z3 solver, over integers and booleans. Its library is large and few commands need it, so it
 * is loaded when the first solver is made. One thread at a time uses a solver. */
#pragma once

#include "weir/storage/base/memory.h"

struct solver;
/* A number or a boolean. It lives until the next solver_refute(), and NULL is never one. */
struct formula;

enum formula_operation {
	FORMULA_AND,
	FORMULA_OR,
	FORMULA_EQUAL,
	FORMULA_AT_MOST,
	FORMULA_ADD,
	FORMULA_SUBTRACT,
	FORMULA_MULTIPLY,
	FORMULA_DIVIDE, /* leaves a remainder that is never negative */
	FORMULA_MODULO,
};

/* What a solver is taken to hold, since Z3 allocates for itself. */
#define SOLVER_MEMORY (32 * MIB)

WEIR_MUST_CHECK int solver_create(struct budget *budget, struct solver **solver, struct error *err);
/* Takes NULL. */
void solver_destroy(struct solver *solver);

struct formula *formula_number(struct solver *solver, int64_t number);
struct formula *formula_truth(struct solver *solver, bool truth);
/* A function, or with no arguments a variable, of which only the name is known. */
struct formula *formula_unknown(struct solver *solver, const char *name, bool is_boolean,
				struct formula *const *arguments, size_t count);
struct formula *formula_not(struct solver *solver, struct formula *operand);
struct formula *formula_binary(struct solver *solver, enum formula_operation operation,
			       struct formula *left, struct formula *right);
struct formula *formula_choice(struct solver *solver, struct formula *condition,
			       struct formula *if_true, struct formula *if_false);

/* True if the formula was shown never to hold; false if it can, or the solver ran out of time. */
bool solver_refute(struct solver *solver, struct formula *formula);
