/* Seeded tables and queries, through `weir load` and `weir sql`, embedded and on a cluster,
 * against the naive model. WEIR_TEST_SEED picks other tables and queries. */
#include <stdlib.h>

#include "tests/e2e/harness.h"
#include "tests/e2e/model.h"
#include "weir/storage/base/random.h"

/* Several loads make several segments, whose bounds differ. */
#define LOADS 3
#define QUERIES 16

static const struct scenario {
	const char *name;
	size_t rows;
	uint64_t values; /* at most so many ordinary ones in a column */
	unsigned null_percent;
	unsigned extreme_percent;
	unsigned ipv6_percent;
	unsigned text_padding;
	/* In place of random tables and queries: row i's c2 is i / rows_per_group, and the query
	 * counts the distinct c3 for each c2. */
	size_t rows_per_group;
} scenarios[] = {
	{"an empty table", 0},
	{"nothing but NULL", 2500, 1, .null_percent = 100},
	{"few values, with NULL and 0.0.0.0", 9000, 4, .null_percent = 20},
	{"many values", 10000, 30000, .null_percent = 1},
	{"extreme values", 5000, 50, .null_percent = 5, .extreme_percent = 40},
	{"mixed address families", 9000, 2000, .null_percent = 2, .ipv6_percent = 30},
	{"a few IPv6 addresses among many", 10000, 30000, .ipv6_percent = 1},
	{"long text keys", 800, 400, .null_percent = 2, .text_padding = 3000},
	{"one giant group", 300000, 600000, .rows_per_group = SIZE_MAX},
	{"a million tiny groups", 1000000, 1000, .rows_per_group = 1},
};

#define EXTREMES 6
#define EXTREME_ADDRESSES                                                                          \
	{                                                                                          \
		"0.0.0.0", "255.255.255.255", "::", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff",     \
			"0.0.0.0/0", "::ffff:0.0.0.0"                                              \
	}

static const char *const extremes[COLUMN_COUNT][EXTREMES] = {
	{"-32768", "32767", "-1", "0", "-32767", "32766"},
	{"-2147483648", "2147483647", "-1", "0", "-2147483647", "2147483646"},
	{"-9223372036854775808", "9223372036854775807", "-1", "0", "4294967296", "-4294967296"},
	EXTREME_ADDRESSES,
	EXTREME_ADDRESSES,
	{"", " ", "1234567", "12345678", "\x01", "\U0010ffff"},
	{"NaN", "Infinity", "-Infinity", "5e-324", "1.7976931348623157e+308", "0"},
	{"infinity", "-infinity", "0001-01-01 00:00:00+00", "294276-12-31 23:59:59.999999+00",
	 "2000-01-01 00:00:00+00", "1999-12-31 23:59:59.999999+00"},
	{"t", "f", "t", "f", "t", "f"},
};

static struct target *targets[2];
static uint64_t seed;

struct maker {
	const struct scenario *scenario;
	uint64_t random;
	GStringChunk *texts;
};

static bool chance(struct maker *maker, unsigned percent)
{
	return random_below(&maker->random, 100) < percent;
}

static char *address(struct maker *maker, unsigned n)
{
	uint32_t bits = n * 2654435761U;

	if (chance(maker, maker->scenario->ipv6_percent))
		return g_strdup_printf("2001:db8:%x::%x", 1 + n % 7, 1 + n / 7);
	return g_strdup_printf("%u.%u.%u.%u", bits >> 24, bits >> 16 & 255, bits >> 8 & 255,
			       bits & 255);
}

static char *ordinary_value(struct maker *maker, enum model_column column)
{
	int n = (int)random_below(&maker->random, maker->scenario->values);

	switch (column) {
	case COLUMN_SMALL:
		return g_strdup_printf("%d", n % 16);
	case COLUMN_INT:
		return g_strdup_printf("%d", n - 2);
	case COLUMN_BIG:
		return g_strdup_printf("%" PRId64, (n - 2) * INT64_C(1000000007));
	case COLUMN_TEXT:
		return g_strdup_printf("k%*d", (int)maker->scenario->text_padding + n % 9, n);
	case COLUMN_FLOAT:
		return g_strdup_printf("%d.5", n - 2);
	case COLUMN_TIME:
		return g_strdup_printf("2024-04-19 %02d:%02d:%02d+00", n / 3600, n / 60 % 60,
				       n % 60);
	case COLUMN_FLAG:
		return g_strdup(n % 2 ? "t" : "f");
	default:
		return address(maker, (unsigned)n);
	}
}

static const char *keep(struct maker *maker, char *text)
{
	const char *kept = g_string_chunk_insert(maker->texts, text);

	g_free(text);
	return kept;
}

static void make_row(struct maker *maker, size_t number, struct model_row *row)
{
	const struct scenario *scenario = maker->scenario;

	if (scenario->rows_per_group) {
		row->cells[COLUMN_BIG] =
			keep(maker, g_strdup_printf("%zu", number / scenario->rows_per_group));
		row->cells[COLUMN_SOURCE] = keep(maker, ordinary_value(maker, COLUMN_SOURCE));
		return;
	}
	for (enum model_column column = 0; column < COLUMN_COUNT; column++)
		if (chance(maker, scenario->extreme_percent))
			row->cells[column] =
				extremes[column][random_below(&maker->random, EXTREMES)];
		else if (!chance(maker, scenario->null_percent))
			row->cells[column] = keep(maker, ordinary_value(maker, column));
}

static void load(const struct model_row *rows, size_t count)
{
	g_autoptr(GString) csv = g_string_new("c0,c1,c2,c3,c4,c5,c6,c7,c8\n");

	for (const struct model_row *row = rows; row < rows + count; row++)
		for (size_t i = 0; i < COLUMN_COUNT; i++) {
			if (row->cells[i] && i == COLUMN_TEXT)
				g_string_append_printf(csv, "\"%s\"", row->cells[i]);
			else if (row->cells[i])
				g_string_append(csv, row->cells[i]);
			g_string_append_c(csv, i + 1 < COLUMN_COUNT ? ',' : '\n');
		}
	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		struct outcome outcome = weir_run(csv->str, "load", targets[i]->argument, "t", "-",
						  "--keep-empty-rows");

		assert_status(&outcome, 0);
		outcome_free(&outcome);
	}
}

static struct model_query random_query(struct maker *maker, const struct model_row *rows)
{
	uint64_t *random = &maker->random;
	struct model_query query = {.key_count = random_below(random, MODEL_ITEMS_MAX)};

	for (size_t i = 0; i < query.key_count; i++)
		query.keys[i] = random_below(random, COLUMN_COUNT);
	if (maker->scenario->text_padding && chance(maker, 60))
		query.keys[0] = COLUMN_TEXT;
	if (!query.key_count || chance(maker, 85))
		query.aggregate_count = 1 + random_below(random, MODEL_ITEMS_MAX);
	for (size_t i = 0; i < query.aggregate_count; i++) {
		enum model_function function = chance(maker, 50)
						       ? MODEL_COUNT_DISTINCT
						       : random_below(random, MODEL_FUNCTION_COUNT);

		query.aggregates[i] = (struct model_aggregate){
			function, random_below(random, function <= MODEL_COUNT ? COLUMN_COUNT
									       : COLUMN_BIG + 1)};
	}
	if (maker->scenario->rows && chance(maker, 30))
		query.big_at_least =
			rows[random_below(random, maker->scenario->rows)].cells[COLUMN_BIG];
	if (query.aggregate_count && chance(maker, 20))
		query.rows_at_least = 1 + random_below(random, 3);
	return query;
}

static int compare_lines(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The lines lie in `text`, which this cuts up. */
static GPtrArray *sorted_lines(char *text)
{
	GPtrArray *lines = g_ptr_array_new();

	for (char *line = text, *end; *line; line = end + 1) {
		for (end = line; *end != '\n'; end++)
			;
		*end = '\0';
		g_ptr_array_add(lines, line);
	}
	g_ptr_array_sort(lines, compare_lines);
	return lines;
}

/* The same for the same lines in any order, and much quicker than sorting them. */
static uint64_t fingerprint(const char *text)
{
	uint64_t sum = 0;

	for (uint64_t line = 1; *text; text++) {
		line = random_mix(line + (uint8_t)*text);
		if (*text == '\n') {
			sum += line;
			line = 1;
		}
	}
	return sum;
}

static void compare(const char *sql, const char *where, const char *output, const char *answer)
{
	if (fingerprint(output) == fingerprint(answer))
		return;

	GPtrArray *lines = sorted_lines(g_strdup(output));
	GPtrArray *expected = sorted_lines(g_strdup(answer));
	unsigned at = 0;

	while (at < MIN(lines->len, expected->len) &&
	       !strcmp(lines->pdata[at], expected->pdata[at]))
		at++;
	fail_msg("seed %" PRIu64 ", %s: %s\ngave %.200s\nand not %.200s", seed, where, sql,
		 at < lines->len ? (char *)lines->pdata[at] : "(no more)",
		 at < expected->len ? (char *)expected->pdata[at] : "(no more)");
}

/* All in one script, since starting the program takes longer than most queries. */
static void check(const struct model_query *queries, size_t query_count,
		  const struct model_row *rows, size_t row_count)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) answers = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) script = g_string_new("");

	for (size_t i = 0; i < query_count; i++) {
		g_ptr_array_add(texts, model_sql(&queries[i], "t"));
		g_ptr_array_add(answers, model_answer(&queries[i], rows, row_count));
		g_string_append_printf(script, "%s; SELECT 1 AS next LIMIT 0;\n",
				       (char *)texts->pdata[i]);
	}
	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		struct outcome outcome = target_sql(targets[i], script->str);

		assert_status(&outcome, 0);

		g_auto(GStrv) results = g_strsplit(outcome.output, "next\n", 0);

		assert_int_equal(g_strv_length(results), query_count + 1);
		for (size_t at = 0; at < query_count; at++)
			compare(texts->pdata[at], i ? "cluster" : "embedded",
				strchr(results[at], '\n') + 1, answers->pdata[at]);
		outcome_free(&outcome);
	}
}

static void check_random_queries(struct maker *maker, const struct model_row *rows)
{
	struct model_query queries[QUERIES];

	for (size_t i = 0; i < QUERIES; i++)
		queries[i] = random_query(maker, rows);
	check(queries, QUERIES, rows, maker->scenario->rows);
}

static void test_scenario(void **state)
{
	static const struct model_query sources_per_group = {
		1, {COLUMN_BIG}, 1, {{MODEL_COUNT_DISTINCT, COLUMN_SOURCE}}};
	const struct scenario *scenario = *state;
	g_autoptr(GStringChunk) texts = g_string_chunk_new(MIB);
	struct model_row *rows = g_new0(struct model_row, scenario->rows + 1);
	struct maker maker = {scenario, random_mix(seed) + (uint64_t)(scenario - scenarios), texts};

	for (size_t i = 0; i < COUNT_OF(targets); i++)
		assert_rows(targets[i], "DROP TABLE IF EXISTS t; CREATE TABLE t " MODEL_DEFINITION,
			    "");
	for (size_t i = 0; i < scenario->rows; i++)
		make_row(&maker, i, &rows[i]);
	for (size_t i = 0, start = 0, end; i < LOADS; i++, start = end) {
		end = scenario->rows * (i + 1) / LOADS;
		load(rows + start, end - start);
	}
	if (scenario->rows_per_group)
		check(&sources_per_group, 1, rows, scenario->rows);
	else
		check_random_queries(&maker, rows);
	g_free(rows);
}

int main(void)
{
	seed = strtoull(g_getenv("WEIR_TEST_SEED") ?: "1", NULL, 10);
	targets[0] = target_open_embedded();
	targets[1] = target_open_cluster(3, NULL);
	return run_cases(scenarios, test_scenario);
}
