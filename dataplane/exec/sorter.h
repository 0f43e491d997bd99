/* ORDER BY, with or without a limit, within the job's memory. */
#pragma once

#include "dataplane/exec/order.h"
#include "dataplane/exec/spool.h"

struct sorter;

/* Only the first `keep` rows are wanted, which is at least 1. Borrows the order and the shape. */
struct sorter *sorter_create(struct page_store *store, struct order order, struct shape shape,
			     uint64_t keep);
void sorter_destroy(struct sorter *sorter);

struct row_sink *sorter_sink(struct sorter *sorter);
/* After the last push: gives the rows to `sink` in order, as worker 0, until it is full. It may
 * give more than `keep`. */
WEIR_MUST_CHECK int sorter_finish(struct sorter *sorter, struct row_sink *sink, struct error *err);
