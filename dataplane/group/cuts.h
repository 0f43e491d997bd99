/* Cuts an interval of heads into partitions of about equal load, judged by a sample.
 *
 * The interval is first divided into equal cells. Neighbouring light cells share a partition; a
 * heavy cell is divided evenly over the stretch where its samples lie. A head thus finds its
 * partition with one look-up and no branch. */
#pragma once

#include "dataplane/group/layout.h"

#define CUTS_CELL_BITS 11
/* The most partitions that may be asked for. Up to three times as many can result. */
#define CUTS_WANTED_MAX 2048

struct cell {
	uint64_t low; /* where the cell's even division starts */
	uint16_t first;
	uint16_t extra; /* how many partitions it has after the first */
	uint8_t shift;
};

struct cuts {
	struct interval whole;
	uint64_t base;
	unsigned cell_shift;
	size_t count;
	uint64_t lows[3 * CUTS_WANTED_MAX + 2];
	struct cell cells[1 << CUTS_CELL_BITS];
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
