/* Rounding times down: date_trunc, date_bin, and the buckets that dashboards ask for. */
#include "dataplane/expr/moment.h"
#include "weir/storage/types/numeric.h"

#define FIRST_MONDAY (2 * US_PER_DAY)
/* No zone's clocks are this far from UTC. */
#define ZONE_REACH_US (8 * US_PER_DAY)

static int64_t origin_of(enum time_unit unit)
{
	return unit == UNIT_WEEK ? FIRST_MONDAY : 0;
}

static datum truncate_local(enum time_unit unit, datum local)
{
	if (unit <= UNIT_WEEK)
		return local - floor_modulo(local - origin_of(unit), time_unit_us(unit));

	struct civil_date civil = date_to_civil(floor_divide(local, US_PER_DAY));
	int64_t months = civil.year * 12 + civil.month - 1;

	/* Centuries and millennia start in a year that ends in 1. */
	months -= floor_modulo(months - (unit >= UNIT_CENTURY ? 12 : 0), time_unit_months(unit));
	civil = (struct civil_date){floor_divide(months, 12), (int)floor_modulo(months, 12) + 1, 1};
	return date_from_civil(civil) * US_PER_DAY;
}

ROW_KERNEL(truncate_moment)
{
	const struct zone *zone = zone_of(call, 1);
	enum time_unit unit;

	if (!timestamp_is_finite(in[1]))
		return give(out, in[1]);
	if (call->expr->argument_count == 3)
		TRY(call_zone(call, in[2], &zone));
	TRY(call_unit(call, in[0], &unit));
	if (unit > UNIT_MILLENNIUM)
		return unit_not_supported(call, in[0]);

	datum local = to_local(zone, in[1]);

	/* Within a day the offset stays, even if the clocks changed in between. */
	if (unit < UNIT_DAY)
		return give_timestamp(call, truncate_local(unit, local) - (local - in[1]), out);
	return from_local(call, zone, truncate_local(unit, local), out);
}

static bool truncate_all(const struct call *call, datum *restrict out)
{
	enum time_unit unit;

	return !zone_of(call, 1) && constant_unit(call, &unit) && unit <= UNIT_WEEK &&
	       floor_to_stride(call_vector(call, 1), call->rows, origin_of(unit),
			       time_unit_us(unit), out);
}

BOUNDS_RULE(truncation_bounds)
{
	bool has_zone = zone_of(call, 1) || call->expr->argument_count == 3;
	int64_t reach = has_zone ? ZONE_REACH_US : 0;
	enum time_unit unit;

	if (!constant_unit(call, &unit) || unit > UNIT_MILLENNIUM ||
	    !timestamp_in_range(in[1].min) || !timestamp_in_range((__int128)in[1].max + 2 * reach))
		return;

	int64_t step = time_unit_us(unit > UNIT_WEEK ? UNIT_DAY : unit);

	/* A zone's offset is a whole number of seconds. */
	bounds_narrow(out, truncate_local(unit, in[1].min - reach) - reach,
		      truncate_local(unit, in[1].max + reach) + reach,
		      (uint64_t)(has_zone ? MIN(step, US_PER_SECOND) : step));
}

ROW_KERNEL(truncate_interval)
{
	struct interval interval = datum_to_interval(in[1]);
	enum time_unit unit;

	TRY(call_unit(call, in[0], &unit));
	if (unit > UNIT_MILLENNIUM || unit == UNIT_WEEK)
		return unit_not_supported(call, in[0]);
	return give(out, datum_from_interval(call->arena, interval_truncate(interval, unit)));
}

static int read_stride(datum value, int64_t *stride_us, struct error *err)
{
	struct interval stride = datum_to_interval(value);

	if (stride.months)
		return error_set(
			err, -ENOTSUP,
			"timestamps cannot be binned into intervals containing months or years");
	if (__builtin_add_overflow((__int128)stride.days * US_PER_DAY, stride.time_us, stride_us))
		return interval_range_error(err);
	return *stride_us > 0 ? 0 : error_sql(err, "22008", "stride must be greater than zero");
}

/* The stride, the time and the origin. */
ROW_KERNEL(bin)
{
	int64_t stride_us;
	int64_t since;

	if (!timestamp_is_finite(in[1]))
		return give(out, in[1]);
	if (!timestamp_is_finite(in[2]))
		return error_sql(call->err, "22008", "origin out of range");
	TRY(read_stride(in[0], &stride_us, call->err));
	if (__builtin_sub_overflow(in[1], in[2], &since))
		return interval_range_error(call->err);
	return give_timestamp(call, (__int128)in[1] - floor_modulo(since, stride_us), out);
}

static bool constant_bins(const struct call *call, int64_t *stride_us, int64_t *origin)
{
	const struct expr *const *arguments = call->expr->arguments;
	struct error unused;

	*origin = arguments[2]->value;
	return arguments[0]->kind == EXPR_CONSTANT && arguments[2]->kind == EXPR_CONSTANT &&
	       *origin >= TIMESTAMP_FIRST && *origin < TIMESTAMP_END / 2 &&
	       read_stride(arguments[0]->value, stride_us, &unused) == 0;
}

static bool bin_all(const struct call *call, datum *restrict out)
{
	int64_t stride_us;
	int64_t origin;

	return constant_bins(call, &stride_us, &origin) &&
	       floor_to_stride(call_vector(call, 1), call->rows, origin, stride_us, out);
}

BOUNDS_RULE(bin_bounds)
{
	int64_t stride_us;
	int64_t origin;

	if (!constant_bins(call, &stride_us, &origin) || !timestamp_is_finite(in[1].max))
		return;
	bounds_at_corners(call, in, out);
	if (timestamp_is_finite(out->min))
		out->step = (uint64_t)stride_us;
}

/* floor(extract(epoch from time) / seconds), step by step. */
ROW_KERNEL(epoch_bucket)
{
	TRY(numeric_divide(epoch_seconds(in[0], call->arena), in[1], call->arena, out, call->err));
	return numeric_round(*out, 0, ROUND_DOWN, call->arena, out, call->err);
}

/* From 1970 for 2^53 microseconds, which is under 10^10 seconds, the quotient keeps enough digits
 * that its rounding never reaches the next whole number. */
#define PLAIN_EPOCH_END (INT64_C(1) << 53)

BATCH_KERNEL(epoch_bucket_all)
{
	datum seconds = *call->operands[1].values;
	uint64_t all = 0;

	if (!call->operands[1].is_constant || seconds < 1 || seconds > INT32_MAX)
		return false;
	FOR_EACH_VALUE(out[row] = (datum)((uint64_t)value + TIMESTAMP_UNIX_OFFSET_US);
		       all |= (uint64_t)out[row]);
	if (all >= PLAIN_EPOCH_END ||
	    !floor_to_stride(out, call->rows, 0, seconds * US_PER_SECOND, out))
		return false;
	divide_multiples(out, call->rows, seconds * US_PER_SECOND);
	return true;
}

BOUNDS_RULE(epoch_bucket_bounds)
{
	if (bounds_is_constant(&in[1]) && in[0].min >= -TIMESTAMP_UNIX_OFFSET_US &&
	    in[0].max < PLAIN_EPOCH_END - TIMESTAMP_UNIX_OFFSET_US)
		bounds_at_corners(call, in, out);
}

// clang-format off
#define BUCKET_FUNCTIONS(type)                                                                     \
	{FUNCTION("date_trunc", truncate_moment, type, TYPE_TEXT, type), .batch = truncate_all,    \
	 .bounds = truncation_bounds},                                                             \
	{FUNCTION("date_bin", bin, type, TYPE_INTERVAL, type, type), .batch = bin_all,             \
	 .bounds = bin_bounds},                                                                    \
	{FUNCTION("epoch bucket", epoch_bucket, TYPE_NUMERIC, type, TYPE_NUMERIC),                 \
	 .batch = epoch_bucket_all, .bounds = epoch_bucket_bounds}
// clang-format on

const struct function time_bucket_functions[] = {
	BUCKET_FUNCTIONS(TYPE_TIMESTAMP),
	BUCKET_FUNCTIONS(TYPE_TIMESTAMPTZ),
	{FUNCTION("date_trunc", truncate_moment, TYPE_TIMESTAMPTZ, TYPE_TEXT, TYPE_TIMESTAMPTZ,
		  TYPE_TEXT),
	 .bounds = truncation_bounds},
	{FUNCTION("date_trunc", truncate_interval, TYPE_INTERVAL, TYPE_TEXT, TYPE_INTERVAL)},
	{0},
};
