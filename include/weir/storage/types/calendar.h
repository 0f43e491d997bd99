/* Dates and timestamps, in the proleptic Gregorian calendar. Year 0 is 1 BC. The least and greatest
 * numbers of each type's width stand for -infinity and infinity. */
#pragma once

#include "weir/storage/types/value.h"

#define US_PER_SECOND INT64_C(1000000)
#define US_PER_MINUTE (60 * US_PER_SECOND)
#define US_PER_HOUR (60 * US_PER_MINUTE)
#define US_PER_DAY (24 * US_PER_HOUR)
#define DAYS_PER_MONTH 30 /* in intervals */

/* Finite values run from Julian day 0 up to, but not including, these ends. */
#define DATE_FIRST (-2451545)
#define DATE_END 2145031949
#define TIMESTAMP_FIRST (DATE_FIRST * US_PER_DAY)
#define TIMESTAMP_END (106751983 * US_PER_DAY)

struct civil_date {
	int64_t year;
	int month; /* from 1 */
	int day;
};

enum time_unit {
	UNIT_MICROSECOND,
	UNIT_MILLISECOND,
	UNIT_SECOND,
	UNIT_MINUTE,
	UNIT_HOUR,
	UNIT_DAY,
	UNIT_WEEK,
	UNIT_MONTH,
	UNIT_QUARTER,
	UNIT_YEAR,
	UNIT_DECADE,
	UNIT_CENTURY,
	UNIT_MILLENNIUM,
	/* These are not lengths of time, but extract() takes them. */
	UNIT_EPOCH,
	UNIT_DAY_OF_WEEK,
	UNIT_ISO_DAY_OF_WEEK,
	UNIT_DAY_OF_YEAR,
	UNIT_ISO_YEAR,
	UNIT_JULIAN,
	UNIT_ZONE,
	UNIT_ZONE_HOUR,
	UNIT_ZONE_MINUTE,
};

/* Knows PostgreSQL's spellings, in any case: "h", "hrs", "Hour". */
bool time_unit_find(struct span name, enum time_unit *unit);
/* The length of a unit up to UNIT_WEEK. */
int64_t time_unit_us(enum time_unit unit);
/* The length of a unit from UNIT_MONTH to UNIT_MILLENNIUM. */
int time_unit_months(enum time_unit unit);

/* For a positive divisor. */
static inline int64_t floor_divide(int64_t number, int64_t divisor)
{
	return number / divisor - (number % divisor < 0);
}

static inline int64_t floor_modulo(int64_t number, int64_t divisor)
{
	return number % divisor + (number % divisor < 0 ? divisor : 0);
}

static inline bool type_is_datetime(enum type type)
{
	return type >= TYPE_DATE && type <= TYPE_TIMESTAMPTZ;
}

static inline bool date_is_finite(datum date)
{
	return date != INT32_MIN && date != INT32_MAX;
}

static inline bool date_in_range(int64_t date)
{
	return date >= DATE_FIRST && date < DATE_END;
}

static inline bool timestamp_is_finite(datum timestamp)
{
	return timestamp != INT64_MIN && timestamp != INT64_MAX;
}

static inline bool timestamp_in_range(__int128 timestamp)
{
	return timestamp >= TIMESTAMP_FIRST && timestamp < TIMESTAMP_END;
}

#define timestamp_range_error(err) error_sql(err, "22008", "timestamp out of range")

int64_t date_from_civil(struct civil_date civil);
struct civil_date date_to_civil(int64_t date);
int days_in_month(int64_t year, int month);
/* Monday is 0. */
static inline int date_weekday(int64_t date)
{
	return (int)floor_modulo(date + 5, 7);
}

/* How far a zone's clocks are ahead of UTC at an instant. */
int64_t zone_offset_us(const struct zone *zone, datum instant);
/* The same, for a time on the zone's clocks. A time that they skipped takes the offset from before
 * the change, and one that they showed twice takes the offset from after it. */
int64_t zone_local_offset_us(const struct zone *zone, datum local);
/* Finds a zone as AT TIME ZONE does: abbreviations come first, and all offsets are west. */
WEIR_MUST_CHECK int zone_find_in_value(struct span name, const struct zone **zone,
				       struct error *err);

/* value_parse() for a date or timestamp type, where "now" and "today" are to mean `now`. */
WEIR_MUST_CHECK int datetime_parse(enum type type, struct span text, const struct zone *zone,
				   datum now, datum *value, struct error *err);
