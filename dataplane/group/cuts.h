/* Cuts an interval of heads into partitions of about equal load, judged by a sample.
 *
 * The interval is first divided into equal cells. Neighbouring light cells share a partition, which
 * a head finds with one look-up. A heavy cell is divided evenly over the stretch where its samples
 * lie, which takes a second. */
#pragma once

#include "dataplane/group/layout.h"

#define CUTS_CELL_BITS 14
/* The most partitions that may be asked for. Up to three times as many can result. */
#define CUTS_WANTED_MAX 2048

#define CUTS_MAX (3 * CUTS_WANTED_MAX + 2)

/* How a heavy cell's heads are spread over the partitions after its first. */
struct division {
	uint64_t low;
	uint16_t extra; /* the number of those partitions */
	uint8_t shift;
};

struct cuts {
	struct interval whole;
	uint64_t base;
	unsigned cell_shift;
	size_t count;
	bool divided; /* whether any cell is */
	uint64_t lows[CUTS_MAX];
	uint16_t firsts[1 << CUTS_CELL_BITS]; /* each cell's first partition, and whether it has
						 more */
	struct division divisions[CUTS_MAX];  /* by that partition */
};

struct cuts_request {
	struct interval whole;	  /* what the partitions must cover */
	struct interval occupied; /* where every head is known to lie */
	const uint64_t *sample;	  /* sorted, without repeats */
	size_t sample_count;
	size_t wanted;
	/* If not 0, there is a cut at every multiple of this power of two. The caller makes sure
	 * that those are no more than `wanted`, and that `occupied` starts at one. */
	uint64_t grid;
};

void cuts_choose(struct cuts *cuts, const struct cuts_request *request);
struct interval cuts_interval(const struct cuts *cuts, size_t partition);
void cuts_locate(const struct cuts *cuts, const uint64_t *heads, size_t count,
		 uint16_t *partitions);
