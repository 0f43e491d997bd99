/* Compares Weir with PostgreSQL on generated queries: all of them embedded, and every tenth on a
 * cluster too. Usage: sql_random_test [COUNT [FIRST_SEED]] */
#include <stdlib.h>

#include "tests/e2e/sql/generator.h"
#include "tests/e2e/sql/subject.h"
#include "weir/storage/base/random.h"

#define DIFFERENCES_MAX 10
#define WORD_PATTERN "('[^']*'|\\w+|[-+*<>=]+)"

static uint64_t query_count = 600;
static uint64_t first_seed;
static struct subject *postgres, *embedded, *cluster;

static bool agrees(struct subject *weir, const char *sql, const struct answer *theirs)
{
	struct answer ours = subject_ask(weir, sql);
	bool agreed = answers_agree(sql, &ours, theirs);

	answer_free(&ours);
	return agreed;
}

static void random_queries_match_postgres(void **state)
{
	uint64_t compared = 0, with_rows = 0, failed = 0, differences = 0;

	(void)state;
	if (!postgres)
		skip();
	for (uint64_t seed = first_seed; compared < query_count && differences < DIFFERENCES_MAX;
	     seed++) {
		g_autofree char *sql = generate_query(seed);
		struct answer theirs = subject_ask(postgres, sql);

		/* PostgreSQL cannot run every FULL JOIN. */
		if (!answer_is_refusal(&theirs)) {
			compared++;
			with_rows += theirs.rows->len > 0;
			failed += !!*theirs.error.sqlstate;
			if (!agrees(embedded, sql, &theirs) ||
			    (seed % 10 == 0 && !agrees(cluster, sql, &theirs))) {
				print_error("\tseed %" PRIu64 "\n", seed);
				differences++;
			}
		}
		answer_free(&theirs);
	}
	print_message("%" PRIu64 " queries: %" PRIu64 " give rows, %" PRIu64 " errors; %" PRIu64
		      " differ\n",
		      compared, with_rows, failed, differences);
	assert_int_equal(differences, 0);
	assert_true(2 * with_rows >= compared);
}

/* Changes one or two words of a written query, for words of others. For g_free(). */
static char *mutate(char **corpus, uint64_t seed)
{
	size_t count = g_strv_length(corpus);
	g_auto(GStrv) words =
		g_regex_split_simple(WORD_PATTERN, corpus[random_below(&seed, count)], 0, 0);
	g_auto(GStrv) others =
		g_regex_split_simple(WORD_PATTERN, corpus[random_below(&seed, count)], 0, 0);

	/* Words are at the odd places, and the first stays. */
	for (size_t changes = 1 + random_below(&seed, 2); changes > 0; changes--) {
		char **word = &words[3 + 2 * random_below(&seed, g_strv_length(words) / 2 - 1)];

		g_free(*word);
		*word = g_strdup(others[1 + 2 * random_below(&seed, g_strv_length(others) / 2)]);
	}
	return g_strjoinv("", words);
}

/* The written SELECTs, without those that could come to join two large tables, to write, or to
 * show a type that is text in Weir. */
static char **read_corpus(void)
{
	static const char *const paths[] = {"tests/e2e/sql/queries.sql", "tests/e2e/sql/errors.sql",
					    "tests/e2e/sql/refused.sql"};
	g_autoptr(GStrvBuilder) corpus = g_strv_builder_new();

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		g_autofree char *script = read_or_skip(paths[i]);
		g_auto(GStrv) statements = script_statements(script);

		for (char **sql = statements; *sql; sql++)
			if (g_regex_match_simple(
				    "^(SELECT|WITH) (?!.*(many|INTO|DELETE|current_|pg_))", *sql, 0,
				    0))
				g_strv_builder_add(corpus, *sql);
	}
	return g_strv_builder_end(corpus);
}

/* Such a query is mostly wrong, and may have several right answers or several faults. */
static void damaged_queries_get_an_answer_or_a_proper_error(void **state)
{
	uint64_t answered = 0, faults = 0;

	(void)state;
	if (!postgres)
		skip();
	g_auto(GStrv) corpus = read_corpus();

	for (uint64_t seed = first_seed; seed < first_seed + query_count; seed++) {
		g_autofree char *sql = mutate(corpus, seed);
		struct answer ours = subject_ask(embedded, sql),
			      theirs = subject_ask(postgres, sql);
		bool both_answer = !*ours.error.sqlstate && !*theirs.error.sqlstate;

		answered += both_answer;
		if (g_str_has_prefix(ours.error.sqlstate, "XX") ||
		    (both_answer && (!g_string_equal(ours.header, theirs.header) ||
				     ours.rows->len != theirs.rows->len)))
			faults += !answers_agree(sql, &ours, &theirs);
		answer_free(&ours);
		answer_free(&theirs);
	}
	assert_int_equal(faults, 0);
	assert_true(answered > 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_queries_match_postgres),
		cmocka_unit_test(damaged_queries_get_an_answer_or_a_proper_error)};

	if (argc > 1)
		query_count = strtoull(argv[1], NULL, 10);
	if (argc > 2)
		first_seed = strtoull(argv[2], NULL, 10);
	postgres = subjects_open(&embedded, &cluster);
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	subject_close(cluster);
	subject_close(embedded);
	subject_close(postgres);
	return failures != 0;
}
