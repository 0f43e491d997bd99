/* Keys that put rows in Z-order. Each column is cut into cells that hold equally many rows, and a
 * key interleaves the bits of a row's cells. So no column's type, range or skew favours it. */
#pragma once

#include "dataplane/exec/spool.h"
#include "weir/storage/segment/arrangement.h"

struct zorder;

/* Takes the cuts from a sample of a sealed spool. The result lives in `arena`, and borrows the
 * columns, of which there are from 1 to ZORDER_COLUMNS_MAX. */
WEIR_MUST_CHECK int zorder_create(const struct spool *rows, struct column_positions columns,
				  struct arena *arena, const struct zorder **zorder,
				  struct error *err);
/* Gives a bigint for each row. Any thread may call this. */
void zorder_keys(const struct zorder *zorder, const struct batch *batch, datum *keys);
