/* Each type's input, output, binary form and modifiers, against PostgreSQL's. */
#include <glib.h>
#include <math.h>

#include "tests/support/oracle.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"
#include "weir/storage/base/random.h"
#include "weir/storage/types/interval.h"

static bool has_postgres;
static struct arena arena;

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

#define INTEGERS                                                                                   \
	"", " ", "+5", " -5 ", "- 5", "007", "1.0", "1e3", "0x10", "1_000", "32768", "-32769",     \
		"2147483648", "-2147483649", "9223372036854775808", "-9223372036854775809",        \
		"99999999999999999999999", "000000000000000000000001", "-", "１"
#define NUMBERS                                                                                    \
	"", ".", "1.", ".5", "+.5e1", "1e", "1e+", " 1E-2 ", "1 2", "nan", "inf", "+INFINITY",     \
		"-inf", "infinit", "1e39", "1e-46", "1e309", "1e-400", "0e999", "0.000", "-0.0",   \
		"123456789012345.6", "1234567890123456", "1,5"
#define MOMENTS                                                                                    \
	"", "2024-04-19T01:00:00.123Z", "2024-04-19 00:30Z", "2000-01-01Z",                        \
		"2024-04-19 01:02:03+00", "2024-04-19 01:02:03+0530", "2024-04-19T01:02:03-07:00", \
		"2024-04-19 01:02:03 +5:30:15", "2024-04-19 01:02:03+16",                          \
		"2024-04-19 01:02:03.1234565", "2024-04-19 23:59:59.9999999",                      \
		"2024-04-19 24:00:00", "2024-04-19 24:00:01", "2024-04-19 12:59:60",               \
		"2024-04-19 12:60:00", "2023-02-29", "1900-02-29 00:00:00", "2024-13-01 00:00:00", \
		"2024-04-31 00:00:00", "0000-01-01 00:00:00", "2024-4-9 1:2:3",                    \
		"2024/04/19 01:02:03.5", "4/19/2024", "19/4/2024", "04-19-24", "1/2/70",           \
		"20240419", "240419", "20240419T010203", "20240419 0102", "Apr 19 2024",           \
		"April 19, 2024 1:02 PM", "19 Apr 2024 12:00 am", "19-Apr-2024", "2024-Apr-19",    \
		"Fri Apr 19 01:02:03 2024 UTC", "Fri, 19 Apr 2024 01:02:03 GMT",                   \
		"2024-04-19 13:00 PM", "2024-04-19 01:02:03 EST", "2024-07-19 01:02:03 CET",       \
		"2024-07-19 01:02:03 europe/paris", "2024-07-19 01:02 UTC+3",                      \
		"2024-07-19 01:02 Mars/Olympus", "2024-07-19 01:02 nonsense",                      \
		"2024-03-10 02:30 America/New_York", "2024-11-03 01:30 America/New_York",          \
		"3500-07-01 Australia/Lord_Howe", "1800-01-01 Asia/Kolkata", "epoch",              \
		" Infinity ", "12:00", "2024-04", "1713484800", "4714-11-23 BC", "294277-01-01",   \
		"5874898-01-01", "99-01-01 BC", "2024-04-19 01:02:03 x y"
#define ADDRESSES                                                                                  \
	"", "1", "10/8", "10.1/16", "10.1/24", "192.168.1", "224", "224.1", "128", "240.1",        \
		"1.2.3.4.", "1.2.3.4.5", "1.2.3.256", "001.002.003.0004", "1.2.3.4/33",            \
		"1.2.3.4/", "1.2.3.4/032", " 1.2.3.4", "1.2.3.4 ", "1..2.3", "1.2.3.4/8",          \
		"::/129", "::/01", ":", ":::", "1::2::3", "1:2:3:4:5:6:7",                         \
		"1:2:3:4:5:6:7::", "12345::", "ABCD::Ef", "::0.0.0.1", "::0.1.0.0", "::ffff:0:0",  \
		"0:0:1::", "1:0:1:0:1:0:1:0", "::1%eth0"

static const struct input_case {
	const char *name;
	enum type type;
	const char *const *texts;
} input_cases[] = {
	{"boolean", TYPE_BOOL,
	 LIST("", "TRUE", " tr ", "yes", "n", "o", "on", "of", "off", "offf", "1", "0", "10", "2")},
	{"smallint", TYPE_INT2, LIST(INTEGERS)},
	{"integer", TYPE_INT4, LIST(INTEGERS)},
	{"bigint", TYPE_INT8, LIST(INTEGERS)},
	{"real", TYPE_FLOAT4, LIST(NUMBERS)},
	{"double precision", TYPE_FLOAT8, LIST(NUMBERS)},
	{"numeric", TYPE_NUMERIC,
	 LIST(NUMBERS, "-nan", "1e131071", "1e131072", "1e-16383", "1e-16384", "1e9999999999",
	      "0e200000")},
	{"date", TYPE_DATE, LIST(MOMENTS)},
	{"timestamp", TYPE_TIMESTAMP, LIST(MOMENTS)},
	{"timestamptz", TYPE_TIMESTAMPTZ, LIST(MOMENTS)},
	{"text", TYPE_TEXT, LIST("\t\n", "\xf0\x9f\x98\x80")},
	{"varchar", TYPE_VARCHAR, LIST("x")},
	{"inet", TYPE_INET, LIST(ADDRESSES)},
	{"cidr", TYPE_CIDR, LIST(ADDRESSES)},
	{"interval", TYPE_INTERVAL,
	 LIST("", "5", "1.5", "5m", "1h30m", "1d 2h", "1.5 years", "1.55 mons", "0.3 weeks",
	      "-1.5 days", "@ 1 day 2 hours ago", "1 day, 2 mins", "1 2:03:04", "-1 2:03",
	      "1 2 hours", "1 2", "1 day 5", "1:2.5", "1:60", "100:00:00.1234567", "1-2",
	      "-1-2 3 4:05:06", "1-12", "1 day 1 day", "1 hour 2:00", "1.5 s 3 ms",
	      "1 decade 1 century 1 millennium", "1 quarter", "1 fortnight", "day", "0.0000005 s",
	      "1.5 us", "2147483648 days", "2147483648 months", "9223372036854775808 us",
	      "P1Y2M3DT4H5M6.5S", "PT1M", "P1W", "P-1.5D", "P", "PT", "P1H", "1 MILLISECONDS",
	      "+1 day", "2024-04-19")},
};

/* The text is copied to a block of just its size, so that the sanitizer sees any read past it. */
static void expect_input(enum type type, const char *text, const struct zone *zone)
{
	g_autofree char *exact = g_memdup2(text, strlen(text));
	struct error err;
	datum value;
	int rc = value_parse(type, (struct span){exact, strlen(text)}, zone, &arena, &value, &err);

	assert_true(rc < 0 || value_is_valid(type, value));
	oracle_expect(oracle_literal(text, type),
		      rc < 0 ? answer_of_error(&err) : answer_of_value(type, value, false, zone));
}

static void expect_binary_form(enum type type, const char *text)
{
	const char *name = type_short_name(type);
	g_autofree char *literal = oracle_literal(text, type);
	GString *answer = g_string_new("bytea \\x");
	struct buffer bytes = {0};

	value_send(type, sample_parse(type, text, &arena), &bytes);
	for (size_t i = 0; i < bytes.size; i++)
		g_string_append_printf(answer, "%02x", bytes.data[i]);
	oracle_expect(g_strdup_printf("%s%ssend(%s)", name,
				      type >= TYPE_DATE && type != TYPE_TEXT && type != TYPE_VARCHAR
					      ? "_"
					      : "",
				      literal),
		      g_string_free(answer, false));
	buffer_free(&bytes);
}

static void reads_and_writes(void **state)
{
	const struct input_case *test = *state;
	uint64_t seed = test->type;

	if (!has_postgres)
		skip();
	for (const char *const *text = test->texts; *text; text++)
		expect_input(test->type, *text, NULL);
	for (size_t i = 0; i < sample_count(150); i++) {
		const char *text = sample_text(test->type, &seed, &arena);

		expect_input(test->type, text, NULL);
		expect_binary_form(test->type, text);
	}
	assert_int_equal(oracle_check(NULL), 0);
}

/* PostgreSQL reads some odd spellings that Weir refuses. */
static bool is_refusal(const char *expression, const char *ours, const char *theirs)
{
	(void)expression, (void)theirs;
	return g_str_has_prefix(ours, "error 22");
}

static void never_misreads_damaged_text(void **state)
{
	static const char alphabet[] = "0123456789012 -+.:/eTZ";
	const struct input_case *test = *state;
	uint64_t seed = test->type;

	if (!has_postgres)
		skip();
	for (size_t i = 0; i < sample_count(300); i++) {
		const char *original = i % 2 ? sample_text(test->type, &seed, &arena)
					     : test->texts[random_below(
						       &seed, g_strv_length((char **)test->texts))];
		g_autoptr(GString) text = g_string_new(original);
		gssize at = (gssize)random_below(&seed, text->len + 1);

		if (random_below(&seed, 2) && (size_t)at < text->len)
			g_string_erase(text, at, 1);
		if (random_below(&seed, 3))
			g_string_insert_c(text, at,
					  alphabet[random_below(&seed, strlen(alphabet))]);
		if (g_utf8_validate(text->str, -1, NULL))
			expect_input(test->type, text->str, NULL);
	}
	assert_int_equal(oracle_check(is_refusal), 0);
}

static void floats_print_shortest(void **state)
{
	uint64_t seed = 1;

	(void)state;
	if (!has_postgres)
		skip();
	for (int exponent = -1074; exponent < 1024; exponent++) {
		expect_input(TYPE_FLOAT8, arena_printf(&arena, "%.17g", ldexp(1, exponent)), NULL);
		if (exponent >= -149 && exponent < 128)
			expect_input(TYPE_FLOAT4, arena_printf(&arena, "%.9g", ldexp(1, exponent)),
				     NULL);
	}
	for (size_t i = 0; i < sample_count(500); i++) {
		double number = datum_to_double((datum)random_next(&seed));

		expect_input(TYPE_FLOAT8, arena_printf(&arena, "%.17g", number), NULL);
		expect_input(TYPE_FLOAT8,
			     arena_printf(&arena, "%" PRIu64 "e-%zu",
					  random_next(&seed) >> (8 + i % 53), i % 23),
			     NULL);
		expect_input(
			TYPE_FLOAT4,
			arena_printf(&arena, "%de%d", (int)(seed % 99999999), (int)(i % 70) - 45),
			NULL);
	}
	assert_int_equal(oracle_check(NULL), 0);
}

static void zones_shift_input_and_output(void **state)
{
	static const char *const names[] = {"america/new_york",
					    "Europe/Dublin",
					    "Australia/Lord_Howe",
					    "Asia/Kathmandu",
					    "Pacific/Apia",
					    "CET",
					    "UTC+3",
					    "-7.5",
					    "+05:30",
					    "<+03>-03"};
	uint64_t seed = 1;

	(void)state;
	if (!has_postgres)
		skip();
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const struct zone *zone;
		struct error err;

		assert_ok(zone_find(names[i], &zone, &err), &err);
		oracle_set_zone(names[i]);
		for (size_t j = 0; j < sample_count(100); j++)
			expect_input(TYPE_TIMESTAMPTZ,
				     sample_text(j % 2 ? TYPE_TIMESTAMP : TYPE_TIMESTAMPTZ, &seed,
						 &arena),
				     zone);
		assert_int_equal(oracle_check(NULL), 0);
	}
	oracle_set_zone("UTC");
}

/* Around the changes of the clocks, in years that the files list and in later ones. */
static void every_zone_has_its_offsets(void **state)
{
	g_autofree char *table = NULL;
	uint64_t seed = 1;

	(void)state;
	if (!has_postgres)
		skip();
	assert_true(g_file_get_contents("/usr/share/zoneinfo/zone1970.tab", &table, NULL, NULL));
	for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
		g_auto(GStrv) fields = g_strsplit(line, "\t", -1);

		for (size_t i = 0; *line && *line != '#' && i < sample_count(8); i++) {
			static const int months[] = {3, 4, 9, 10, 11};
			struct civil_date civil = {1900 + (int)random_below(&seed, 250),
						   months[random_below(&seed, COUNT_OF(months))],
						   1 + (int)random_below(&seed, 30)};

			civil.day += 6 - date_weekday(date_from_civil(civil));
			expect_input(TYPE_TIMESTAMPTZ,
				     arena_printf(&arena, "%d-%d-%d %d:30 %s", (int)civil.year,
						  civil.month,
						  civil.day > 30 ? civil.day - 7 : civil.day,
						  (int)(i % 4), fields[2]),
				     NULL);
		}
	}
	assert_int_equal(oracle_check(NULL), 0);
}

static const struct modifier_case {
	const char *name;
	enum type type;
	size_t count;
	int32_t numbers[2];
} modifier_cases[] = {
	{"numeric(10,2)", TYPE_NUMERIC, 2, {10, 2}},
	{"numeric(3,0)", TYPE_NUMERIC, 1, {3}},
	{"numeric(2,-3)", TYPE_NUMERIC, 2, {2, -3}},
	{"numeric(2,5)", TYPE_NUMERIC, 2, {2, 5}},
	{"numeric(60,20)", TYPE_NUMERIC, 2, {60, 20}},
	{"character varying(3)", TYPE_VARCHAR, 1, {3}},
	{"timestamp(0) without time zone", TYPE_TIMESTAMP, 1, {0}},
	{"timestamp(2) with time zone", TYPE_TIMESTAMPTZ, 1, {2}},
	{"interval(1)", TYPE_INTERVAL, 2, {INTERVAL_ALL_FIELDS, 1}},
	{"interval year", TYPE_INTERVAL, 1, {INTERVAL_YEAR}},
	{"interval day", TYPE_INTERVAL, 1, {INTERVAL_DAY}},
	{"interval day to minute",
	 TYPE_INTERVAL,
	 1,
	 {INTERVAL_DAY | INTERVAL_HOUR | INTERVAL_MINUTE}},
};

static void fits_to_modifier(void **state)
{
	const struct modifier_case *test = *state;
	struct buffer name = {0};
	struct error err;
	int32_t modifier;
	uint64_t seed = 1;

	assert_ok(type_make_modifier(test->type, test->numbers, test->count, &modifier, &err),
		  &err);
	type_format(test->type, modifier, &name);
	assert_string_equal((char *)name.data, test->name);
	buffer_free(&name);
	if (!has_postgres)
		skip();
	for (size_t i = 0; i < sample_count(60); i++) {
		const char *text = sample_text(test->type, &seed, &arena);
		g_autofree char *literal = oracle_literal(text, test->type);
		datum value = sample_parse(test->type, text, &arena);
		int rc = value_apply_modifier(test->type, modifier, true, &arena, &value, &err);

		oracle_expect(g_strdup_printf("%s::%s", literal, test->name),
			      rc < 0 ? answer_of_error(&err)
				     : answer_of_value(test->type, value, false, NULL));
	}
	assert_int_equal(oracle_check(NULL), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(floats_print_shortest),
		cmocka_unit_test(every_zone_has_its_offsets),
		cmocka_unit_test(zones_shift_input_and_output),
	};

	has_postgres = oracle_start();

	int failures = run_cases(input_cases, reads_and_writes) +
		       run_cases(input_cases, never_misreads_damaged_text) +
		       run_cases(modifier_cases, fits_to_modifier) +
		       cmocka_run_group_tests(tests, NULL, NULL);

	oracle_stop();
	arena_free(&arena);
	return failures != 0;
}
