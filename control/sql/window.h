/* Windows of event time. They start at multiples of their slide since the Unix epoch, in every time
 * zone. A time that is NULL or infinite is its own one window. */
#pragma once

#include "control/sql/query.h"
#include "weir/storage/types/calendar.h"

/* The start of the tumbling window that holds a finite time. */
static inline datum window_start(datum time, int64_t size_us)
{
	return time - (floor_modulo(time, size_us) + TIMESTAMP_UNIX_OFFSET_US) % size_us;
}

/* The same as an expression, of a timestamp with or without a zone. */
WEIR_MUST_CHECK int window_tumble(const struct expr_builder *builder, const struct expr *time,
				  int64_t size_us, const struct expr **start);
/* Whether the expression is one that window_tumble() makes, and if so from what. */
bool window_is_tumble(const struct expr *expr, const struct expr **time, int64_t *size_us);

/* An equal query with no QUERY_HOP at its top. */
WEIR_MUST_CHECK int window_expand_hop(const struct expr_builder *builder, const struct query *hop,
				      const struct query **result);

/* The length of an interval, with days of 24 hours. Returns false if it has months, is negative or
 * is longer than WINDOW_DAYS_MAX. */
bool window_duration(datum interval, int64_t *duration_us);
#define WINDOW_DAYS_MAX 36500
