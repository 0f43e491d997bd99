/* Where a table's rows are, where they are meant to be, and what must move. All of it comes from
 * one snapshot of the catalog, and lives in the survey's arena. */
#pragma once

#include "control/placement/balance.h"
#include "weir/control/catalog/catalog.h"

struct survey {
	struct arena *arena;
	const struct catalog_table *table;
	uint32_t bucket_count;
	bool is_migrating;
	/* The buckets, each with its home, or else every portion of every segment, in order. */
	size_t lot_count;
	struct lot *lots;
	size_t *first_lots; /* of each segment, in a table without buckets */
};

/* A bucket with no stored home has the node that holds its rows, or none. */
WEIR_MUST_CHECK int survey_take(struct catalog *catalog, const struct catalog_table *table,
				struct arena *arena, struct survey *survey, struct error *err);
/* Stores the buckets' homes, as catalog_set_placement() does. */
WEIR_MUST_CHECK int survey_store(const struct survey *survey, struct catalog *catalog,
				 bool replaces, struct error *err);
/* Changes where the rows are meant to be, as lots_rebalance() does. With no nodes or no rows it
 * does nothing, since a first load will choose better. */
void survey_plan(struct survey *survey, struct node_set nodes);
/* The node that a segment's portion is meant to be on. */
uint32_t survey_home(const struct survey *survey, size_t segment, size_t portion);

/* The rows that are on one node and meant to be on another. */
struct route {
	uint32_t source;
	uint32_t target;
	uint64_t buckets;
	uint64_t rows;
	uint64_t bytes;
};

size_t survey_routes(const struct survey *survey, struct route **routes);

/* Those of the catalog's nodes that are neither draining nor absent. There may be none. */
struct node_set nodes_in_service(const struct catalog_node *nodes, size_t count,
				 struct arena *arena);

/* A node's rows of one bucket. */
struct bucket_part {
	uint32_t bucket;
	uint32_t node;
	uint64_t rows;
	uint64_t bytes;
};

/* In order of bucket. An empty bucket has one, on its home. A table without buckets has none. */
size_t survey_bucket_parts(const struct survey *survey, struct bucket_part **parts);

/* (heaviest - mean) / total, over the nodes in service; 0 if there are no rows or nodes. */
double table_skew(const struct catalog_table *table, struct node_set nodes);
/* Whether the table has buckets, and each has all its rows on one node of a cluster. */
bool table_buckets_are_whole(const struct catalog_table *table);
