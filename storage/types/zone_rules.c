/* Reads a zone's rules, and finds the offset that they give for an instant. */
#include "storage/types/zone_rules.h"

#include <glib.h>

#include "storage/types/cursor.h"
#include "storage/types/operations.h"
#include "weir/storage/types/calendar.h"

#define HOURS_MAX 167
#define HEADER_SIZE 44
#define PERIOD_SIZE 6
#define DAYS_FROM_1970 (TIMESTAMP_UNIX_OFFSET_US / US_PER_DAY)

static bool is_label_character(char character)
{
	return character != '>';
}

static void skip_label(struct cursor *cursor)
{
	bool is_quoted = cursor_accept(cursor, '<');

	cursor_take(cursor, is_quoted ? is_label_character : is_letter);
	if (is_quoted)
		cursor_accept(cursor, '>');
}

static bool read_bounded(struct cursor *cursor, int min, int max, int *number)
{
	uint64_t read;

	if (!cursor_number(cursor, &read) || read < (uint64_t)min || read > (uint64_t)max)
		return false;
	*number = (int)read;
	return true;
}

/* Hours and perhaps minutes, with a sign, as seconds times `direction`. */
static bool read_time(struct cursor *cursor, int direction, int32_t *seconds)
{
	int sign = cursor_sign(cursor) ? -direction : direction;
	int minutes = 0;
	int hours;

	if (!read_bounded(cursor, 0, HOURS_MAX, &hours) ||
	    (cursor_accept(cursor, ':') && !read_bounded(cursor, 0, 59, &minutes)))
		return false;
	*seconds = sign * (hours * 60 + minutes) * 60;
	return true;
}

/* ",M3.2.0/2" */
static bool read_change(struct cursor *cursor, struct yearly_change *change)
{
	change->time = 2 * 3600;
	return cursor_accept(cursor, ',') && cursor_accept(cursor, 'M') &&
	       read_bounded(cursor, 1, 12, &change->month) && cursor_accept(cursor, '.') &&
	       read_bounded(cursor, 1, 5, &change->week) && cursor_accept(cursor, '.') &&
	       read_bounded(cursor, 0, 6, &change->weekday) &&
	       (!cursor_accept(cursor, '/') || read_time(cursor, 1, &change->time));
}

bool zone_rules_from_posix(struct span text, struct zone_rules *rules)
{
	struct cursor cursor = cursor_over(text);

	*rules = (struct zone_rules){0};
	skip_label(&cursor);
	if (!read_time(&cursor, -1, &rules->to_standard.offset))
		return false;
	if (!cursor_left(&cursor))
		return true;
	skip_label(&cursor);
	rules->to_daylight.offset = rules->to_standard.offset + 3600;
	return (cursor_peek(&cursor) == ',' ||
		read_time(&cursor, -1, &rules->to_daylight.offset)) &&
	       read_change(&cursor, &rules->to_daylight) &&
	       read_change(&cursor, &rules->to_standard) && !cursor_left(&cursor);
}

/* A file has one block with 4-byte times, then one with 8-byte times, then a TZ string. */
struct block {
	const uint8_t *data;
	size_t change_count;
	size_t period_count;
};

static bool take_block(struct cursor *cursor, size_t time_size, struct block *block)
{
	/* The header counts two kinds of flag, leap seconds, changes, periods and label bytes. */
	size_t item_sizes[] = {1, 1, time_size + 4, time_size + 1, PERIOD_SIZE, 1};
	size_t counts[COUNT_OF(item_sizes)];
	size_t size = HEADER_SIZE;

	if (cursor_left(cursor) < HEADER_SIZE || memcmp(cursor->at, "TZif", 4) != 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		counts[i] = (uint32_t)get_big_endian(cursor->at + 20 + 4 * i, 4);
		size += counts[i] * item_sizes[i];
	}
	if (size > cursor_left(cursor) || counts[2] || !counts[4])
		return false;
	*block = (struct block){(const uint8_t *)cursor->at + HEADER_SIZE, counts[3], counts[4]};
	cursor->at += size;
	return true;
}

bool zone_rules_from_file(struct span file, struct zone_rules *rules)
{
	struct cursor cursor = cursor_over(file);
	struct block block;

	if (!take_block(&cursor, 4, &block) || !take_block(&cursor, 8, &block))
		return false;
	cursor = cursor_trimmed(cursor_rest(&cursor));

	const uint8_t *period_after = block.data + 8 * block.change_count;
	const uint8_t *periods = period_after + block.change_count;

	for (size_t i = 0; i < block.change_count; i++)
		if (period_after[i] >= block.period_count)
			return false;
	if (!zone_rules_from_posix(cursor_rest(&cursor), rules))
		return false;
	rules->change_count = block.change_count;
	rules->change_times = g_new(int64_t, block.change_count);
	rules->offsets = g_new(int32_t, block.change_count);
	for (size_t i = 0; i < block.change_count; i++) {
		rules->change_times[i] = get_big_endian(block.data + 8 * i, 8);
		rules->offsets[i] = (int32_t)get_big_endian(
			periods + (i ? period_after[i - 1] * PERIOD_SIZE : 0), 4);
	}
	return true;
}

static int64_t time_of_change(const struct yearly_change *change, int64_t year,
			      int32_t offset_before)
{
	int64_t first = date_from_civil((struct civil_date){year, change->month, 1});
	int day = (change->weekday + 6 - date_weekday(first)) % 7 + 7 * (change->week - 1);

	if (day >= days_in_month(year, change->month))
		day -= 7;
	return (first + day + DAYS_FROM_1970) * 86400 + change->time - offset_before;
}

static int32_t yearly_offset(const struct zone_rules *rules, int64_t unix_time)
{
	if (!rules->to_daylight.month)
		return rules->to_standard.offset;

	int64_t year = date_to_civil(floor_divide(unix_time, 86400) - DAYS_FROM_1970).year;
	int64_t start = time_of_change(&rules->to_daylight, year, rules->to_standard.offset);
	int64_t end = time_of_change(&rules->to_standard, year, rules->to_daylight.offset);
	/* In the south, daylight saving spans the new year. */
	bool is_daylight = (unix_time >= start) ^ (unix_time >= end) ^ (start > end);

	return (is_daylight ? rules->to_daylight : rules->to_standard).offset;
}

int32_t zone_rules_offset(const struct zone_rules *rules, int64_t unix_time)
{
	size_t past = 0;

	for (size_t end = rules->change_count; past < end;) {
		size_t middle = (past + end) / 2;

		if (rules->change_times[middle] <= unix_time)
			past = middle + 1;
		else
			end = middle;
	}
	return past < rules->change_count ? rules->offsets[past] : yearly_offset(rules, unix_time);
}
