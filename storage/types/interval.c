/* interval. Its order takes a month as 30 days, and a day as 24 hours. */
#include "weir/storage/types/interval.h"

#include "storage/types/operations.h"

int interval_make(__int128 months, __int128 days, __int128 time_us, struct arena *arena,
		  datum *value, struct error *err)
{
	struct interval interval = {(int64_t)time_us, (int32_t)days, (int32_t)months};

	if (interval.time_us != time_us || interval.days != days || interval.months != months)
		return interval_range_error(err);
	*value = datum_from_interval(arena, interval);
	return 0;
}

int interval_add(datum left, datum right, struct arena *arena, datum *sum, struct error *err)
{
	struct interval one = datum_to_interval(left);
	struct interval other = datum_to_interval(right);

	return interval_make((int64_t)one.months + other.months, (int64_t)one.days + other.days,
			     (__int128)one.time_us + other.time_us, arena, sum, err);
}

struct interval interval_truncate(struct interval interval, enum time_unit unit)
{
	if (unit >= UNIT_MONTH)
		return (struct interval){.months = interval.months -
						   interval.months % time_unit_months(unit)};
	interval.time_us -=
		unit == UNIT_DAY ? interval.time_us : interval.time_us % time_unit_us(unit);
	return interval;
}

static int parse_interval(struct span text, const struct zone *zone, struct arena *arena,
			  datum *value, struct error *err)
{
	(void)zone;
	return interval_parse(text, TYPE_NO_MODIFIER, arena, value, err);
}

static void format_interval(datum value, const struct zone *zone, struct buffer *text)
{
	static const char *const units[] = {"year", "mon", "day"};
	struct interval interval = datum_to_interval(value);
	int32_t counts[] = {interval.months / 12, interval.months % 12, interval.days};
	int32_t previous = 0; /* after a negative part, a positive one shows its sign */

	(void)zone;
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		if (!counts[i])
			continue;
		buffer_printf(text, "%s%s%d %s%s", previous ? " " : "",
			      previous < 0 && counts[i] > 0 ? "+" : "", counts[i], units[i],
			      counts[i] == 1 ? "" : "s");
		previous = counts[i];
	}
	if (previous && !interval.time_us)
		return;
	if (previous)
		put_char(text, ' ');
	if (interval.time_us < 0 || previous < 0)
		put_char(text, interval.time_us < 0 ? '-' : '+');
	put_clock(text,
		  interval.time_us < 0 ? -(uint64_t)interval.time_us : (uint64_t)interval.time_us);
}

static bool interval_is_valid(datum value)
{
	if (value >= 0)
		return true;
	if (datum_blob(value)->size != sizeof(struct interval))
		return false;

	struct interval interval = datum_to_interval(value);

	return interval.time_us < 0 || interval.days || interval.months;
}

static void send_interval(datum value, struct buffer *bytes)
{
	struct interval interval = datum_to_interval(value);

	put_big_endian(bytes, (uint64_t)interval.time_us, 8);
	put_big_endian(bytes, (uint64_t)interval.days, 4);
	put_big_endian(bytes, (uint64_t)interval.months, 4);
}

static int receive_interval(struct span bytes, struct arena *arena, datum *value, struct error *err)
{
	const uint8_t *sent = bytes.data;

	return interval_make(get_big_endian(sent + 12, 4), get_big_endian(sent + 8, 4),
			     get_big_endian(sent, 8), arena, value, err);
}

static __int128 length_us(datum value)
{
	struct interval interval = datum_to_interval(value);

	return ((__int128)interval.months * DAYS_PER_MONTH + interval.days) * US_PER_DAY +
	       interval.time_us;
}

static int compare_intervals(datum left, datum right)
{
	return THREE_WAY(length_us(left), length_us(right));
}

static void interval_sort_key(datum value, struct buffer *key)
{
	__int128 length = length_us(value);

	value_sort_key(TYPE_INT2, (datum)(length >> 64), key);
	put_big_endian(key, (uint64_t)length, 8);
}

static int32_t clamp_to_int32(__int128 number)
{
	return (int32_t)MIN(MAX(number, INT32_MIN), INT32_MAX);
}

/* Days and time, as the difference of two timestamps is; months only where days run out. */
static datum canonical_interval(datum value, struct arena *arena)
{
	__int128 length = length_us(value);
	struct interval interval = {0};

	if (length / US_PER_DAY != clamp_to_int32(length / US_PER_DAY))
		interval.months = clamp_to_int32(length / (DAYS_PER_MONTH * US_PER_DAY));
	length -= (__int128)interval.months * DAYS_PER_MONTH * US_PER_DAY;
	interval.days = clamp_to_int32(length / US_PER_DAY);
	interval.time_us = (int64_t)(length - (__int128)interval.days * US_PER_DAY);
	return datum_from_interval(arena, interval);
}

const struct type_operations interval_operations = {
	.name = "interval",
	.short_name = "interval",
	.oid = 1186,
	.length = 16,
	.parse = parse_interval,
	.format = format_interval,
	.is_valid = interval_is_valid,
	.send = send_interval,
	.receive = receive_interval,
	.compare = compare_intervals,
	.sort_key = interval_sort_key,
	.canonical = canonical_interval,
};
