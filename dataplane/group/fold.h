/* A fold computes one aggregate in a few words of each group's state. All zeros is the state of
 * no rows. A word may be a boxed datum; its blob then lives in the arena beside the states. */
#pragma once

#include "weir/dataplane/group/grouping.h"

/* The states of some groups: `stride` words for each. */
struct states {
	datum *words;
	size_t stride;
	struct arena *arena;
};

struct fold {
	const struct fold_method *method;
	enum type input;
	enum type result;
	uint32_t argument; /* a plain aggregate's, among the layout's */
	size_t word;	   /* where its words start in a state */
};

/* Returns false if the aggregate does not take `input`. */
WEIR_MUST_CHECK bool fold_init(struct fold *fold, enum aggregate_kind kind, enum type input);
size_t fold_words(const struct fold *fold);
/* Whether the word at FOLD_VALUE_WORD is a datum of the input's type that may be boxed. */
bool fold_boxes(const struct fold *fold);
#define FOLD_VALUE_WORD 1

/* Adds row i of `input` to the state numbered groups[i]; to state 0 if `groups` is NULL.
 * count(*) takes no `input`. */
WEIR_MUST_CHECK int fold_update(const struct fold *fold, const struct states *states,
				const uint32_t *groups, const struct vector *input, size_t rows,
				struct error *err);
/* The same for `rows` other states, `stride` words apart. */
WEIR_MUST_CHECK int fold_combine(const struct fold *fold, const struct states *states,
				 const uint32_t *groups, const datum *others, size_t stride,
				 size_t rows, struct error *err);
/* Writes the results of the first `rows` states. New blobs go in the states' arena. */
WEIR_MUST_CHECK int fold_finish(const struct fold *fold, const struct states *states, size_t rows,
				datum *values, uint8_t *nulls, struct error *err);
