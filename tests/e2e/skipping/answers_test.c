/* Skipping and late decoding never change an answer. The right one comes from a subquery with a
 * LIMIT, into which no condition is pushed. WEIR_TEST_SEED picks other rows and conditions. */
#include <stdlib.h>

#include "tests/e2e/members.h"
#include "tests/e2e/skipping/sampler.h"
#include "tests/support/test.h"
#include "tests/support/unindexed.h"

#define QUERY_COUNT 120
#define SUMS "SELECT count(*), sum(id), max(word), min(address), max(ts) FROM "
#define UNPRUNED(table) "(SELECT * FROM " table " LIMIT 1000000000)"

static const size_t load_rows[] = {50000, 17000, 900, 70, 1};

static uint64_t seed;
static char *loads[COUNT_OF(load_rows)];
static char *clauses[QUERY_COUNT];
static char **right_answers;

static void run(const struct target *target, const char *sql)
{
	g_free(target_rows(target, sql));
}

/* `options` has no Bloom filters, which every column gets if `has_blooms`. */
static void make_table(const struct target *target, const char *options, bool has_blooms)
{
	g_autoptr(GString) sql = g_string_new("CREATE TABLE rows (");

	sampler_columns(sql, TRUE);
	g_string_append_printf(sql, ")%s%s", *options || has_blooms ? " WITH (" : "", options);
	if (has_blooms) {
		g_string_append(sql, *options ? ", bloom = '" : "bloom = '");
		sampler_columns(sql, FALSE);
		g_string_append_c(sql, '\'');
	}
	g_string_append(sql, *options || has_blooms ? ")" : "");
	run(target, sql->str);
	for (size_t i = 0; i < COUNT_OF(loads); i++)
		assert_ends(weir_run(loads[i], "load", target->argument, "rows", "-"), 0, "loaded");
}

/* Gives a line for each query, with a header between each two. Last comes the number of blocks that
 * were skipped. */
static char **answers_from(const struct target *target, const char *source)
{
	g_autoptr(GString) script = g_string_new("");

	for (size_t i = 0; i < QUERY_COUNT; i++)
		g_string_append_printf(script, SUMS "%s t%s;\n", source, clauses[i]);
	g_string_append(script, "SELECT sum(blocks_skipped) FROM weir.queries;");

	g_autofree char *lines = target_rows(target, script->str);

	return g_strsplit(lines, "\n", 0);
}

static void assert_right_answers(const struct target *target)
{
	g_auto(GStrv) answers = answers_from(target, "rows");

	for (size_t i = 0; i < QUERY_COUNT; i++)
		if (strcmp(answers[2 * i], right_answers[2 * i]) != 0)
			fail_msg("seed %" PRIu64 ":%s gives %s, not %s", seed, clauses[i],
				 answers[2 * i], right_answers[2 * i]);
	assert_true(strtol(answers[2 * (size_t)QUERY_COUNT], NULL, 10) > QUERY_COUNT / 4);
}

static const struct layout_case {
	const char *name;
	const char *options;
	bool has_blooms;
	bool hides_indexes;
	unsigned nodes; /* one more joins, and takes its share */
} layout_cases[] = {
	{"no options", ""},
	{"segments from before there were indexes", "", .hides_indexes = true},
	{"Bloom filters", "", true},
	{"ordered by address", "order_by = 'address, word'", true},
	{"ordered by a number", "order_by = 'small, big'"},
	{"in Z-order", "zorder_by = 'ratio, word, network'"},
	{"moved by blocks", "order_by = 'ratio'", true, .nodes = 1},
	{"moved by buckets", "distribute_by = 'id', buckets = 64", true, .nodes = 2},
};

static void the_answers_are_right(void **state)
{
	const struct layout_case *test = *state;
	struct target *target =
		test->nodes ? target_open_cluster(test->nodes, NULL) : target_open_embedded();
	g_autofree char *segments = g_build_filename(target->data, "segments", NULL);

	make_table(target, test->options, test->has_blooms);
	if (!right_answers)
		right_answers = answers_from(target, UNPRUNED("rows"));
	if (test->hides_indexes)
		hide_indexes(segments);
	if (test->nodes) {
		cluster_run(target, "add-node", NULL);
		run(target, "CALL rebalance('rows')");
	}
	assert_right_answers(target);
	(test->nodes ? cluster_close : target_close)(target);
}

static const struct old_case {
	const char *condition;
	int64_t segments_skipped; /* of two */
} old_cases[] = {
	{"n = 100", 1},
	{"n > 100", 2},
	{"address = '2001:db8::9'", 1},
	{"address = '10.0.0.200'", 2},
	{"address <<= '10.0.0.0/28' OR address IS NULL", 0},
	{"network >>= '10.1.2.3'", 1},
	{"word = 'tcp' AND name LIKE 'a name that repeats: 1%'", 1},
	{"single > 100", 2},
	{"amount IN (VALUES (5), (6.25))", 1},
	{"added = 'later'", 1},
};

static void a_database_of_format_1_is_pruned_by_its_bounds(void **state)
{
	const struct old_case *test = *state;
	struct target *target = target_open_embedded();
	g_autofree char *unpruned = g_strconcat("SELECT * FROM " UNPRUNED("t") " t WHERE ",
						test->condition, " ORDER BY n; SELECT ", NULL);
	g_autofree char *right =
		g_strdup_printf("%s%" PRId64 " AS n", unpruned, test->segments_skipped);
	g_autofree char *pruned = g_strconcat(
		"SELECT * FROM t WHERE ", test->condition,
		" ORDER BY n; SELECT sum(segments_skipped) AS n FROM weir.queries", NULL);

	assert_ends(process_run(ARGUMENTS("cp", "-rT", "--no-preserve=mode", "tests/e2e/formats/1",
					  target->data),
				NULL),
		    0, "");

	g_autofree char *rows = target_rows(target, right);

	assert_rows(target, pruned, rows);
	target_close(target);
}

int main(void)
{
	uint64_t random = seed = strtoull(g_getenv("WEIR_TEST_SEED") ?: "1", NULL, 10);

	for (size_t i = 0, first = 0; i < COUNT_OF(loads); first += load_rows[i++]) {
		GString *csv = g_string_new("");

		sampler_rows(&random, first, load_rows[i], csv);
		loads[i] = g_string_free(csv, FALSE);
	}
	for (size_t i = 0; i < QUERY_COUNT; i++) {
		GString *sql = g_string_new("");

		sampler_clauses(&random, sql);
		clauses[i] = g_string_free(sql, FALSE);
	}
	return run_cases(layout_cases, the_answers_are_right) +
	       run_cases(old_cases, a_database_of_format_1_is_pruned_by_its_bounds);
}
