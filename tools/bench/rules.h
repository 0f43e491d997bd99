/* Generates standing queries such as a security team keeps, over the columns of `weir gen`.
 *
 * The spellings of a class all mean the same, and no two classes do. Six classes in ten are drawn
 * apart from all others. The other four each overlap one of those: with a narrower filter, a
 * coarser window, another threshold, or one more aggregate. A tenth of the spellings need the
 * solver, and draw constants of their own, so that one proof seldom serves twice. */
#pragma once

#include "weir/storage/base/memory.h"

/* Appends a SELECT. Its columns are w, the keys and the aggregates, alike in every spelling. The
 * table's ports must be of type integer or smallint, as `weir load` makes them. */
void rule_write(uint64_t seed, size_t class, size_t spelling, const char *table,
		struct buffer *sql);
