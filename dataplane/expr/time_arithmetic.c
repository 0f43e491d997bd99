/* Arithmetic on dates, timestamps and intervals, moving between zones, and the present. */
#include <math.h>

#include "dataplane/expr/moment.h"

/* Two thousand years. Sums of two such lengths are in a timestamp's range. */
#define NEAR_US (INT64_C(1) << 56)

/* A sum's variant is the sign of its second term. Either term may be the date or the timestamp. */
static size_t position_of(const struct call *call, enum type type)
{
	return call_argument_type(call, 1) == type;
}

static int give_date(const struct call *call, int64_t date, datum *out)
{
	return date_in_range(date) ? give(out, date)
				   : error_sql(call->err, "22008", "date out of range");
}

ROW_KERNEL(add_days)
{
	size_t at = position_of(call, TYPE_DATE);

	if (!date_is_finite(in[at]))
		return give(out, in[at]);
	return give_date(call, in[at] + call->variant * in[!at], out);
}

ROW_KERNEL(subtract_dates)
{
	if (!date_is_finite(in[0]) || !date_is_finite(in[1]))
		return error_sql(call->err, "22008", "cannot subtract infinite dates");
	return give_integer(call, in[0] - in[1], out);
}

static __int128 add_months(datum local, int64_t count)
{
	struct civil_date civil = date_to_civil(floor_divide(local, US_PER_DAY));
	int64_t months = civil.year * 12 + civil.month - 1 + count;

	civil.year = floor_divide(months, 12);
	civil.month = (int)floor_modulo(months, 12) + 1;
	civil.day = MIN(civil.day, days_in_month(civil.year, civil.month));
	return (__int128)date_from_civil(civil) * US_PER_DAY + floor_modulo(local, US_PER_DAY);
}

/* Months and then days move the calendar, and keep the time on the clock. */
ROW_KERNEL(add_interval)
{
	size_t at = !position_of(call, TYPE_INTERVAL);
	const struct zone *zone = zone_of(call, at);
	struct interval interval = datum_to_interval(in[!at]);
	int64_t sign = call->variant;

	*out = in[at];
	if (call_argument_type(call, at) == TYPE_DATE) {
		if (!date_is_finite(in[at]))
			return give(out, in[at] < 0 ? INT64_MIN : INT64_MAX);
		TRY(give_timestamp(call, (__int128)in[at] * US_PER_DAY, out));
	}
	if (!timestamp_is_finite(*out))
		return 0;
	if (interval.months)
		TRY(from_local(call, zone, add_months(to_local(zone, *out), sign * interval.months),
			       out));
	if (interval.days)
		TRY(from_local(call, zone,
			       to_local(zone, *out) + (__int128)sign * interval.days * US_PER_DAY,
			       out));
	return give_timestamp(call, *out + (__int128)sign * interval.time_us, out);
}

/* Finds a shift that is the same for every row. Months differ in length, as do a zone's days. */
static bool constant_shift(const struct call *call, int64_t *shift_us)
{
	size_t at = position_of(call, TYPE_INTERVAL);
	const struct expr *shift = call->expr->arguments[at];
	struct interval interval = datum_to_interval(shift->value);
	__int128 length_us = (__int128)interval.days * US_PER_DAY + interval.time_us;

	*shift_us = (int64_t)(call->variant * length_us);
	return shift->kind == EXPR_CONSTANT && !interval.months &&
	       !(interval.days && zone_of(call, !at)) &&
	       imaxabs(interval.days) < NEAR_US / US_PER_DAY && length_us > -NEAR_US &&
	       length_us < NEAR_US;
}

BATCH_KERNEL(shift_all)
{
	uint64_t all = 0, flip = call->variant < 0 ? UINT64_MAX : 0;
	int64_t shift_us;

	if (call_argument_type(call, 0) != call->expr->type)
		return false;
	if (constant_shift(call, &shift_us))
		FOR_EACH_VALUE(all |= (uint64_t)value + NEAR_US;
			       out[row] = (datum)((uint64_t)value + (uint64_t)shift_us));
	else /* an inline interval is its microseconds, and a boxed one is far from near */
		FOR_EACH_PAIR(all |= ((uint64_t)left + NEAR_US) | ((uint64_t)right + NEAR_US) |
				     (uint64_t)right;
			      out[row] =
				      (datum)((uint64_t)left + (((uint64_t)right ^ flip) - flip)));
	return all < 2 * NEAR_US;
}

BOUNDS_RULE(shifted_bounds)
{
	int64_t shift_us;

	if (constant_shift(call, &shift_us) || !in[position_of(call, TYPE_INTERVAL)].has_boxed)
		bounds_at_corners(call, in, out);
}

ROW_KERNEL(subtract_moments)
{
	int64_t apart_us;

	if (!timestamp_is_finite(in[0]) || !timestamp_is_finite(in[1]))
		return error_sql(call->err, "22008", "cannot subtract infinite timestamps");
	if (__builtin_sub_overflow(in[0], in[1], &apart_us))
		return interval_range_error(call->err);
	return interval_make(0, apart_us / US_PER_DAY, apart_us % US_PER_DAY, call->arena, out,
			     call->err);
}

/* With one argument, adds it to nothing. */
ROW_KERNEL(add_intervals)
{
	size_t last = call->expr->argument_count - 1;
	struct interval one = datum_to_interval(last ? in[0] : 0);
	struct interval other = datum_to_interval(in[last]);
	__int128 sign = call->variant;

	return interval_make(one.months + sign * other.months, one.days + sign * other.days,
			     one.time_us + sign * other.time_us, call->arena, out, call->err);
}

static double round_to_millionths(double number)
{
	return rint(number * 1e6) / 1e6;
}

/* Fractions of months spill into days, and fractions of days into the time. */
ROW_KERNEL(scale_interval)
{
	size_t at = position_of(call, TYPE_INTERVAL);
	struct interval interval = datum_to_interval(in[at]);
	double factor = datum_to_double(in[!at]);
	bool divides = call->variant == '/';

	if (divides && factor == 0)
		return division_by_zero(call->err);

	double months = divides ? interval.months / factor : interval.months * factor;
	double days = divides ? interval.days / factor : interval.days * factor;
	double time_us =
		divides ? (double)interval.time_us / factor : (double)interval.time_us * factor;

	if (!(fabs(months) < 0x1p32 && fabs(days) < 0x1p32 && fabs(time_us) < 0x1p64))
		return interval_range_error(call->err);

	double spilt_days = round_to_millionths((months - trunc(months)) * DAYS_PER_MONTH);
	double seconds =
		round_to_millionths((days - trunc(days) + spilt_days - trunc(spilt_days)) * 86400);
	double carried_days = trunc(seconds / 86400);

	return interval_make((int64_t)months,
			     (int64_t)(trunc(days) + trunc(spilt_days) + carried_days),
			     (__int128)rint(time_us + (seconds - carried_days * 86400) * 1e6),
			     call->arena, out, call->err);
}

/* Moves whole `size`s from `small` to `large`, and leaves the two with one sign. */
static void carry(__int128 *large, __int128 *small, int64_t size)
{
	__int128 total = *large * size + *small;

	*large = total / size;
	*small = total % size;
}

enum justification {
	JUSTIFY_HOURS = 1,
	JUSTIFY_DAYS = 2,
};

ROW_KERNEL(justify)
{
	struct interval interval = datum_to_interval(in[0]);
	__int128 months = interval.months;
	__int128 days = interval.days;
	__int128 time_us = interval.time_us;

	if (call->variant & JUSTIFY_DAYS) {
		days += months * DAYS_PER_MONTH;
		months = 0;
	}
	if (call->variant & JUSTIFY_HOURS)
		carry(&days, &time_us, US_PER_DAY);
	if (call->variant & JUSTIFY_DAYS)
		carry(&months, &days, DAYS_PER_MONTH);
	return interval_make(months, days, time_us, call->arena, out, call->err);
}

ROW_KERNEL(at_named_zone)
{
	const struct zone *zone;

	if (!timestamp_is_finite(in[1]))
		return give(out, in[1]);
	TRY(call_zone(call, in[0], &zone));
	if (call->expr->type == TYPE_TIMESTAMPTZ)
		return from_local(call, zone, in[1], out);
	return give_timestamp(call, to_local(zone, in[1]), out);
}

ROW_KERNEL(at_offset)
{
	struct interval offset = datum_to_interval(in[0]);
	__int128 east_us = offset.time_us - offset.time_us % US_PER_SECOND;

	if (!timestamp_is_finite(in[1]))
		return give(out, in[1]);
	if (offset.months || offset.days)
		return error_sql(call->err, "22023",
				 "an interval time zone must not include months or days");
	return give_timestamp(
		call, in[1] + (call->expr->type == TYPE_TIMESTAMP ? east_us : -east_us), out);
}

ROW_KERNEL(from_unix_time)
{
	double seconds = datum_to_double(in[0]);

	if (isinf(seconds))
		return give(out, seconds < 0 ? INT64_MIN : INT64_MAX);
	if (!(fabs(seconds) < 1e14))
		return timestamp_range_error(call->err);
	return give_timestamp(
		call, (__int128)rint((seconds - TIMESTAMP_UNIX_OFFSET_US / 1e6) * 1e6), out);
}

/* A negative year is BC. */
ROW_KERNEL(make_date)
{
	int64_t year = in[0] + (in[0] < 0);

	if (!in[0] || in[1] < 1 || in[1] > 12 || in[2] < 1 ||
	    in[2] > days_in_month(year, (int)in[1]))
		return error_sql(call->err, "22008", "date field value out of range: %d-%02d-%02d",
				 (int)in[0], (int)in[1], (int)in[2]);
	return give_date(call, date_from_civil((struct civil_date){year, (int)in[1], (int)in[2]}),
			 out);
}

ROW_KERNEL(is_finite)
{
	enum type type = call_argument_type(call, 0);

	return give(out, type == TYPE_INTERVAL || (type == TYPE_DATE ? date_is_finite(in[0])
								     : timestamp_is_finite(in[0])));
}

ROW_KERNEL(present)
{
	enum type type = call->expr->type;
	datum local =
		to_local(type == TYPE_TIMESTAMPTZ ? NULL : call->context->zone, call->context->now);

	return give(out, type == TYPE_DATE ? floor_divide(local, US_PER_DAY) : local);
}

// clang-format off
#define SHIFTS(kernel, result, type, shift, ...)                                                   \
	{FUNCTION("+", kernel, result, type, shift), .variant = 1, __VA_ARGS__},                   \
	{FUNCTION("+", kernel, result, shift, type), .variant = 1, __VA_ARGS__},                   \
	{FUNCTION("-", kernel, result, type, shift), .variant = -1, __VA_ARGS__}

#define MOMENT_FUNCTIONS(type, other)                                                              \
	SHIFTS(add_interval, type, type, TYPE_INTERVAL, .batch = shift_all,                        \
	 .bounds = shifted_bounds),                                                                \
	{FUNCTION("-", subtract_moments, TYPE_INTERVAL, type, type)},                              \
	{FUNCTION("timezone", at_named_zone, other, TYPE_TEXT, type)},                             \
	{FUNCTION("timezone", at_offset, other, TYPE_INTERVAL, type)},                             \
	{FUNCTION("isfinite", is_finite, TYPE_BOOL, type)}

#define ON_INTERVAL(name, kernel, ...)                                                             \
	FUNCTION(name, kernel, TYPE_INTERVAL, TYPE_INTERVAL, ##__VA_ARGS__)
// clang-format on

const struct function time_arithmetic_functions[] = {
	MOMENT_FUNCTIONS(TYPE_TIMESTAMP, TYPE_TIMESTAMPTZ),
	MOMENT_FUNCTIONS(TYPE_TIMESTAMPTZ, TYPE_TIMESTAMP),
	SHIFTS(add_days, TYPE_DATE, TYPE_DATE, TYPE_INT4, .bounds = NULL),
	SHIFTS(add_interval, TYPE_TIMESTAMP, TYPE_DATE, TYPE_INTERVAL, .bounds = shifted_bounds),
	{FUNCTION("-", subtract_dates, TYPE_INT4, TYPE_DATE, TYPE_DATE),
	 .bounds = bounds_at_corners},
	{ON_INTERVAL("+", add_intervals, TYPE_INTERVAL), .variant = 1},
	{ON_INTERVAL("-", add_intervals, TYPE_INTERVAL), .variant = -1},
	{ON_INTERVAL("-", add_intervals), .variant = -1},
	{ON_INTERVAL("*", scale_interval, TYPE_FLOAT8), .variant = '*'},
	{FUNCTION("*", scale_interval, TYPE_INTERVAL, TYPE_FLOAT8, TYPE_INTERVAL), .variant = '*'},
	{ON_INTERVAL("/", scale_interval, TYPE_FLOAT8), .variant = '/'},
	{ON_INTERVAL("justify_hours", justify), .variant = JUSTIFY_HOURS},
	{ON_INTERVAL("justify_days", justify), .variant = JUSTIFY_DAYS},
	{ON_INTERVAL("justify_interval", justify), .variant = JUSTIFY_HOURS | JUSTIFY_DAYS},
	{FUNCTION("isfinite", is_finite, TYPE_BOOL, TYPE_DATE)},
	{FUNCTION("isfinite", is_finite, TYPE_BOOL, TYPE_INTERVAL)},
	{FUNCTION("to_timestamp", from_unix_time, TYPE_TIMESTAMPTZ, TYPE_FLOAT8)},
	{FUNCTION("to_timestamp", NULL, TYPE_TIMESTAMPTZ, TYPE_TEXT, TYPE_TEXT)},
	{FUNCTION("make_date", make_date, TYPE_DATE, TYPE_INT4, TYPE_INT4, TYPE_INT4)},
	{FUNCTION("now", present, TYPE_TIMESTAMPTZ)},
	{FUNCTION("transaction_timestamp", present, TYPE_TIMESTAMPTZ)},
	{FUNCTION("statement_timestamp", present, TYPE_TIMESTAMPTZ)},
	{FUNCTION("localtimestamp", present, TYPE_TIMESTAMP)},
	{FUNCTION("current_date", present, TYPE_DATE)},
	{0},
};
