/* What the soak's threads share. The main thread disturbs and measures the cluster, and every other
 * is one of its clients. */
#pragma once

#include <stdatomic.h>

#include "tests/soak/history.h"
#include "weir/storage/base/common.h"

#define TABLE_COUNT 2
#define NODES_IN_USE 3 /* any others are drained */
#define NODES_MAX 6

enum tally {
	TALLY_TABLE_ANSWERS,
	TALLY_VIEW_ANSWERS,
	TALLY_LOADS,
	TALLY_LOADS_ABANDONED,
	TALLY_CUT_OFF_IN,
	TALLY_CUT_OFF_OUT,
	TALLY_DELETIONS,
	TALLY_VIEWS_MADE,
	TALLY_COMPACTIONS,
	TALLY_MOVES,
	TALLY_SPILLS,
	TALLY_DRAINS,
	TALLY_NODES_ADDED,
	TALLY_NODE_KILLS,
	TALLY_APPLIANCE_KILLS,
	TALLY_ERRORS,
	TALLY_COUNT,
};

struct table {
	const char *name;
	const char *options;
	uint64_t seed;
	struct history history;
};

extern struct soak {
	const char *url;
	struct table tables[TABLE_COUNT];
	atomic_uint tallies[TALLY_COUNT];
	atomic_uint node_count;
	atomic_bool is_drained[1 + NODES_MAX]; /* by the node's number */
	atomic_uint loads_under_way;
	/* Each rises before a kill, and again once the cluster is whole: so it is odd in between.
	 */
	atomic_uint outages;
	atomic_uint appliance_outages;
	atomic_bool is_ending;
	_Atomic(char *) failure; /* the first */
} soak;

/* The number of a node, other than node1, that is drained or that is not. There must be one. */
unsigned soak_draw_node(uint64_t *random, bool is_drained);
/* Leaves the failure for the main thread, which must not call this, to report. */
_Noreturn void soak_fail(const char *format, ...) WEIR_PRINTF(1, 2);
