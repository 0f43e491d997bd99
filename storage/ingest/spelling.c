#include "storage/ingest/spelling.h"

#include <glib.h>

#include "weir/storage/types/calendar.h"
#include "weir/storage/types/family.h"
#include "weir/storage/types/value.h"

#define QUOTED_SIZE_MAX 100
#define QUOTED(text) (int)MIN((text).size, QUOTED_SIZE_MAX), (const char *)(text).data

static size_t count_digits(struct span text, size_t from)
{
	const char *bytes = text.data;
	size_t at = from;

	while (at < text.size && g_ascii_isdigit(bytes[at]))
		at++;
	return at - from;
}

/* Finds the sizes of the day and month, in whichever order, that start a date. */
static bool find_day_and_month(struct span text, size_t *first, size_t *second)
{
	const char *bytes = text.data;

	*first = count_digits(text, 0);
	if (*first - 1 > 1 || *first == text.size || !bytes[*first] ||
	    !strchr("/.-", bytes[*first]))
		return false;
	*second = count_digits(text, *first + 1);

	size_t end = *first + 1 + *second;

	return *second - 1 <= 1 && count_digits(text, end + 1) > 0 && bytes[end] == bytes[*first];
}

/* The number of one or two digits. */
static int small_number(const char *digits, size_t size)
{
	return size == 1 ? digits[0] - '0' : (digits[0] - '0') * 10 + digits[1] - '0';
}

/* With a year of two digits, that could come first too. */
static enum date_order proven_order(struct span text)
{
	const char *bytes = text.data;
	size_t first;
	size_t second;

	if (!find_day_and_month(text, &first, &second) ||
	    count_digits(text, first + second + 2) != 4)
		return DATE_ORDER_UNKNOWN;

	int one = small_number(bytes, first);
	int other = small_number(bytes + first + 1, second);

	if (MIN(one, other) < 1 || MIN(one, other) > 12 || MAX(one, other) <= 12 ||
	    MAX(one, other) > 31)
		return DATE_ORDER_UNKNOWN;
	return one > other ? DATE_ORDER_DAY_FIRST : DATE_ORDER_MONTH_FIRST;
}

enum date_order spelling_find_date_order(struct span text)
{
	const char *bytes = text.data;
	enum date_order found = DATE_ORDER_UNKNOWN;

	for (size_t at = 1; at < text.size; at++) {
		if (!g_ascii_isdigit(bytes[at]) || g_ascii_isdigit(bytes[at - 1]) ||
		    !strchr(",;|\t\r\n\" ", bytes[at - 1]))
			continue;

		enum date_order order = proven_order((struct span){bytes + at, text.size - at});

		if (order && found && order != found)
			return DATE_ORDER_UNKNOWN;
		found = order ?: found;
	}
	return found;
}

/* Rewrites a date as month/day/year, which is how it is then read. */
static int order_date(enum date_order order, struct span *text, struct arena *arena,
		      struct error *err)
{
	const char *bytes = text->data;
	size_t first;
	size_t second;

	if (!find_day_and_month(*text, &first, &second))
		return 0;
	if (order == DATE_ORDER_UNKNOWN)
		return error_sql(
			err, "22007",
			"\"%.*s\" could have its day or its month first: give --date-order "
			"dmy or mdy",
			QUOTED(*text));

	char *ordered = arena_copy(arena, bytes, text->size);

	if (order == DATE_ORDER_DAY_FIRST) {
		memcpy(ordered, bytes + first + 1, second);
		memcpy(ordered + second + 1, bytes, first);
	}
	ordered[order == DATE_ORDER_DAY_FIRST ? second : first] = '/';
	ordered[first + 1 + second] = '/';
	text->data = ordered;
	return 0;
}

static int use_decimal_point(struct span *text, struct arena *arena, struct error *err)
{
	if (memchr(text->data, '.', text->size))
		return error_sql(err, "22P02", "\"%.*s\" has a point, and --decimal-comma is given",
				 QUOTED(*text));

	char *pointed = arena_copy(arena, text->data, text->size);
	char *comma = memchr(pointed, ',', text->size);

	if (comma)
		*comma = '.';
	text->data = pointed;
	return 0;
}

/* Data frames write whole numbers as 443.0 once a column has a NULL. */
static struct span drop_zero_fraction(struct span text)
{
	const char *bytes = text.data;
	size_t size = text.size;

	while (size > 0 && bytes[size - 1] == '0')
		size--;
	return size > 1 && size < text.size && bytes[size - 1] == '.'
		       ? (struct span){bytes, size - 1}
		       : text;
}

int spelling_parse(const struct file_options *options, enum type type, struct span text,
		   struct arena *arena, datum *value, struct error *err)
{
	bool has_fraction = type_is_float(type) || type == TYPE_NUMERIC;

	if (type_is_datetime(type))
		TRY(order_date(options->date_order, &text, arena, err));
	else if (has_fraction && options->decimal_comma)
		TRY(use_decimal_point(&text, arena, err));
	else if (type_is_integer(type))
		text = drop_zero_fraction(text);

	int rc = value_parse(type, text, NULL, arena, value, err);

	if (rc < 0 && has_fraction && memchr(text.data, ',', text.size))
		error_word_sql(err, err->sqlstate,
			       "%s (if the comma marks decimals, give --decimal-comma)",
			       err->message);
	else if (rc < 0 && strcmp(err->sqlstate, "22021") == 0)
		error_word_sql(err, err->sqlstate,
			       "%s (give the file's --encoding, such as windows-1252)",
			       err->message);
	return rc;
}
