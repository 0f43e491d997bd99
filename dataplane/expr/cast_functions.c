/* Casts. An entry's variant is the least explicit mode in which it applies. */
#include <float.h>
#include <math.h>

#include "dataplane/expr/arithmetic.h"
#include "dataplane/expr/moment.h"
#include "weir/dataplane/expr/build.h"
#include "weir/storage/types/inet.h"
#include "weir/storage/types/numeric.h"

static int parse_scratch(const struct call *call, datum *out)
{
	return value_parse(call->expr->type,
			   (struct span){call->scratch->data, call->scratch->size}, NULL,
			   call->arena, out, call->err);
}

ROW_KERNEL(integer_to_integer)
{
	return give_integer(call, in[0], out);
}

ROW_KERNEL(integer_to_bool)
{
	return give(out, in[0] != 0);
}

ROW_KERNEL(integer_to_numeric)
{
	return give(out, numeric_from_int128(in[0], call->arena));
}

ROW_KERNEL(integer_to_float)
{
	return give(out, datum_from_double(call->expr->type == TYPE_FLOAT4 ? (float)in[0]
									   : (double)in[0]));
}

BATCH_KERNEL(integers_to_doubles)
{
	FOR_EACH_VALUE(out[row] = datum_from_double((double)value));
	return true;
}

ROW_KERNEL(float_to_integer)
{
	double number = rint(datum_to_double(in[0]));

	return give_integer(call, (__int128)(fabs(number) < 0x1p64 ? number : 0x1p64), out);
}

ROW_KERNEL(float_to_float)
{
	double number = datum_to_double(in[0]);

	return give_float(call, number, isinf(number), number == 0, out);
}

ROW_KERNEL(float_to_numeric)
{
	double number = datum_to_double(in[0]);

	buffer_printf(call->scratch, "%.*g",
		      call_argument_type(call, 0) == TYPE_FLOAT4 ? FLT_DIG : DBL_DIG,
		      isnan(number) ? NAN : number);
	return parse_scratch(call, out);
}

ROW_KERNEL(numeric_to_integer)
{
	int64_t number;

	if (!numeric_is_finite(in[0]))
		return error_set(call->err, -ENOTSUP, "cannot convert %s to %s",
				 numeric_classify(in[0]) == NUMERIC_NAN ? "NaN" : "infinity",
				 type_name(call->expr->type));
	return give_integer(call, numeric_to_int64(in[0], &number) ? number : (__int128)1 << 64,
			    out);
}

ROW_KERNEL(numeric_to_float)
{
	value_format(TYPE_NUMERIC, in[0], NULL, call->scratch);
	return parse_scratch(call, out);
}

ROW_KERNEL(inet_to_cidr)
{
	return give(out, datum_from_inet(call->arena, inet_network_of(datum_to_inet(in[0]))));
}

ROW_KERNEL(moment_to_moment)
{
	enum type from = call_argument_type(call, 0);
	enum type to = call->expr->type;
	const struct zone *zone = call->context->zone;

	if (from == TYPE_DATE ? !date_is_finite(in[0]) : !timestamp_is_finite(in[0]))
		return give(out, in[0] < 0 ? bounds_of_type(to).min : bounds_of_type(to).max);

	__int128 local = from == TYPE_DATE
				 ? (__int128)in[0] * US_PER_DAY
				 : to_local(from == TYPE_TIMESTAMPTZ ? zone : NULL, in[0]);

	if (to == TYPE_DATE)
		return give(out, floor_divide((datum)local, US_PER_DAY));
	return from_local(call, to == TYPE_TIMESTAMPTZ ? zone : NULL, local, out);
}

static bool crosses_zone(const struct call *call)
{
	return call->context->zone && (call->expr->type == TYPE_TIMESTAMPTZ || zone_of(call, 0));
}

static bool moments_to_moments(const struct call *call, datum *restrict out)
{
	if (crosses_zone(call) || call_argument_type(call, 0) == TYPE_DATE)
		return false;
	if (call->expr->type != TYPE_DATE)
		return copy_if_in_range(call, out);
	if (!floor_to_stride(call_vector(call, 0), call->rows, 0, US_PER_DAY, out))
		return false;
	divide_multiples(out, call->rows, US_PER_DAY);
	return true;
}

/* Where clocks go back, so does local time. */
BOUNDS_RULE(moment_bounds)
{
	if (crosses_zone(call))
		return;
	if (call->expr->type != TYPE_DATE && call_argument_type(call, 0) != TYPE_DATE)
		bounds_of_first(call, in, out);
	else
		bounds_at_corners(call, in, out);
}

ROW_KERNEL(to_text)
{
	enum type type = call_argument_type(call, 0);

	/* These two casts say more than the types' output does. */
	if (type == TYPE_BOOL)
		buffer_printf(call->scratch, in[0] ? "true" : "false");
	else
		value_format(type == TYPE_INET ? TYPE_CIDR : type, in[0], call->context->zone,
			     call->scratch);
	return give_scratch(call, out);
}

/* Up to seven characters lie inline. */
BOUNDS_RULE(integer_text_bounds)
{
	out->has_boxed = in->min < -999999 || in->max > 9999999;
}

ROW_KERNEL(from_text)
{
	const struct expr_context *context = call->context;
	enum type type = call->expr->type;

	if (type_is_datetime(type))
		return datetime_parse(type, datum_to_text(in), context->zone, context->now, out,
				      call->err);
	return value_parse(type, datum_to_text(in), context->zone, call->arena, out, call->err);
}

/* The value, the modifier, and whether the cast is explicit. */
ROW_KERNEL(fit_type)
{
	*out = in[0];
	return value_apply_modifier(call->expr->type, (int32_t)in[1], in[2], call->arena, out,
				    call->err);
}

// clang-format off
#define CAST(from, to, kernel, mode) FUNCTION("cast", kernel, to, from), .variant = CAST_##mode

#define RELABEL(from, to, mode)                                                                    \
	{CAST(from, to, give_first, mode), .bounds = bounds_of_first, .is_relabel = true}

#define SAME_NUMBER(from, to, kernel, mode)                                                        \
	{CAST(from, to, kernel, mode), .batch = copy_if_in_range, .bounds = bounds_if_in_range}

#define TEXT_CASTS(type, rule)                                                                     \
	{CAST(type, TYPE_TEXT, to_text, ASSIGNMENT), .bounds = (rule)},                            \
	{CAST(type, TYPE_VARCHAR, to_text, ASSIGNMENT), .bounds = (rule)},                         \
	{CAST(TYPE_TEXT, type, from_text, EXPLICIT)},                                              \
	{CAST(TYPE_VARCHAR, type, from_text, EXPLICIT)}

#define INTEGER_CASTS(type)                                                                        \
	SAME_NUMBER(type, TYPE_NUMERIC, integer_to_numeric, IMPLICIT),                             \
	SAME_NUMBER(TYPE_NUMERIC, type, numeric_to_integer, ASSIGNMENT),                           \
	{CAST(type, TYPE_FLOAT4, integer_to_float, IMPLICIT)},                                     \
	{CAST(type, TYPE_FLOAT8, integer_to_float, IMPLICIT), .batch = integers_to_doubles},       \
	{CAST(TYPE_FLOAT4, type, float_to_integer, ASSIGNMENT)},                                   \
	{CAST(TYPE_FLOAT8, type, float_to_integer, ASSIGNMENT)},                                   \
	TEXT_CASTS(type, integer_text_bounds)

#define MOMENT_CASTS(coarse, fine)                                                                 \
	{CAST(coarse, fine, moment_to_moment, IMPLICIT), .batch = moments_to_moments,              \
	 .bounds = moment_bounds},                                                                 \
	{CAST(fine, coarse, moment_to_moment, ASSIGNMENT), .batch = moments_to_moments,            \
	 .bounds = moment_bounds}
// clang-format on

const struct function cast_functions[] = {
	RELABEL(TYPE_INT2, TYPE_INT4, IMPLICIT),
	RELABEL(TYPE_INT2, TYPE_INT8, IMPLICIT),
	RELABEL(TYPE_INT4, TYPE_INT8, IMPLICIT),
	RELABEL(TYPE_FLOAT4, TYPE_FLOAT8, IMPLICIT),
	RELABEL(TYPE_TEXT, TYPE_VARCHAR, IMPLICIT),
	RELABEL(TYPE_VARCHAR, TYPE_TEXT, IMPLICIT),
	RELABEL(TYPE_CIDR, TYPE_INET, IMPLICIT),
	RELABEL(TYPE_BOOL, TYPE_INT4, EXPLICIT),
	SAME_NUMBER(TYPE_INT4, TYPE_INT2, integer_to_integer, ASSIGNMENT),
	SAME_NUMBER(TYPE_INT8, TYPE_INT2, integer_to_integer, ASSIGNMENT),
	SAME_NUMBER(TYPE_INT8, TYPE_INT4, integer_to_integer, ASSIGNMENT),
	INTEGER_CASTS(TYPE_INT2),
	INTEGER_CASTS(TYPE_INT4),
	INTEGER_CASTS(TYPE_INT8),
	{CAST(TYPE_INT4, TYPE_BOOL, integer_to_bool, EXPLICIT)},
	{CAST(TYPE_FLOAT8, TYPE_FLOAT4, float_to_float, ASSIGNMENT)},
	{CAST(TYPE_FLOAT4, TYPE_NUMERIC, float_to_numeric, ASSIGNMENT)},
	{CAST(TYPE_FLOAT8, TYPE_NUMERIC, float_to_numeric, ASSIGNMENT)},
	{CAST(TYPE_NUMERIC, TYPE_FLOAT4, numeric_to_float, IMPLICIT)},
	{CAST(TYPE_NUMERIC, TYPE_FLOAT8, numeric_to_float, IMPLICIT)},
	SAME_NUMBER(TYPE_INET, TYPE_CIDR, inet_to_cidr, ASSIGNMENT),
	MOMENT_CASTS(TYPE_DATE, TYPE_TIMESTAMP),
	MOMENT_CASTS(TYPE_DATE, TYPE_TIMESTAMPTZ),
	MOMENT_CASTS(TYPE_TIMESTAMP, TYPE_TIMESTAMPTZ),
	TEXT_CASTS(TYPE_BOOL, NULL),
	TEXT_CASTS(TYPE_FLOAT4, NULL),
	TEXT_CASTS(TYPE_FLOAT8, NULL),
	TEXT_CASTS(TYPE_NUMERIC, NULL),
	TEXT_CASTS(TYPE_DATE, NULL),
	TEXT_CASTS(TYPE_TIMESTAMP, NULL),
	TEXT_CASTS(TYPE_TIMESTAMPTZ, NULL),
	TEXT_CASTS(TYPE_INTERVAL, NULL),
	TEXT_CASTS(TYPE_INET, NULL),
	TEXT_CASTS(TYPE_CIDR, NULL),
	{FUNCTION("fit type", fit_type, TYPE_SAME, TYPE_ANY, TYPE_INT4, TYPE_BOOL)},
	{0},
};
