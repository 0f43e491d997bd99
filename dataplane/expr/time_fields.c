/* extract, which gives numeric, and date_part, which gives double precision. */
#include <math.h>

#include "dataplane/expr/moment.h"
#include "weir/storage/types/numeric.h"

static datum infinity_like(datum moment, struct arena *arena)
{
	return numeric_special(moment < 0 ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY, arena);
}

datum epoch_seconds(datum moment, struct arena *arena)
{
	if (!timestamp_is_finite(moment))
		return infinity_like(moment, arena);
	return numeric_from_units((__int128)moment + TIMESTAMP_UNIX_OFFSET_US, 6, arena);
}

static bool is_exact(const struct call *call)
{
	return call->expr->type == TYPE_NUMERIC;
}

static int give_whole(const struct call *call, int64_t number, datum *out)
{
	return give(out, is_exact(call) ? numeric_from_int128(number, call->arena)
					: datum_from_double((double)number));
}

/* A field from UNIT_MICROSECOND to UNIT_HOUR. */
static int give_clock_field(const struct call *call, enum time_unit unit, int64_t time_us,
			    datum *out)
{
	int64_t in_minute_us = time_us % US_PER_MINUTE;
	int64_t whole_seconds = in_minute_us / US_PER_SECOND;
	double unit_us = (double)time_unit_us(unit);

	if (unit >= UNIT_MINUTE)
		return give_whole(call,
				  unit == UNIT_HOUR ? time_us / US_PER_HOUR
						    : time_us / US_PER_MINUTE % 60,
				  out);
	if (is_exact(call))
		return give(out, numeric_from_units(in_minute_us, 3 * (int)unit, call->arena));
	return give(out, datum_from_double((double)whole_seconds * (1e6 / unit_us) +
					   (double)(in_minute_us % US_PER_SECOND) / unit_us));
}

/* Counts spans of years from year 1, with no span 0. */
static int64_t ordinal_of(int64_t year, int64_t span)
{
	return floor_divide(year - 1, span) + (year > 0);
}

static int64_t day_of_year(int64_t date)
{
	return date - date_from_civil((struct civil_date){date_to_civil(date).year, 1, 1}) + 1;
}

static int64_t calendar_field(enum time_unit unit, int64_t date)
{
	struct civil_date civil = date_to_civil(date);
	/* An ISO week belongs to the year of its Thursday. */
	int64_t thursday = date - date_weekday(date) + 3;

	switch (unit) {
	case UNIT_DAY:
		return civil.day;
	case UNIT_WEEK:
		return (day_of_year(thursday) + 6) / 7;
	case UNIT_MONTH:
		return civil.month;
	case UNIT_QUARTER:
		return (civil.month + 2) / 3;
	case UNIT_DECADE:
		return floor_divide(civil.year, 10);
	case UNIT_DAY_OF_WEEK:
		return (date_weekday(date) + 1) % 7;
	case UNIT_ISO_DAY_OF_WEEK:
		return date_weekday(date) + 1;
	case UNIT_DAY_OF_YEAR:
		return day_of_year(date);
	case UNIT_ISO_YEAR:
		return ordinal_of(date_to_civil(thursday).year, 1);
	case UNIT_JULIAN:
		return date - DATE_FIRST;
	case UNIT_EPOCH:
		return date * 86400 + TIMESTAMP_UNIX_OFFSET_US / US_PER_SECOND;
	default:
		return ordinal_of(civil.year, time_unit_months(unit) / 12);
	}
}

/* At infinity, a field that only ever rises is infinite, and one that cycles is NULL. */
static int give_infinite_field(const struct call *call, enum time_unit unit, datum moment,
			       datum *out)
{
	if ((unit < UNIT_YEAR || unit > UNIT_EPOCH) && unit != UNIT_ISO_YEAR && unit != UNIT_JULIAN)
		return RESULT_NULL;
	return give(out, is_exact(call) ? infinity_like(moment, call->arena)
					: datum_from_double(moment < 0 ? -INFINITY : INFINITY));
}

static int give_julian_day(const struct call *call, datum local, datum *out)
{
	int64_t day = calendar_field(UNIT_JULIAN, floor_divide(local, US_PER_DAY));
	int64_t time_us = floor_modulo(local, US_PER_DAY);
	int64_t seconds = time_us / US_PER_SECOND;

	if (!is_exact(call))
		return give(out, datum_from_double((double)day +
						   ((double)seconds +
						    (double)(time_us % US_PER_SECOND) / 1e6) /
							   86400));
	TRY(numeric_divide(time_us, US_PER_DAY, call->arena, out, call->err));
	return numeric_add(numeric_from_int128(day, call->arena), *out, call->arena, out,
			   call->err);
}

ROW_KERNEL(field_of_moment)
{
	enum time_unit unit;

	TRY(call_unit(call, in[0], &unit));
	if (!timestamp_is_finite(in[1]))
		return give_infinite_field(call, unit, in[1], out);
	if (unit == UNIT_EPOCH)
		return give(out, is_exact(call)
					 ? epoch_seconds(in[1], call->arena)
					 : datum_from_double((double)((__int128)in[1] +
								      TIMESTAMP_UNIX_OFFSET_US) /
							     1e6));

	datum local = to_local(zone_of(call, 1), in[1]);
	int64_t offset = (local - in[1]) / US_PER_SECOND;

	if (unit <= UNIT_HOUR)
		return give_clock_field(call, unit, floor_modulo(local, US_PER_DAY), out);
	if (unit == UNIT_JULIAN)
		return give_julian_day(call, local, out);
	if (unit < UNIT_ZONE)
		return give_whole(call, calendar_field(unit, floor_divide(local, US_PER_DAY)), out);
	if (call_argument_type(call, 1) != TYPE_TIMESTAMPTZ)
		return unit_not_supported(call, in[0]);
	return give_whole(call,
			  unit == UNIT_ZONE	   ? offset
			  : unit == UNIT_ZONE_HOUR ? offset / 3600
						   : offset / 60 % 60,
			  out);
}

/* date_part takes a date as its midnight, but extract refuses it the fields of a clock. */
ROW_KERNEL(field_of_date)
{
	enum time_unit unit;

	if (!is_exact(call)) {
		datum arguments[] = {in[0], in[1] < 0 ? INT64_MIN : INT64_MAX};

		if (date_is_finite(in[1]))
			TRY(give_timestamp(call, (__int128)in[1] * US_PER_DAY, &arguments[1]));
		return field_of_moment(call, arguments, out);
	}
	TRY(call_unit(call, in[0], &unit));
	if (unit < UNIT_DAY || unit >= UNIT_ZONE)
		return unit_not_supported(call, in[0]);
	if (!date_is_finite(in[1]))
		return give_infinite_field(call, unit, in[1], out);
	return give_whole(call, calendar_field(unit, in[1]), out);
}

/* Here a year has 365.25 days. */
static int give_interval_seconds(const struct call *call, struct interval interval, datum *out)
{
	int64_t parts[] = {interval.months / 12 * INT64_C(31557600),
			   interval.months % 12 * INT64_C(86400) * DAYS_PER_MONTH,
			   interval.days * INT64_C(86400)};
	__int128 exact_us = interval.time_us;
	double seconds = (double)interval.time_us / 1e6;

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		exact_us += (__int128)parts[i] * US_PER_SECOND;
		seconds += (double)parts[i];
	}
	return give(out, is_exact(call) ? numeric_from_units(exact_us, 6, call->arena)
					: datum_from_double(seconds));
}

ROW_KERNEL(field_of_interval)
{
	struct interval interval = datum_to_interval(in[1]);
	enum time_unit unit;

	TRY(call_unit(call, in[0], &unit));
	if (unit == UNIT_WEEK || unit > UNIT_EPOCH)
		return unit_not_supported(call, in[0]);
	if (unit <= UNIT_HOUR)
		return give_clock_field(call, unit, interval.time_us, out);
	if (unit == UNIT_EPOCH)
		return give_interval_seconds(call, interval, out);
	if (unit == UNIT_DAY)
		return give_whole(call, interval.days, out);
	if (unit >= UNIT_YEAR)
		return give_whole(call, interval.months / time_unit_months(unit), out);
	return give_whole(call,
			  unit == UNIT_MONTH ? interval.months % 12 : interval.months % 12 / 3 + 1,
			  out);
}

BOUNDS_RULE(cyclic_field_bounds)
{
	static const int16_t greatest[UNIT_ZONE] = {
		[UNIT_MINUTE] = 59,	[UNIT_HOUR] = 23,	    [UNIT_DAY] = 31,
		[UNIT_WEEK] = 53,	[UNIT_MONTH] = 12,	    [UNIT_QUARTER] = 4,
		[UNIT_DAY_OF_WEEK] = 6, [UNIT_ISO_DAY_OF_WEEK] = 7, [UNIT_DAY_OF_YEAR] = 366,
	};
	enum time_unit unit;

	if (constant_unit(call, &unit) && unit < UNIT_ZONE && greatest[unit]) {
		bounds_narrow(out, 0, greatest[unit], 1);
		out->has_boxed = false;
	}
}

// clang-format off
#define FIELD_FUNCTIONS(type, kernel, rule)                                                        \
	{FUNCTION("extract", kernel, TYPE_NUMERIC, TYPE_TEXT, type), .bounds = (rule),             \
	 .gives_nulls = true},                                                                     \
	{FUNCTION("date_part", kernel, TYPE_FLOAT8, TYPE_TEXT, type), .gives_nulls = true}
// clang-format on

const struct function time_field_functions[] = {
	FIELD_FUNCTIONS(TYPE_DATE, field_of_date, cyclic_field_bounds),
	FIELD_FUNCTIONS(TYPE_TIMESTAMP, field_of_moment, cyclic_field_bounds),
	FIELD_FUNCTIONS(TYPE_TIMESTAMPTZ, field_of_moment, cyclic_field_bounds),
	FIELD_FUNCTIONS(TYPE_INTERVAL, field_of_interval, NULL),
	{0},
};
