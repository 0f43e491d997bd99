/* Type modifiers, packed as PostgreSQL packs them, since clients are sent the number. */
#include "storage/types/operations.h"
#include "weir/storage/types/interval.h"
#include "weir/storage/types/numeric.h"
#include "weir/storage/types/text.h"

#define BIAS 4 /* added to varchar's and numeric's */
#define VARCHAR_LENGTH_MAX 10485760
#define NUMERIC_PRECISION_MAX 1000
#define TIME_PRECISION_MAX 6
#define INTERVAL_ANY_PRECISION 0xffff

static const struct {
	enum interval_field field;
	enum time_unit unit;
	const char *name;
} fields[] = {
	{INTERVAL_YEAR, UNIT_YEAR, "year"},	  {INTERVAL_MONTH, UNIT_MONTH, "month"},
	{INTERVAL_DAY, UNIT_DAY, "day"},	  {INTERVAL_HOUR, UNIT_HOUR, "hour"},
	{INTERVAL_MINUTE, UNIT_MINUTE, "minute"}, {INTERVAL_SECOND, UNIT_SECOND, "second"},
};

static int precision_of(int32_t modifier)
{
	return (int)(((uint32_t)modifier - BIAS) >> 16);
}

/* Eleven bits, with a sign. */
static int scale_of(int32_t modifier)
{
	return (int)((((uint32_t)modifier - BIAS) & 0x7ff) ^ 0x400) - 0x400;
}

static int check_range(const char *what, int32_t number, int32_t min, int32_t max,
		       struct error *err)
{
	if (number >= min && number <= max)
		return 0;
	return error_sql(err, "22023", "%s %d must be between %d and %d", what, number, min, max);
}

int type_make_modifier(enum type type, const int32_t *numbers, size_t count, int32_t *modifier,
		       struct error *err)
{
	*modifier = TYPE_NO_MODIFIER;
	if (!count)
		return 0;
	if (count > (type == TYPE_NUMERIC || type == TYPE_INTERVAL ? 2 : 1))
		return error_sql(err, "22023", "invalid type modifier");

	int32_t second = count > 1 ? numbers[1] : 0;

	switch (type) {
	case TYPE_VARCHAR:
		TRY(check_range("varchar length", numbers[0], 1, VARCHAR_LENGTH_MAX, err));
		*modifier = numbers[0] + BIAS;
		return 0;
	case TYPE_NUMERIC:
		TRY(check_range("NUMERIC precision", numbers[0], 1, NUMERIC_PRECISION_MAX, err));
		TRY(check_range("NUMERIC scale", second, -NUMERIC_PRECISION_MAX,
				NUMERIC_PRECISION_MAX, err));
		*modifier = (numbers[0] << 16 | (second & 0x7ff)) + BIAS;
		return 0;
	case TYPE_TIMESTAMP:
	case TYPE_TIMESTAMPTZ:
		*modifier = MIN(numbers[0], TIME_PRECISION_MAX);
		return check_range("TIMESTAMP precision", *modifier, 0, TIME_PRECISION_MAX, err);
	case TYPE_INTERVAL:
		TRY(check_range("INTERVAL fields", numbers[0], 1, INTERVAL_ALL_FIELDS, err));
		second = MIN(second, TIME_PRECISION_MAX);
		*modifier = numbers[0] << 16 | (count > 1 ? second : INTERVAL_ANY_PRECISION);
		return check_range("INTERVAL precision", second, 0, TIME_PRECISION_MAX, err);
	default:
		return error_sql(err, "42601", "type modifier is not allowed for type \"%s\"",
				 type_short_name(type));
	}
}

enum time_unit interval_last_unit(int32_t modifier)
{
	for (size_t i = COUNT_OF(fields); i-- > 0;)
		if (interval_fields(modifier) & fields[i].field)
			return fields[i].unit;
	return UNIT_SECOND;
}

static void format_interval_modifier(int32_t modifier, struct buffer *text)
{
	unsigned named = interval_fields(modifier);
	bool is_first = true;

	for (size_t i = 0; named != INTERVAL_ALL_FIELDS && i < COUNT_OF(fields); i++) {
		if (named & fields[i].field &&
		    (is_first || fields[i].unit == interval_last_unit(modifier))) {
			buffer_printf(text, is_first ? " %s" : " to %s", fields[i].name);
			is_first = false;
		}
	}
	if ((modifier & 0xffff) != INTERVAL_ANY_PRECISION)
		buffer_printf(text, "(%d)", modifier & 0xffff);
}

void type_format(enum type type, int32_t modifier, struct buffer *text)
{
	if (modifier >= 0 && (type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ)) {
		buffer_printf(text, "timestamp(%d)%s", modifier, strchr(type_name(type), ' '));
		return;
	}
	buffer_printf(text, "%s", type_name(type));
	if (modifier >= 0 && type == TYPE_VARCHAR)
		buffer_printf(text, "(%d)", modifier - BIAS);
	if (modifier >= 0 && type == TYPE_NUMERIC)
		buffer_printf(text, "(%d,%d)", precision_of(modifier), scale_of(modifier));
	if (modifier >= 0 && type == TYPE_INTERVAL)
		format_interval_modifier(modifier, text);
}

static int fit_varchar(int32_t length, bool is_explicit, struct arena *arena, datum *value,
		       struct error *err)
{
	struct span text = datum_to_text(value);
	size_t size = text_prefix_size(text, (uint64_t)length);

	for (size_t at = size; !is_explicit && at < text.size; at++)
		if (((const char *)text.data)[at] != ' ')
			return error_sql(err, "22001",
					 "value too long for type character varying(%d)", length);
	if (size < text.size)
		*value = datum_from_text(arena, text.data, size);
	return 0;
}

/* Halves go away from zero. */
static __int128 round_time(int64_t time_us, int precision)
{
	int64_t unit = 1;

	for (; precision < TIME_PRECISION_MAX; precision++)
		unit *= 10;
	return ((__int128)time_us + (time_us < 0 ? -unit : unit) / 2) / unit * unit;
}

static int fit_interval(int32_t modifier, struct arena *arena, datum *value, struct error *err)
{
	struct interval interval = datum_to_interval(*value);
	enum time_unit unit = interval_last_unit(modifier);

	if (unit > UNIT_SECOND)
		interval = interval_truncate(interval, unit);
	return interval_make(interval.months, interval.days,
			     round_time(interval.time_us, modifier & 0xffff), arena, value, err);
}

int value_apply_modifier(enum type type, int32_t modifier, bool is_explicit, struct arena *arena,
			 datum *value, struct error *err)
{
	if (modifier < 0)
		return 0;
	if (type == TYPE_VARCHAR)
		return fit_varchar(modifier - BIAS, is_explicit, arena, value, err);
	if (type == TYPE_NUMERIC)
		return numeric_fit(*value, precision_of(modifier), scale_of(modifier), arena, value,
				   err);
	if (type == TYPE_INTERVAL)
		return fit_interval(modifier, arena, value, err);
	if ((type != TYPE_TIMESTAMP && type != TYPE_TIMESTAMPTZ) || !timestamp_is_finite(*value))
		return 0;
	*value = (datum)round_time(*value, modifier);
	return timestamp_in_range(*value) ? 0 : timestamp_range_error(err);
}
