/* Credit bounds the bytes that have been granted and have not yet arrived, over all streams, so
 * that many senders cannot overflow the one port before the appliance. Stages that want credit
 * get equal parts, and so do a stage's streams. Any thread may call these. */
#pragma once

#include <stdatomic.h>

#include "weir/storage/base/common.h"

struct credit_pool {
	size_t size;
	/* Each stream has a path of its own that holds `size` bytes, so there is nothing to share.
	 */
	bool per_stream;
	atomic_size_t taken;
	atomic_uint hungry_stages;
};

struct credit_stage {
	struct credit_pool *pool;
	atomic_uint hungry_streams;
};

/* One stream's. Calls for it do not overlap. */
struct credit {
	struct credit_stage *stage;
	size_t held;
	bool hungry;
};

/* Says whether the stream has use for credit. Returns the most that it should then hold. */
size_t credit_want(struct credit *credit, bool hungry);
/* Returns `size`, or if the pool is short as many whole units as it has. */
size_t credit_take(struct credit *credit, size_t size, size_t unit);
/* Gives back all but `size`. */
void credit_keep(struct credit *credit, size_t size);
