/* Reads dates and timestamps as people and logs write them.
 *
 * The text is a run of fields: a date, a time, a zone and some words, each at most once. A date is
 * year first if its first number has three digits or more, and otherwise month first, as under
 * PostgreSQL's default DateStyle. */
#include <math.h>
#include <stdio.h>

#include "storage/types/cursor.h"
#include "storage/types/operations.h"
#include "weir/storage/types/calendar.h"

enum outcome {
	GOOD,
	BAD_SYNTAX,
	BAD_FIELD,
	BAD_OFFSET,
	BAD_ZONE,
};

enum field {
	FIELD_TIME = 1,
	FIELD_ZONE = 2,
	FIELD_ERA = 4,
	FIELD_HALF_DAY = 8,
	FIELD_WEEKDAY = 16,
	FIELD_MONTH_NAME = 32,
};

struct reading {
	struct cursor cursor;
	const struct zone *zone;
	datum now;
	unsigned fields;
	/* The date's parts as they were written. A month's name has no digits. */
	struct date_part {
		uint64_t number;
		size_t digits;
	} parts[3];
	size_t part_count;
	int64_t time_us;
	int64_t offset_us; /* besides the zone's */
	bool before_christ;
	bool afternoon;
};

static enum outcome claim(struct reading *reading, enum field field)
{
	if (reading->fields & field)
		return BAD_SYNTAX;
	reading->fields |= field;
	return GOOD;
}

static enum outcome add_part(struct reading *reading, uint64_t number, size_t digits)
{
	if (reading->part_count == COUNT_OF(reading->parts))
		return BAD_SYNTAX;
	reading->parts[reading->part_count++] = (struct date_part){number, digits};
	return number > INT32_MAX ? BAD_FIELD : GOOD;
}

static enum outcome set_date(struct reading *reading, uint64_t year, size_t year_digits,
			     uint64_t month, uint64_t day)
{
	if (reading->part_count)
		return BAD_SYNTAX;
	add_part(reading, month, 2);
	add_part(reading, day, 2);
	return add_part(reading, year, year_digits);
}

static enum outcome set_time(struct reading *reading, uint64_t hour, uint64_t minute,
			     uint64_t second)
{
	int64_t fraction_us = llrint(cursor_fraction(&reading->cursor) * 1e6);

	if (hour > 24 || minute > 59 || second > 60)
		return BAD_FIELD;
	reading->time_us =
		(int64_t)(hour * 3600 + minute * 60 + second) * US_PER_SECOND + fraction_us;
	return reading->time_us > US_PER_DAY ? BAD_FIELD : claim(reading, FIELD_TIME);
}

static enum outcome read_clock(struct reading *reading, uint64_t first)
{
	struct cursor *cursor = &reading->cursor;
	uint64_t second;
	uint64_t third = 0;

	if (!cursor_number(cursor, &second))
		return BAD_SYNTAX;
	if (cursor_peek(cursor) == '.')
		return set_time(reading, 0, first, second);
	if (cursor_accept(cursor, ':') && !cursor_number(cursor, &third))
		return BAD_SYNTAX;
	return set_time(reading, first, second, third);
}

/* Finds a name by all of its letters or the first three. Returns its place from 1, or 0. */
static int find_name(struct span word, const char *const *names, int count)
{
	for (int i = 0; i < count; i++)
		if (span_is_word(word, names[i]) ||
		    (word.size == 3 && !strncasecmp(word.data, names[i], 3)))
			return i + 1;
	return 0;
}

static int find_month(struct span word)
{
	static const char *const names[] = {"january",	 "february", "march",	 "april",
					    "may",	 "june",     "july",	 "august",
					    "september", "october",  "november", "december"};

	return span_is_word(word, "sept") ? 9 : find_name(word, names, COUNT_OF(names));
}

static enum outcome add_month(struct reading *reading, int month)
{
	if (!month || claim(reading, FIELD_MONTH_NAME))
		return BAD_SYNTAX;
	return add_part(reading, (uint64_t)month, 0);
}

/* The rest of 2024-04-19, 4/19/2024 or 19-Apr-2024, if the first part has a separator after it. */
static enum outcome read_joined_parts(struct reading *reading)
{
	struct cursor *cursor = &reading->cursor;
	char separator = cursor_peek(cursor);
	enum outcome outcome = GOOD;

	if (separator != '-' && separator != '/' && separator != '.')
		return GOOD;
	for (int i = 0; i < 2 && !outcome; i++) {
		uint64_t number;

		if (!cursor_accept(cursor, separator))
			return BAD_SYNTAX;

		size_t digits = cursor_number(cursor, &number);

		outcome = digits ? add_part(reading, number, digits)
				 : add_month(reading, find_month(cursor_take(cursor, is_letter)));
	}
	/* PostgreSQL would take these as more of the date. */
	return cursor_peek(cursor) == separator || cursor_peek(cursor) == '.' ? BAD_SYNTAX
									      : outcome;
}

static enum outcome read_number(struct reading *reading)
{
	uint64_t number;
	size_t digits = cursor_number(&reading->cursor, &number);

	if (cursor_accept(&reading->cursor, ':'))
		return read_clock(reading, number);
	if (reading->part_count == 3 && digits == 6)
		return set_time(reading, number / 10000, number / 100 % 100, number % 100);
	if (reading->part_count == 3 && digits == 4 && cursor_peek(&reading->cursor) != '.')
		return set_time(reading, number / 100, number % 100, 0);
	if (!reading->part_count && digits >= 6 && cursor_peek(&reading->cursor) != '-')
		return set_date(reading, number / 10000, digits - 4, number / 100 % 100,
				number % 100);

	enum outcome outcome = add_part(reading, number, digits);

	return outcome || reading->part_count > 1 ? outcome : read_joined_parts(reading);
}

static enum outcome read_offset(struct reading *reading)
{
	struct cursor *cursor = &reading->cursor;
	bool west = cursor_sign(cursor);
	uint64_t hours;
	uint64_t minutes = 0;
	uint64_t seconds = 0;
	size_t digits = cursor_number(cursor, &hours);

	if (cursor_accept(cursor, ':')) {
		cursor_number(cursor, &minutes);
		if (cursor_accept(cursor, ':'))
			cursor_number(cursor, &seconds);
	} else if (digits > 2) {
		minutes = hours % 100;
		hours /= 100;
	}
	if (!digits || reading->part_count < 2)
		return BAD_SYNTAX;
	if (hours > WRITTEN_OFFSET_HOURS_MAX || minutes > 59 || seconds > 59)
		return BAD_OFFSET;
	reading->zone = NULL;
	reading->offset_us =
		(int64_t)(hours * 3600 + minutes * 60 + seconds) * (west ? -1 : 1) * US_PER_SECOND;
	return claim(reading, FIELD_ZONE);
}

static bool is_zone_character(char character)
{
	return is_letter(character) || is_digit(character) ||
	       (character && strchr("/_+-:", character));
}

static enum outcome read_zone(struct reading *reading, struct span word)
{
	struct error unused;

	reading->cursor.at = word.data;

	struct span name = cursor_take(&reading->cursor, is_zone_character);

	if (reading->part_count < 3 && !(reading->fields & FIELD_TIME))
		return BAD_SYNTAX;
	if (zone_find_in_value(name, &reading->zone, &unused) < 0)
		return memchr(name.data, '/', name.size) ? BAD_ZONE : BAD_SYNTAX;
	return claim(reading, FIELD_ZONE);
}

static enum outcome set_relative_date(struct reading *reading, int days)
{
	datum local = reading->now + zone_offset_us(reading->zone, reading->now);
	struct civil_date civil = date_to_civil(floor_divide(local, US_PER_DAY) + days);

	if (reading->fields & FIELD_ZONE)
		return BAD_SYNTAX;
	return set_date(reading, (uint64_t)civil.year, 4, (uint64_t)civil.month,
			(uint64_t)civil.day);
}

static enum outcome read_word(struct reading *reading)
{
	static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
					       "friday", "saturday", "sunday"};
	static const char *const near_days[] = {"yesterday", "today", "tomorrow"};
	struct span word = cursor_take(&reading->cursor, is_letter);
	int month = find_month(word);

	if (span_is_word(word, "t") && reading->part_count == 3)
		return is_digit(cursor_peek(&reading->cursor)) ? read_number(reading) : BAD_SYNTAX;
	if (month) {
		enum outcome outcome = add_month(reading, month);

		return outcome ? outcome : read_joined_parts(reading);
	}
	if (find_name(word, weekdays, COUNT_OF(weekdays)))
		return claim(reading, FIELD_WEEKDAY);
	for (int i = 0; i < 3; i++)
		if (span_is_word(word, near_days[i]))
			return set_relative_date(reading, i - 1);
	if (span_is_word(word, "bc") || span_is_word(word, "ad")) {
		reading->before_christ = span_is_word(word, "bc");
		return claim(reading, FIELD_ERA);
	}
	if (span_is_word(word, "am") || span_is_word(word, "pm")) {
		reading->afternoon = span_is_word(word, "pm");
		return claim(reading, FIELD_HALF_DAY);
	}
	return read_zone(reading, word);
}

static enum outcome read_fields(struct reading *reading)
{
	enum outcome outcome = GOOD;

	while (!outcome && cursor_left(&reading->cursor)) {
		char next = cursor_peek(&reading->cursor);

		if (is_space(next) || next == ',')
			reading->cursor.at++;
		else if (is_digit(next))
			outcome = read_number(reading);
		else if (is_letter(next))
			outcome = read_word(reading);
		else
			outcome = next == '+' || next == '-' ? read_offset(reading) : BAD_SYNTAX;
	}
	if (outcome || !(reading->fields & FIELD_HALF_DAY))
		return outcome;
	if (reading->time_us >= 13 * US_PER_HOUR)
		return BAD_FIELD;
	reading->time_us %= 12 * US_PER_HOUR;
	reading->time_us += reading->afternoon ? 12 * US_PER_HOUR : 0;
	return GOOD;
}

static enum outcome settle_date(const struct reading *reading, int64_t *date)
{
	const struct date_part *parts = reading->parts;

	if (reading->part_count < 3)
		return BAD_SYNTAX;

	size_t month_at = !parts[0].digits   ? 0
			  : !parts[2].digits ? 2
					     : !parts[1].digits || parts[0].digits > 2;
	struct date_part first = parts[month_at == 0];
	struct date_part second = parts[month_at == 2 ? 1 : 2];
	bool year_first = first.digits > 2;
	struct date_part year = year_first ? first : second;
	struct civil_date civil = {(int64_t)year.number, (int)parts[month_at].number,
				   (int)(year_first ? second : first).number};

	if (parts[month_at].digits > 2 || (year_first && month_at == 0))
		return BAD_SYNTAX;
	if (year.digits <= 2 && !reading->before_christ)
		civil.year += civil.year < 70 ? 2000 : 1900;
	if (!civil.year)
		return BAD_FIELD;
	if (reading->before_christ)
		civil.year = 1 - civil.year;
	if (civil.month < 1 || civil.month > 12 || civil.day < 1 ||
	    civil.day > days_in_month(civil.year, civil.month))
		return BAD_FIELD;
	*date = date_from_civil(civil);
	return GOOD;
}

static int word_outcome(enum outcome outcome, enum type type, struct span text, struct error *err)
{
	char problem[80];

	if (outcome == BAD_FIELD)
		return input_error(err, "22008", "date/time field value out of range", text);
	if (outcome == BAD_OFFSET)
		return input_error(err, "22009", "time zone displacement out of range", text);
	if (outcome == BAD_ZONE)
		return input_error(err, "22023", "time zone not recognized", text);
	snprintf(problem, sizeof(problem), "invalid input syntax for type %s",
		 type == TYPE_TIMESTAMP ? "timestamp" : type_name(type));
	return input_error(err, "22007", problem, text);
}

/* The words that are a whole value. */
static bool read_special(enum type type, const struct reading *reading, datum *value)
{
	struct span word = cursor_rest(&reading->cursor);
	datum infinity = type == TYPE_DATE ? INT32_MAX : INT64_MAX;

	if (span_is_word(word, "infinity") || span_is_word(word, "-infinity")) {
		*value = *reading->cursor.at == '-' ? -infinity - 1 : infinity;
		return true;
	}
	if (span_is_word(word, "epoch"))
		*value = -TIMESTAMP_UNIX_OFFSET_US;
	else if (span_is_word(word, "now"))
		*value = reading->now + (type == TYPE_TIMESTAMPTZ
						 ? 0
						 : zone_offset_us(reading->zone, reading->now));
	else
		return false;
	if (type == TYPE_DATE)
		*value = floor_divide(*value, US_PER_DAY);
	return true;
}

int datetime_parse(enum type type, struct span text, const struct zone *zone, datum now,
		   datum *value, struct error *err)
{
	struct reading reading = {.cursor = cursor_trimmed(text), .zone = zone, .now = now};

	if (read_special(type, &reading, value))
		return 0;

	enum outcome outcome = read_fields(&reading);

	if (!outcome)
		outcome = settle_date(&reading, value);
	if (outcome)
		return word_outcome(outcome, type, text, err);
	if (type == TYPE_DATE)
		return date_in_range(*value) ? 0
					     : input_error(err, "22008", "date out of range", text);

	__int128 moment = (__int128)*value * US_PER_DAY + reading.time_us;

	if (type == TYPE_TIMESTAMPTZ && moment == (datum)moment)
		moment -= reading.offset_us + zone_local_offset_us(reading.zone, (datum)moment);
	*value = (datum)moment;
	return timestamp_in_range(moment)
		       ? 0
		       : input_error(err, "22008", "timestamp out of range", text);
}
