/* Merges sorted spools. */
#pragma once

#include "dataplane/exec/order.h"
#include "dataplane/exec/spool.h"

/* Gives the rows of one or more sealed runs to `sink` in order, as worker 0, until it is full. If
 * memory cannot hold a page of each, some are first merged into longer runs, which replace them in
 * the list. The caller destroys what is left there. */
WEIR_MUST_CHECK int runs_merge(struct page_store *store, const struct order *order,
			       struct spool **runs, size_t count, struct row_sink *sink,
			       struct error *err);
