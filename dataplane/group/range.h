/* The hash maps that merge the tuples of one interval of heads. Tuples come in any order and may
 * repeat; each distinct one counts once towards its group. A range is reused for one interval
 * after another, so its maps stay in cache. One thread at a time uses a range. */
#pragma once

#include "dataplane/group/head_set.h"
#include "dataplane/group/outlet.h"

/* The number of bare tuples whose maps fit a core's cache. */
#define RANGE_TUPLES ((size_t)40000)

struct range {
	struct tuple_sink sink; /* takes the interval's tuples */
	const struct layout *layout;
	struct budget *budget;
	struct interval interval;
	bool one_group;
	uint64_t tuples_taken;
	size_t most_expected; /* on any track that gives groups */

	struct range_lane *lanes;
	struct tuple_table groups;
	struct buffer bare_groups;
	struct decoder *decoder;
};

void range_init(struct range *range, const struct layout *layout, struct budget *budget);
void range_free(struct range *range);

/* Starts afresh. `expected` has a guess at the number of tuples for each track. */
void range_open(struct range *range, struct interval interval, const size_t *expected);
/* Whether the open range's sink would take a track's heads as lows. */
bool range_takes_lows(struct range *range, unsigned track);
/* Hands the groups to the outlet. */
WEIR_MUST_CHECK int range_close(struct range *range, struct outlet *outlet, unsigned worker,
				struct error *err);

/* The most memory that these tuples can take, of which the records fill `record_bytes`. */
size_t range_memory(const struct layout *layout, struct interval interval, size_t tuples,
		    size_t record_bytes);
