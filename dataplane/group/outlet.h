/* Where finished ranges put their groups. A group within one range goes straight to the sink. One
 * that crosses a range's edge is stitched together here, and goes when its last part has come. */
#pragma once

#include "dataplane/group/tuple_table.h"

struct outlet;

struct outlet *outlet_create(struct job *job, const struct layout *layout, struct row_sink *sink);
void outlet_destroy(struct outlet *outlet);

/* Takes what `groups` says about the heads in `interval`. Every head must be in the interval of
 * exactly one call. Calls with different worker numbers may overlap. */
WEIR_MUST_CHECK int outlet_add_range(struct outlet *outlet, unsigned worker,
				     struct interval interval, const struct tuple_table *groups,
				     struct error *err);
/* Takes whole groups that have no states and no tails. */
WEIR_MUST_CHECK int outlet_add_bare(struct outlet *outlet, unsigned worker, const uint64_t *heads,
				    size_t count, struct error *err);
