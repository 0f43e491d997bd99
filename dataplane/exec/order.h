/* ORDER BY's kernels: comparing rows, sorting a rowset, and rejecting rows for a top-N.
 * Any thread may call these. */
#pragma once

#include "dataplane/exec/rowset.h"

struct order {
	size_t count; /* at least 1 */
	const struct order_key *keys;
};

/* Negative if the left row comes first, zero for a tie. */
int order_compare(const struct order *order, const struct vector *left, size_t left_row,
		  const struct vector *right, size_t right_row);

/* Gives each row a number that sums up its first two keys. Unless either is ORDER_NO_DIGEST, the
 * row with the smaller number comes first. Equal numbers tell nothing. */
#define ORDER_NO_DIGEST 0
void order_digest(const struct order *order, const struct batch *batch, unsigned __int128 *digests);

/* What order_sort() needs for each row while it runs. */
#define ORDER_BYTES_PER_ROW 16

/* Returns the numbers of the rows, in order, in a block from `budget`. */
uint32_t *order_sort(const struct order *order, const struct rowset *rowset, struct budget *budget);

/* Lists the batch's rows that come before row `bar` of the rowset, and returns how many. */
size_t order_select_before(const struct order *order, const struct batch *batch,
			   const struct rowset *rowset, size_t bar, uint16_t *selection);
