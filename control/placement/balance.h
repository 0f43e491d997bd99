/* Decides which node holds what, from counts alone. These are pure functions. */
#pragma once

#include "weir/storage/base/common.h"

/* A node may be this far from the mean, as a share of it, before anything moves. */
#define BALANCE_TOLERANCE 0.03

/* Rows that stay together: a bucket, or a portion of a table without buckets. */
struct lot {
	uint64_t rows;
	uint32_t node; /* 0 if it has none yet */
};

/* The nodes that may hold lots. There is at least one. */
struct node_set {
	size_t count;
	const uint32_t *ids;
};

/* The place of a node in the set, or its count. */
size_t node_set_find(struct node_set nodes, uint32_t id);

/* Gives a node to each lot that has none, so that the nodes' depths are as equal as the lots allow.
 * The counts may be those of a small sample, so an empty lot weighs something too. */
void lots_assign(struct lot *lots, size_t count, struct node_set nodes);

/* Brings every lot onto the nodes, and the heaviest within BALANCE_TOLERANCE of the mean if it can,
 * by moving as few rows as it can. Rows that are balanced already stay. */
void lots_rebalance(struct lot *lots, size_t count, struct node_set nodes);
