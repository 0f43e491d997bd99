#include "weir/storage/types/batch.h"

struct bounds bounds_of_type(enum type type)
{
	struct bounds bounds = {INT64_MIN, INT64_MAX, 1, true, type_is_boxable(type)};

	if (type_is_boxable(type) || type == TYPE_BOOL)
		bounds.min = 0;
	if (type == TYPE_BOOL)
		bounds.max = 1;
	if (type == TYPE_INET || type == TYPE_CIDR)
		bounds.max = UINT32_MAX;
	if (type == TYPE_INT2 || type == TYPE_INT4 || type == TYPE_DATE) {
		bounds.max = type == TYPE_INT2 ? INT16_MAX : INT32_MAX;
		bounds.min = -bounds.max - 1;
	}
	return bounds;
}

static uint64_t common_divisor(uint64_t left, uint64_t right)
{
	return right ? common_divisor(right, left % right) : left;
}

/* A single value fits any step. */
static uint64_t spacing(const struct bounds *bounds)
{
	return bounds->min == bounds->max ? 0 : bounds->step;
}

void bounds_add_bounds(struct bounds *bounds, const struct bounds *other)
{
	bounds->has_null |= other->has_null;
	bounds->has_boxed |= other->has_boxed;
	if (other->min > other->max)
		return;
	if (bounds->min > bounds->max) {
		bounds->step = other->step;
	} else {
		uint64_t apart = (uint64_t)MAX(bounds->min, other->min) -
				 (uint64_t)MIN(bounds->min, other->min);

		bounds->step = MAX(
			common_divisor(common_divisor(spacing(bounds), spacing(other)), apart), 1);
	}
	bounds->min = MIN(bounds->min, other->min);
	bounds->max = MAX(bounds->max, other->max);
}

/* Values below `floor` are boxed. */
WEIR_INLINE struct bounds measure_values(const datum *values, const uint8_t *nulls, datum floor,
					 size_t rows)
{
	datum min = INT64_MAX;
	datum max = INT64_MIN;
	datum any_null = 0;
	datum any_boxed = 0;

	for (size_t row = 0; row < rows; row++) {
		datum null = nulls ? nulls[row] : 0;
		datum boxed = values[row] < floor;
		datum skip = -(null | boxed);

		any_null |= null;
		any_boxed |= boxed;
		min = MIN(min, (values[row] & ~skip) | (INT64_MAX & skip));
		max = MAX(max, (values[row] & ~skip) | (INT64_MIN & skip));
	}
	return (struct bounds){min, max, 1, any_null != 0, any_boxed != 0};
}

WEIR_VECTORISED
static struct bounds measure(const struct vector *vector, size_t rows)
{
	datum floor = type_is_boxable(vector->type) ? 0 : INT64_MIN;

	if (!vector->nulls && floor == INT64_MIN)
		return measure_values(vector->values, NULL, INT64_MIN, rows);
	return measure_values(vector->values, vector->nulls, floor, rows);
}

void bounds_add_vector(struct bounds *bounds, const struct vector *vector, size_t rows)
{
	struct bounds measured = measure(vector, rows);

	bounds_add_bounds(bounds, &measured);
}
