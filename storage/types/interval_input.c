/* Reads intervals: "1 day 2 hours ago", "3 04:05:06", "1-2", and ISO 8601's "P1DT2H". */
#include <math.h>

#include "storage/types/cursor.h"
#include "storage/types/operations.h"
#include "weir/storage/types/interval.h"

#define SUBSECOND_UNITS (1U << UNIT_MICROSECOND | 1U << UNIT_MILLISECOND)
#define CLOCK_UNITS (SUBSECOND_UNITS | 1U << UNIT_SECOND | 1U << UNIT_MINUTE | 1U << UNIT_HOUR)

struct reading {
	struct cursor cursor;
	int32_t modifier;
	unsigned units; /* each may come once */
	bool overflowed;
	__int128 months;
	__int128 days;
	__int128 time_us;
};

struct quantity {
	int sign;
	uint64_t whole;
	double fraction;
	bool has_point;
};

static bool read_quantity(struct cursor *cursor, struct quantity *quantity)
{
	bool is_bare_fraction = cursor_peek(cursor) == '.';

	quantity->sign = cursor_sign(cursor) ? -1 : 1;
	if (!cursor_number(cursor, &quantity->whole) && !is_bare_fraction)
		return false;
	quantity->has_point = cursor_peek(cursor) == '.';
	quantity->fraction = cursor_fraction(cursor);
	return is_digit(cursor->at[-1]);
}

static bool claim(struct reading *reading, unsigned units)
{
	bool fresh = !(reading->units & units);

	reading->units |= units;
	return fresh;
}

/* A half rounds down. */
static int64_t fraction_to_us(double fraction, int64_t unit_us)
{
	double exact = fraction * (double)unit_us;

	return (int64_t)exact + (exact - floor(exact) > 0.5);
}

/* A fraction of a unit spills into the next smaller part of the interval. */
static void add(struct reading *reading, struct quantity quantity, enum time_unit unit)
{
	__int128 whole = (__int128)quantity.whole * quantity.sign;
	double days = 0;

	if (unit < UNIT_DAY) {
		reading->time_us += whole * time_unit_us(unit);
		reading->time_us +=
			quantity.sign * fraction_to_us(quantity.fraction, time_unit_us(unit));
	} else if (unit < UNIT_MONTH) {
		reading->days += whole * (unit == UNIT_WEEK ? 7 : 1);
		days = quantity.fraction * (unit == UNIT_WEEK ? 7 : 1);
	} else if (unit == UNIT_MONTH) {
		reading->months += whole;
		days = quantity.fraction * DAYS_PER_MONTH;
	} else {
		reading->months += whole * time_unit_months(unit);
		reading->months +=
			quantity.sign * llrint(quantity.fraction * time_unit_months(unit));
	}
	reading->days += quantity.sign * (int64_t)days;
	reading->time_us += quantity.sign * fraction_to_us(days - floor(days), US_PER_DAY);
}

static bool read_clock(struct reading *reading, struct quantity first)
{
	struct cursor *cursor = &reading->cursor;
	uint64_t numbers[] = {0, first.whole, 0, 0};
	uint64_t *clock = numbers + 1; /* hours, minutes, seconds */

	if (!cursor_number(cursor, &numbers[2]))
		return false;
	if (cursor_accept(cursor, ':'))
		cursor_number(cursor, &numbers[3]);
	else if (cursor_peek(cursor) == '.' ||
		 interval_fields(reading->modifier) == (INTERVAL_MINUTE | INTERVAL_SECOND))
		clock = numbers;
	reading->overflowed |= clock[1] > 59 || clock[2] > 60;
	reading->time_us +=
		first.sign *
		((__int128)clock[0] * US_PER_HOUR + (__int128)clock[1] * US_PER_MINUTE +
		 (__int128)clock[2] * US_PER_SECOND + llrint(cursor_fraction(cursor) * 1e6));
	return claim(reading, CLOCK_UNITS);
}

static bool read_years_and_months(struct reading *reading, struct quantity years)
{
	uint64_t months;

	if (!cursor_number(&reading->cursor, &months))
		return false;
	reading->overflowed |= months > 11;
	reading->months += years.sign * ((__int128)years.whole * 12 + months);
	return claim(reading, 1U << UNIT_MONTH);
}

/* A number with no unit counts days if hours come next. */
static bool hours_follow(struct cursor cursor)
{
	struct quantity next;
	enum time_unit unit;

	if (!read_quantity(&cursor, &next))
		return false;
	if (cursor_peek(&cursor) == ':')
		return true;
	cursor_take(&cursor, is_space);
	return time_unit_find(cursor_take(&cursor, is_letter), &unit) && unit == UNIT_HOUR;
}

static bool is_filler(char character)
{
	return is_space(character) || character == ',' || character == '@';
}

static bool ends_term(const struct cursor *cursor)
{
	return !cursor_left(cursor) || is_filler(*cursor->at);
}

/* Only a unit of one letter may run into the next number, as in "1h30m". */
static bool read_unit(struct cursor *cursor, enum time_unit *unit)
{
	struct span word = cursor_take(cursor, is_letter);
	char next = cursor_peek(cursor);

	return time_unit_find(word, unit) && *unit <= UNIT_MILLENNIUM && *unit != UNIT_QUARTER &&
	       (ends_term(cursor) ||
		(word.size == 1 && is_digit(next) && *unit != UNIT_WEEK && *unit != UNIT_CENTURY));
}

static bool read_term(struct reading *reading)
{
	struct cursor *cursor = &reading->cursor;
	struct quantity quantity;
	enum time_unit unit = interval_last_unit(reading->modifier);

	if (!read_quantity(cursor, &quantity))
		return false;
	if (!quantity.has_point && cursor_accept(cursor, ':'))
		return read_clock(reading, quantity) && ends_term(cursor);
	if (!quantity.has_point && cursor_accept(cursor, '-'))
		return read_years_and_months(reading, quantity) && ends_term(cursor);
	cursor_take(cursor, is_space);
	if (is_letter(cursor_peek(cursor))) {
		if (!read_unit(cursor, &unit))
			return false;
	} else if (hours_follow(*cursor)) {
		unit = UNIT_DAY;
	} else if (cursor_left(cursor)) {
		return false;
	}
	add(reading, quantity, unit);
	return claim(reading,
		     1U << unit |
			     (unit == UNIT_SECOND && quantity.fraction != 0 ? SUBSECOND_UNITS : 0));
}

static bool read_terms(struct reading *reading)
{
	for (;;) {
		cursor_take(&reading->cursor, is_filler);
		if (span_is_word(cursor_rest(&reading->cursor), "ago")) {
			reading->months = -reading->months;
			reading->days = -reading->days;
			reading->time_us = -reading->time_us;
			return reading->units;
		}
		if (!cursor_left(&reading->cursor))
			return reading->units;
		if (!read_term(reading))
			return false;
	}
}

static bool read_iso(struct reading *reading)
{
	static const enum time_unit units[2][4] = {
		{UNIT_YEAR, UNIT_MONTH, UNIT_WEEK, UNIT_DAY},
		{UNIT_HOUR, UNIT_MINUTE, UNIT_SECOND},
	};
	struct cursor *cursor = &reading->cursor;
	bool in_time = false;

	do {
		struct quantity quantity;

		if (cursor_accept(cursor, 'T')) {
			in_time = true;
			continue;
		}
		if (cursor_peek(cursor) == '+' || !read_quantity(cursor, &quantity) ||
		    !cursor_peek(cursor))
			return false;

		const char *letters = in_time ? "HMS" : "YMWD";
		const char *letter = strchr(letters, *cursor->at++);

		if (!letter)
			return false;
		add(reading, quantity, units[in_time][letter - letters]);
	} while (cursor_left(cursor));
	return true;
}

int interval_parse(struct span text, int32_t modifier, struct arena *arena, datum *value,
		   struct error *err)
{
	struct reading reading = {.cursor = cursor_trimmed(text), .modifier = modifier};
	bool is_iso =
		cursor_left(&reading.cursor) == text.size && cursor_accept(&reading.cursor, 'P');

	if (text.size > BLOB_SIZE_MAX || !(is_iso ? read_iso(&reading) : read_terms(&reading)))
		return input_error(err, "22007", "invalid input syntax for type interval", text);
	if (reading.overflowed ||
	    interval_make(reading.months, reading.days, reading.time_us, arena, value, err) < 0)
		return input_error(err, "22015", "interval field value out of range", text);
	return 0;
}
