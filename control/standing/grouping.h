/* The queries that make rows into sets by pane, and sets into the groups of windows. */
#pragma once

#include "control/standing/panes.h"

/* A side's sets from `first`, the start of a pane, on, with no repeats. */
WEIR_MUST_CHECK int panes_reduce(const struct panes *panes, struct side_input input, datum first,
				 const struct query **sets);
/* The groups of the windows that start in a range, given an input for each side. */
WEIR_MUST_CHECK int panes_group(const struct panes *panes, const struct side_input *inputs,
				struct time_range starts, const struct query **groups);
