/* Drops rows that repeat another of their batch, for groupings in which no aggregate counts them.
 * That costs far less than making their tuples, most of all for boxed values: those that are equal
 * in a stored block have one blob, and so one datum. One thread owns a filter. */
#pragma once

#include "weir/dataplane/group/grouping.h"

struct repeat_filter;

/* Returns NULL if every row matters to the grouping. */
struct repeat_filter *repeat_filter_create(const struct grouping *grouping, struct budget *budget);
/* These two take NULL. */
void repeat_filter_destroy(struct repeat_filter *filter);
/* Some repeats may stay. The result lives as long as the batch, and until the next call. */
struct batch repeat_filter_apply(struct repeat_filter *filter, const struct batch *batch);
