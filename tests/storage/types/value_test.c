/* What must hold of every type's values, and what must be refused. */
#include <arpa/inet.h>
#include <glib.h>
#include <stdio.h>

#include "tests/support/samples.h"
#include "tests/support/test.h"
#include "weir/storage/base/random.h"
#include "weir/storage/types/calendar.h"

static struct arena arena;

static datum random_value(enum type type, uint64_t *seed)
{
	return sample_parse(type, sample_text(type, seed, &arena), &arena);
}

static void check_pair(enum type type, datum left, datum right)
{
	int order = THREE_WAY(value_compare(type, left, right), 0);
	struct buffer one = {0};
	struct buffer other = {0};

	value_sort_key(type, left, &one);
	value_sort_key(type, right, &other);
	/* Only the shorter length is compared, since no key may be a prefix of another. */
	assert_int_equal(THREE_WAY(memcmp(one.data, other.data, MIN(one.size, other.size)), 0),
			 order);
	left = value_canonical(type, left, &arena);
	right = value_canonical(type, right, &arena);
	assert_true(value_is_valid(type, left));
	assert_int_equal(THREE_WAY(value_compare(type, left, right), 0), order);
	assert_int_equal(value_identical(type, left, right), order == 0);
	assert_true(order || value_hash(type, left) == value_hash(type, right));
	buffer_free(&one);
	buffer_free(&other);
}

static void keys_and_canonical_forms_follow_the_order(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (enum type type = 0; type < TYPE_COUNT; type++) {
		for (size_t i = 0; i < sample_count(3000); i++) {
			datum left = random_value(type, &seed);

			check_pair(type, left, random_value(type, &seed));
		}
	}
}

/* Whatever passes the check must be a value that reads back from its own text. */
static void check_if_valid(enum type type, datum value)
{
	struct buffer text = {0};

	if (!value_is_valid(type, value))
		return;
	value_format(type, value, NULL, &text);
	buffer_append(&text, "", 1);

	datum again = sample_parse(type, (const char *)text.data, &arena);

	assert_true(type_is_float(type) ? !value_compare(type, value, again)
					: value_identical(type, value, again));
	buffer_free(&text);
}

static void damage(uint8_t *bytes, size_t size, uint64_t *seed)
{
	if (size)
		bytes[random_below(seed, size)] ^= 1 << random_below(seed, 8);
}

static void binary_forms_return_and_damage_is_caught(void **state)
{
	struct error err;
	uint64_t seed = 1;

	(void)state;
	for (size_t i = 0; i < sample_count(15000); i++) {
		enum type type = i % TYPE_COUNT;
		datum value = random_value(type, &seed);
		struct buffer bytes = {0};
		datum received;

		value_send(type, value, &bytes);
		assert_ok(value_receive(type, (struct span){bytes.data, bytes.size}, &arena,
					&received, &err),
			  &err);
		assert_true(value_identical(type, value, received));

		size_t size = bytes.size - (bytes.size && !random_below(&seed, 8));
		g_autofree uint8_t *exact = g_memdup2(bytes.data, size);

		damage(exact, size, &seed);
		if (value_receive(type, (struct span){exact, size}, &arena, &received, &err) == 0)
			check_if_valid(type, received);
		if (datum_is_boxed(type, value))
			damage((uint8_t *)datum_blob(value)->bytes, datum_blob(value)->size, &seed);
		else
			value ^= INT64_C(1) << random_below(&seed, 63);
		check_if_valid(type, value);
		buffer_free(&bytes);
	}
}

static void days_and_civil_dates_correspond(void **state)
{
	struct civil_date expected = {-401, 1, 1};

	(void)state;
	assert_int_equal(date_from_civil((struct civil_date){2000, 1, 1}), 0);
	for (int64_t date = date_from_civil(expected); expected.year < 2401; date++) {
		struct civil_date civil = date_to_civil(date);

		assert_memory_equal(&civil, &expected, sizeof(civil));
		assert_int_equal(date_from_civil(civil), date);
		expected.day = expected.day % days_in_month(expected.year, expected.month) + 1;
		expected.month = expected.day == 1 ? expected.month % 12 + 1 : expected.month;
		expected.year += expected.day == 1 && expected.month == 1;
	}
}

static void only_zones_are_zones(void **state)
{
	static const char *const wrong[] = {"",
					    "America",
					    "../../../etc/localtime",
					    "/etc/localtime",
					    "localtime",
					    "zone.tab",
					    "right/UTC",
					    "UTC+168",
					    "nan",
					    "Europe//Paris"};
	static const char *const right[] = {"UTC", "asia/tokyo", "5.5", "UTC+3", "EST5EDT"};
	const struct zone *zone;
	const struct zone *again;
	struct error err;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(wrong); i++) {
		assert_true(zone_find(wrong[i], &zone, &err) < 0);
		assert_string_equal(err.sqlstate, "22023");
	}
	for (size_t i = 0; i < COUNT_OF(right); i++) {
		assert_ok(zone_find(right[i], &zone, &err), &err);
		assert_ok(zone_find(zone_name(zone), &again, &err), &err);
		assert_ptr_equal(zone, again);
	}
}

static void long_input_is_refused(void **state)
{
	g_autofree char *digits = g_strnfill(BLOB_SIZE_MAX + 1, '1');
	struct error err;
	datum value;

	(void)state;
	for (enum type type = 0; type < TYPE_COUNT; type++)
		assert_true(value_parse(type, (struct span){digits, BLOB_SIZE_MAX + 1}, NULL,
					&arena, &value, &err) < 0);
	assert_ok(value_parse(TYPE_TEXT, (struct span){digits, BLOB_SIZE_MAX}, NULL, &arena, &value,
			      &err),
		  &err);
}

static void assignment_cuts_only_spaces(void **state)
{
	datum spaced = sample_parse(TYPE_VARCHAR, "éé    ", &arena);
	datum full = sample_parse(TYPE_VARCHAR, "abcd", &arena);
	struct error err;
	int32_t modifier;

	(void)state;
	assert_ok(type_make_modifier(TYPE_VARCHAR, (int32_t[]){3}, 1, &modifier, &err), &err);
	assert_ok(value_apply_modifier(TYPE_VARCHAR, modifier, false, &arena, &spaced, &err), &err);
	assert_int_equal(spaced, sample_parse(TYPE_VARCHAR, "éé ", &arena));
	assert_true(value_apply_modifier(TYPE_VARCHAR, modifier, false, &arena, &full, &err) < 0);
	assert_string_equal(err.sqlstate, "22001");
}

#define BYTES(literal)                                                                             \
	{                                                                                          \
		literal, sizeof(literal) - 1                                                       \
	}

static const struct bytes_case {
	const char *name;
	struct span text;
} bytes_cases[] = {
	{"a NUL inside", BYTES("1\0002")},
	{"a NUL at the end", BYTES("1\0")},
	{"a NUL after an address", BYTES("::1\0")},
	{"a cut character", BYTES("1\xc3")},
	{"an overlong character", BYTES("\xc0\x80")},
	{"a surrogate", BYTES("\xed\xa0\x80")},
	{"a high byte where a digit belongs", BYTES("2024-04-19 01:02:0\xb3")},
};

static void no_type_takes_bad_bytes(void **state)
{
	const struct bytes_case *test = *state;

	for (enum type type = 0; type < TYPE_COUNT; type++) {
		struct error err;
		datum value;

		assert_true(value_parse(type, test->text, NULL, &arena, &value, &err) < 0);
		assert_true(g_utf8_validate(err.message, -1, NULL));
	}
}

static void the_quick_time_reader_agrees_with_the_full_one(void **state)
{
	static const char *const zones[] = {"", "Z", "+02", "-0330", "+05:45", "+2", ".", "+16"};
	uint64_t seed = 9;
	size_t taken = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		char text[64];
		char mark = "-/"[round % 2];
		int size =
			snprintf(text, sizeof(text), "%04d%c%02d%c%02dT%02d:%02d:%02d%.*s%s",
				 (int)random_below(&seed, 3000), mark, (int)random_below(&seed, 14),
				 mark, (int)random_below(&seed, 33), (int)random_below(&seed, 25),
				 (int)random_below(&seed, 61), (int)random_below(&seed, 62),
				 (int)random_below(&seed, 9), ".9870655",
				 zones[random_below(&seed, COUNT_OF(zones))]);
		struct span spelt = {text, (size_t)size};
		struct error err;
		datum quick;
		datum full;
		int rc = datetime_parse(TYPE_TIMESTAMPTZ, spelt, NULL, 0, &full, &err);

		assert_int_equal(value_parse(TYPE_TIMESTAMPTZ, spelt, NULL, NULL, &quick, &err),
				 rc);
		if (rc < 0)
			continue;
		assert_int_equal(quick, full);
		taken++;
	}
	assert_true(taken > 5000);
}

static void assert_text(enum type type, datum value, const char *expected)
{
	struct buffer text = {0};

	value_format(type, value, NULL, &text);
	buffer_append(&text, "", 1);
	assert_string_equal(text.data, expected);
	buffer_free(&text);
}

static void assert_address_text(int family, const uint8_t *bytes, size_t size)
{
	char expected[INET6_ADDRSTRLEN];

	assert_text(TYPE_INET, inet_from_bytes(bytes, size, &arena),
		    inet_ntop(family, bytes, expected, sizeof(expected)));
}

/* Every length of number, every octet, and every pattern of zero groups. */
static void numbers_and_addresses_print_as_the_c_library_prints_them(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (datum power = 1; power < INT64_MAX / 10; power *= 10) {
		const datum numbers[] = {power - 1, 10 * power, -power, INT64_MIN / power,
					 (datum)random_next(&seed) / power};

		for (size_t i = 0; i < COUNT_OF(numbers); i++)
			assert_text(TYPE_INT8, numbers[i],
				    arena_printf(&arena, "%" PRId64, numbers[i]));
	}
	for (unsigned pattern = 0; pattern < 256; pattern++) {
		uint16_t groups[8];

		for (size_t i = 0; i < COUNT_OF(groups); i++)
			groups[i] = htons(
				(pattern >> i & 1) *
				(1 + random_below(&seed, UINT16_MAX >> random_below(&seed, 16))));
		assert_address_text(AF_INET6, (const uint8_t *)groups, sizeof(groups));
		assert_address_text(AF_INET, (uint8_t[]){pattern, ~pattern, 0, pattern}, 4);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_quick_time_reader_agrees_with_the_full_one),
		cmocka_unit_test(keys_and_canonical_forms_follow_the_order),
		cmocka_unit_test(binary_forms_return_and_damage_is_caught),
		cmocka_unit_test(days_and_civil_dates_correspond),
		cmocka_unit_test(numbers_and_addresses_print_as_the_c_library_prints_them),
		cmocka_unit_test(only_zones_are_zones),
		cmocka_unit_test(long_input_is_refused),
		cmocka_unit_test(assignment_cuts_only_spaces),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL) +
		       run_cases(bytes_cases, no_type_takes_bad_bytes);

	arena_free(&arena);
	return failures != 0;
}
