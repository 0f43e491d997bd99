/* Writes plans for tests, a clause at a time. Each clause adds to the newest stage. */
#pragma once

#include "tests/dataplane/exec/rows.h"

#define DRAFT_ITEMS_MAX 8

struct draft {
	struct arena arena;
	struct plan plan;
	struct plan_stage stages[DRAFT_ITEMS_MAX];
	struct plan_stage *stage;
	struct plan_steps *steps; /* where the next step goes */
	struct shape shape;
};

/* Starts a stage, with one input. */
void draft_stage(struct draft *draft, struct plan_source source);
void draft_union(struct draft *draft, struct plan_source source);
struct plan_step *draft_step(struct draft *draft, struct plan_step step);
/* Groups by all the columns, and counts rows. */
void draft_group(struct draft *draft);
void draft_order(struct draft *draft, struct order_key key);
void draft_limit(struct draft *draft, uint64_t offset, uint64_t limit);

const struct expr *draft_column(struct draft *draft, uint32_t index);
const struct expr *draft_number(struct draft *draft, int64_t number);
const struct expr *draft_operator(struct draft *draft, const struct expr *left, const char *name,
				  const struct expr *right);
/* Keeps the rows where `column NAME number`. */
void draft_where(struct draft *draft, uint32_t column, const char *name, int64_t number);
/* A step whose expressions are columns; the list ends at -1. */
struct plan_step draft_on_columns(struct draft *draft, enum step_kind kind, const int *columns);

#define FROM_TABLE(number) ((struct plan_source){SOURCE_TABLE, number})
#define FROM_STAGE(number) ((struct plan_source){SOURCE_STAGE, number})
#define ON_COLUMNS(draft, kind, ...) draft_on_columns(draft, kind, (const int[]){__VA_ARGS__, -1})
#define DRAFT_SELECT(draft, ...) draft_step(draft, ON_COLUMNS(draft, STEP_PROJECT, __VA_ARGS__))
