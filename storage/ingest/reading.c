#include "storage/ingest/reading.h"

#include <glib.h>
#include <math.h>
#include <netdb.h>

#include "storage/ingest/protocols.h"
#include "weir/storage/types/calendar.h"
#include "weir/storage/types/family.h"

#define WORD_SIZE 32
#define PORT_MAX 65535
#define PROTOCOL_MAX 255
/* From the lowest bit up. */
#define FLAG_LETTERS "FSRPAUEC"

static int refuse(const struct field *field, const char *wanted, struct error *err)
{
	g_autofree char *shown = g_utf8_make_valid(field->text, MIN(field->size, 100));

	return error_sql(err, "22P02", "\"%s\" is not %s", shown, wanted);
}

bool reading_suits(enum reading reading, enum type type)
{
	if (reading == READ_TIME || reading == READ_EARLY_TIME)
		return type == TYPE_TIMESTAMPTZ || type == TYPE_TIMESTAMP;
	if (reading == READ_UNLESS_STATION || reading == READ_STATION)
		return true;
	return type_is_integer(type);
}

datum reading_plain_max(enum reading reading)
{
	switch (reading) {
	case READ_PORT:
	case READ_PORT_OR_ICMP:
		return PORT_MAX;
	case READ_PROTOCOL:
	case READ_ANY_PROTOCOL:
	case READ_FLAGS:
		return UINT8_MAX;
	case READ_HEXADECIMAL:
		return 9;
	default:
		return INT64_MAX;
	}
}

/* Takes up to `most` digits, and returns how many. */
static size_t take_digits(struct span *text, size_t most, int64_t *number)
{
	const char *at = text->data;
	uint64_t sum = 0;
	size_t count = 0;

	while (count < MIN(text->size, most) && (unsigned)(at[count] - '0') <= 9)
		sum = sum * 10 + (uint64_t)(at[count++] - '0');
	span_take(text, count);
	*number = (int64_t)sum;
	return count;
}

static bool take_character(struct span *text, char wanted)
{
	return text->size > 0 && *(const char *)text->data == wanted && span_take(text, 1);
}

/* Takes a point and its digits, if there is one, and rounds them to millionths. */
static int64_t take_fraction(struct span *text)
{
	int64_t digits;
	int64_t finer;

	if (!take_character(text, '.'))
		return 0;
	for (size_t count = take_digits(text, 7, &digits); count < 7; count++)
		digits *= 10;
	take_digits(text, SIZE_MAX, &finer);
	return (digits + 5) / 10;
}

/* JSON writers may give seconds as 1.7672256e9. */
static int read_scientific_time(const struct field *field, datum *value)
{
	g_autofree char *text = g_strndup(field->text, field->size);
	char *end;
	double seconds = g_ascii_strtod(text, &end);

	if (end != text + field->size || seconds < 1e8 || seconds >= 1e10)
		return READ_AS_USUAL;
	*value = llround(seconds * US_PER_SECOND) - TIMESTAMP_UNIX_OFFSET_US;
	return READ_VALUE;
}

/* The number of digits tells the unit. Fourteen may be a date and time, and are not read here. */
static int read_time(const struct field *field, size_t fewest_digits, datum *value,
		     struct error *err)
{
	struct span text = {field->text, field->size};
	int64_t whole;
	size_t digits = take_digits(&text, 19, &whole);
	int64_t fraction = take_fraction(&text);

	if (digits == 1 && (take_character(&text, 'e') || take_character(&text, 'E')))
		return read_scientific_time(field, value);
	if (digits == 0 || text.size > 0)
		return READ_AS_USUAL;
	if (digits >= fewest_digits && digits <= 10)
		*value = whole * US_PER_SECOND + fraction;
	else if (digits == 13)
		*value = whole * 1000 + (fraction + 500) / 1000;
	else if (digits == 16)
		*value = whole;
	else if (digits == 19 && whole > 0)
		*value = whole / 1000;
	else
		return refuse(field, "a time: it has the wrong number of digits to count from 1970",
			      err);
	*value -= TIMESTAMP_UNIX_OFFSET_US;
	return READ_VALUE;
}

/* In lower case. One that is too long, or holds a NUL, is left empty. */
static void copy_word(const struct field *field, char *word)
{
	size_t size =
		field->size < WORD_SIZE && !memchr(field->text, 0, field->size) ? field->size : 0;

	for (size_t i = 0; i < size; i++)
		word[i] = g_ascii_tolower(field->text[i]);
	word[size] = '\0';
}

static bool read_hexadecimal(const char *word, datum *value)
{
	size_t size = strspn(word, "0123456789abcdef");

	*value = (datum)g_ascii_strtoull(word, NULL, 16);
	return size > 0 && size <= 8 && !word[size];
}

/* Data frames write whole numbers as 443.0 once a column has a NULL. */
static bool read_number(const char *word, datum *value)
{
	struct span text = {word, strlen(word)};

	if (g_str_has_prefix(word, "0x"))
		return read_hexadecimal(word + 2, value);
	return take_digits(&text, 18, value) > 0 && take_fraction(&text) == 0 && text.size == 0;
}

static bool read_type_and_code(const char *word, datum *value)
{
	struct span text = {word, strlen(word)};
	int64_t code;

	if (!take_digits(&text, 3, value) || !take_character(&text, '.') ||
	    !take_digits(&text, 3, &code) || text.size > 0 || MAX(*value, code) > UINT8_MAX)
		return false;
	*value = *value << 8 | code;
	return true;
}

static int read_port(const struct field *field, const char *word, datum *value, struct error *err)
{
	struct servent service;
	struct servent *found = NULL;
	char scratch[1024];

	if (read_number(word, value)) {
		if (*value <= PORT_MAX)
			return READ_VALUE;
		/* Argus puts IPsec's security index here. */
		if (word[1] == 'x')
			return READ_NULL;
	}
	getservbyname_r(word, NULL, &service, scratch, sizeof(scratch), &found);
	if (!found)
		return refuse(field, "a port", err);
	*value = ntohs((uint16_t)service.s_port);
	return READ_VALUE;
}

static int read_protocol(const struct field *field, const char *word, bool takes_any, datum *value,
			 struct error *err)
{
	bool is_number = g_ascii_isdigit(*word) && read_number(word, value);

	if (!is_number)
		*value = protocol_number(word);
	if (*value >= 0 && *value <= PROTOCOL_MAX)
		return READ_VALUE;
	/* The last two are how Zeek says that it does not know. */
	if (takes_any || *value == UINT16_MAX || strcmp(word, "unknown_transport") == 0)
		return READ_NULL;
	return refuse(field, "an IP protocol", err);
}

static int read_flags(const struct field *field, const char *word, datum *value, struct error *err)
{
	bool is_valid = *word;

	if (read_number(word, value) && *value <= UINT8_MAX)
		return READ_VALUE;
	for (*value = 0; *word; word++) {
		const char *letter = strchr(FLAG_LETTERS, g_ascii_toupper(*word));

		*value |= letter ? 1 << (strlen(FLAG_LETTERS) - strlen(letter)) : 0;
		is_valid &= letter || *word == '.' || *word == ' ';
	}
	return is_valid ? READ_VALUE : refuse(field, "a set of TCP flags", err);
}

/* Six bytes with colons, or the number that stands in a record about the sensor itself. */
static bool is_station(const char *word)
{
	size_t colons = 0;

	for (const char *at = word; *at; at++)
		colons += *at == ':';
	if (colons == 0)
		return *word && !word[strspn(word, "0123456789")];
	return colons == 5 && !strstr(word, "::") && !word[strspn(word, "0123456789abcdef:")];
}

int reading_parse(enum reading reading, const struct field *field, datum *value, struct error *err)
{
	char word[WORD_SIZE];

	if (reading == READ_PLAIN)
		return READ_AS_USUAL;
	if (reading == READ_TIME || reading == READ_EARLY_TIME)
		return read_time(field, reading == READ_TIME ? 9 : 1, value, err);
	copy_word(field, word);
	switch (reading) {
	case READ_COUNT:
		return *word == '-' ? refuse(field, "a count", err) : READ_AS_USUAL;
	case READ_PORT_OR_ICMP:
		return read_type_and_code(word, value) ? READ_VALUE
						       : read_port(field, word, value, err);
	case READ_PORT:
		return read_port(field, word, value, err);
	case READ_PROTOCOL:
	case READ_ANY_PROTOCOL:
		return read_protocol(field, word, reading == READ_ANY_PROTOCOL, value, err);
	case READ_FLAGS:
		return read_flags(field, word, value, err);
	case READ_HEXADECIMAL:
		return read_hexadecimal(word, value) && *value <= UINT8_MAX
			       ? READ_VALUE
			       : refuse(field, "a byte in hexadecimal", err);
	default:
		return is_station(word) == (reading == READ_STATION) ? READ_AS_USUAL : READ_NULL;
	}
}
