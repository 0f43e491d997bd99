/* The parts of an interval. They are kept apart because months and days vary in length. */
#pragma once

#include "weir/storage/types/calendar.h"

/* Also the blob. */
struct interval {
	int64_t time_us;
	int32_t days;
	int32_t months;
};

static inline struct interval datum_to_interval(datum value)
{
	struct interval interval = {.time_us = value};

	if (value < 0)
		memcpy(&interval, datum_blob(value)->bytes, sizeof(interval));
	return interval;
}

static inline datum datum_from_interval(struct arena *arena, struct interval interval)
{
	if (interval.time_us >= 0 && !interval.days && !interval.months)
		return interval.time_us;
	return datum_box(arena, &interval, sizeof(interval));
}

#define interval_range_error(err) error_sql(err, "22008", "interval out of range")

/* Fails if a part does not fit. */
WEIR_MUST_CHECK int interval_make(__int128 months, __int128 days, __int128 time_us,
				  struct arena *arena, datum *value, struct error *err);
WEIR_MUST_CHECK int interval_add(datum left, datum right, struct arena *arena, datum *sum,
				 struct error *err);

/* Drops what is finer than `unit`, which is a length of time other than a week. */
struct interval interval_truncate(struct interval interval, enum time_unit unit);

/* The fields that a modifier names, as PostgreSQL's grammar numbers them. */
enum interval_field {
	INTERVAL_MONTH = 1 << 1,
	INTERVAL_YEAR = 1 << 2,
	INTERVAL_DAY = 1 << 3,
	INTERVAL_HOUR = 1 << 10,
	INTERVAL_MINUTE = 1 << 11,
	INTERVAL_SECOND = 1 << 12,
	INTERVAL_ALL_FIELDS = 0x7fff,
};

static inline unsigned interval_fields(int32_t modifier)
{
	return (unsigned)modifier >> 16 & INTERVAL_ALL_FIELDS;
}

/* The finest unit that a modifier keeps. */
enum time_unit interval_last_unit(int32_t modifier);

/* value_parse(), where a number with no unit takes the modifier's, as in INTERVAL '5' MINUTE. */
WEIR_MUST_CHECK int interval_parse(struct span text, int32_t modifier, struct arena *arena,
				   datum *value, struct error *err);
