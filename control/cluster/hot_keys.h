/* Names the keys that no placement can balance. */
#pragma once

#include "control/cluster/membership.h"
#include "control/placement/survey.h"

/* How many buckets each have more rows than one of so many nodes should. */
size_t hot_buckets_count(const struct survey *survey, size_t node_count);
/* Appends a sentence for each of those. It reads their keys, on their homes, if those are up. */
WEIR_MUST_CHECK int hot_keys_describe(struct job *job, const GPtrArray *members,
				      const struct survey *survey, size_t node_count,
				      struct buffer *text, struct error *err);
