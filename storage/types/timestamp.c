/* date, timestamp and timestamptz: their output, and fast input for the usual ISO forms. */
#include <time.h>

#include "storage/types/cursor.h"
#include "storage/types/operations.h"
#include "weir/storage/types/calendar.h"

#define MOMENT_SIZE_MAX sizeof("5874897-12-31 23:59:59.999999+167:59:59 BC")

datum timestamp_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * US_PER_SECOND + now.tv_nsec / 1000 - TIMESTAMP_UNIX_OFFSET_US;
}

/* Checks eight bytes against a pattern in which '0' stands for any digit, and gives, in each byte,
 * the two-digit number that starts there. */
WEIR_INLINE bool read_pairs(const char *text, const char pattern[8], uint8_t pairs[8])
{
	uint64_t every_byte = UINT64_MAX / 255;
	uint64_t digits;
	uint64_t wanted;

	memcpy(&digits, text, sizeof(digits));
	memcpy(&wanted, pattern, sizeof(wanted));
	digits ^= wanted;

	/* A digit leaves 0 to 9, and punctuation 0. Adding these sets the top bit of anything more.
	 */
	uint64_t is_punctuation =
		((wanted & 0x0f * every_byte) + 0x0f * every_byte) >> 4 & every_byte;
	uint64_t headroom = 0x76 * every_byte + 9 * is_punctuation;
	uint64_t numbers = digits * 10 + (digits >> 8);

	memcpy(pairs, &numbers, sizeof(numbers));
	return !(((digits + headroom) | digits) & 0x80 * every_byte);
}

/* YYYY-MM-DD HH:MM:SS, with an optional fraction of up to six digits. Some flow logs have slashes.
 */
static bool read_iso_local(struct cursor *cursor, datum *local)
{
	const char *text = cursor->at;
	uint8_t date[8];
	uint8_t time[8];

	if (cursor_left(cursor) < 19 ||
	    !(read_pairs(text, "0000-00-", date) || read_pairs(text, "0000/00/", date)) ||
	    !is_digit(text[8]) || !is_digit(text[9]) || (text[10] != ' ' && text[10] != 'T') ||
	    !read_pairs(text + 11, "00:00:00", time))
		return false;

	struct civil_date civil = {date[0] * 100 + date[2], date[5],
				   (text[8] - '0') * 10 + text[9] - '0'};

	if (!civil.year || civil.month < 1 || civil.month > 12 || civil.day < 1 ||
	    (civil.day > 28 && civil.day > days_in_month(civil.year, civil.month)) ||
	    time[0] > 23 || time[3] > 59 || time[6] > 59)
		return false;
	*local = date_from_civil(civil) * US_PER_DAY +
		 (time[0] * 3600 + time[3] * 60 + time[6]) * US_PER_SECOND;
	cursor->at += 19;
	if (cursor_accept(cursor, '.'))
		for (int64_t unit = 100000; unit && is_digit(cursor_peek(cursor)); unit /= 10)
			*local += (*cursor->at++ - '0') * unit;
	return true;
}

static bool read_two_digits(struct cursor *cursor, int64_t max, int64_t *number)
{
	if (cursor_left(cursor) < 2 || !is_digit(cursor->at[0]) || !is_digit(cursor->at[1]))
		return false;
	*number = (cursor->at[0] - '0') * 10 + cursor->at[1] - '0';
	cursor->at += 2;
	return *number <= max;
}

/* All that is left is Z, +HH, +HHMM or +HH:MM. */
static bool read_iso_offset(struct cursor *cursor, int64_t *offset_us)
{
	char sign = *cursor->at++;
	int64_t hours = 0;
	int64_t minutes = 0;

	if (sign != 'Z' && ((sign != '+' && sign != '-') ||
			    !read_two_digits(cursor, WRITTEN_OFFSET_HOURS_MAX, &hours)))
		return false;
	if (sign != 'Z' && cursor_left(cursor)) {
		cursor_accept(cursor, ':');
		if (!read_two_digits(cursor, 59, &minutes))
			return false;
	}
	*offset_us = (hours * 60 + minutes) * (sign == '-' ? -US_PER_MINUTE : US_PER_MINUTE);
	return !cursor_left(cursor);
}

WEIR_INLINE int parse_moment(enum type type, struct span text, const struct zone *zone,
			     datum *value, struct error *err)
{
	struct cursor cursor = cursor_over(text);
	bool is_iso = read_iso_local(&cursor, value);
	int64_t offset_us = 0;

	if (is_iso && cursor_left(&cursor))
		is_iso = read_iso_offset(&cursor, &offset_us);
	else if (is_iso && zone)
		offset_us = zone_local_offset_us(zone, *value);
	if (!is_iso)
		return datetime_parse(type, text, zone, timestamp_now(), value, err);
	*value -= type == TYPE_TIMESTAMPTZ ? offset_us : 0;
	return 0;
}

static int parse_timestamp(struct span text, const struct zone *zone, struct arena *arena,
			   datum *value, struct error *err)
{
	(void)arena;
	return parse_moment(TYPE_TIMESTAMP, text, zone, value, err);
}

static int parse_timestamptz(struct span text, const struct zone *zone, struct arena *arena,
			     datum *value, struct error *err)
{
	(void)arena;
	return parse_moment(TYPE_TIMESTAMPTZ, text, zone, value, err);
}

static int parse_date(struct span text, const struct zone *zone, struct arena *arena, datum *value,
		      struct error *err)
{
	(void)arena;
	return datetime_parse(TYPE_DATE, text, zone, timestamp_now(), value, err);
}

/* What follows the hours. */
WEIR_INLINE char *write_minutes(char *out, uint32_t time_us)
{
	unsigned seconds = time_us / US_PER_SECOND;
	unsigned fraction_us = time_us % US_PER_SECOND;

	out = write_pair(write_pair(out, ':', seconds / 60), ':', seconds % 60);
	if (fraction_us == 0)
		return out;
	*out++ = '.';
	out = write_short_number(out, fraction_us, 6);
	for (; fraction_us % 10 == 0; fraction_us /= 10)
		out--;
	return out;
}

void put_clock(struct buffer *text, uint64_t time_us)
{
	put_digits(text, time_us / US_PER_HOUR, 2);
	end_text(text, write_minutes(buffer_reserve(text, DIGITS_ROOM), time_us % US_PER_HOUR));
}

/* A zone that a user spells out may be over 99 hours from UTC. */
static char *write_offset(char *out, int64_t offset_us)
{
	unsigned seconds = (unsigned)(imaxabs(offset_us) / US_PER_SECOND);

	*out++ = offset_us < 0 ? '-' : '+';
	out = write_short_number(out, seconds / 3600, 2);
	if (seconds % 3600)
		out = write_pair(out, ':', seconds / 60 % 60);
	return seconds % 60 ? write_pair(out, ':', seconds % 60) : out;
}

static void format_moment(enum type type, datum value, const struct zone *zone, struct buffer *text)
{
	if (type == TYPE_DATE ? !date_is_finite(value) : !timestamp_is_finite(value)) {
		put_string(text, value < 0 ? "-infinity" : "infinity");
		return;
	}

	int64_t offset_us = type == TYPE_TIMESTAMPTZ ? zone_offset_us(zone, value) : 0;
	datum local = value + offset_us;
	struct civil_date civil =
		date_to_civil(type == TYPE_DATE ? value : floor_divide(local, US_PER_DAY));
	uint64_t time_us = (uint64_t)floor_modulo(local, US_PER_DAY);
	char *out = buffer_reserve(text, MOMENT_SIZE_MAX + DIGITS_ROOM);

	out = write_short_number(out, (uint32_t)(civil.year > 0 ? civil.year : 1 - civil.year), 4);
	out = write_pair(write_pair(out, '-', (unsigned)civil.month), '-', (unsigned)civil.day);
	if (type != TYPE_DATE)
		out = write_minutes(write_pair(out, ' ', time_us / US_PER_HOUR),
				    time_us % US_PER_HOUR);
	if (type == TYPE_TIMESTAMPTZ)
		out = write_offset(out, offset_us);
	end_text(text, civil.year > 0 ? out : stpcpy(out, " BC"));
}

static void format_date(datum value, const struct zone *zone, struct buffer *text)
{
	format_moment(TYPE_DATE, value, zone, text);
}

static void format_timestamp(datum value, const struct zone *zone, struct buffer *text)
{
	format_moment(TYPE_TIMESTAMP, value, zone, text);
}

static void format_timestamptz(datum value, const struct zone *zone, struct buffer *text)
{
	format_moment(TYPE_TIMESTAMPTZ, value, zone, text);
}

static bool date_is_valid(datum value)
{
	return date_in_range(value) || !date_is_finite(value);
}

static bool timestamp_is_valid(datum value)
{
	return timestamp_in_range(value) || !timestamp_is_finite(value);
}

const struct type_operations date_operations = {
	.name = "date",
	.short_name = "date",
	.oid = 1082,
	.length = 4,
	.parse = parse_date,
	.format = format_date,
	.is_valid = date_is_valid,
};

const struct type_operations timestamp_operations = {
	.name = "timestamp without time zone",
	.short_name = "timestamp",
	.oid = 1114,
	.length = 8,
	.parse = parse_timestamp,
	.format = format_timestamp,
	.is_valid = timestamp_is_valid,
};

const struct type_operations timestamptz_operations = {
	.name = "timestamp with time zone",
	.short_name = "timestamptz",
	.oid = 1184,
	.length = 8,
	.parse = parse_timestamptz,
	.format = format_timestamptz,
	.is_valid = timestamp_is_valid,
};
