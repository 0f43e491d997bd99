/* The analysts' questions and the public SQL suites, which lie beside the project in ../shared.
 * Usage: sql_shared_test [ROWS], for the number of flows that the questions are asked of. */
#include "tests/e2e/sql/subject.h"

#define SHARED "../shared/"
#define QUESTION_COUNT 15

static struct subject *postgres;
static const char *flow_rows = "100000";

static char *replace(const char *text, const char *pattern, const char *replacement)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);

	return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
}

static void start_afresh(void)
{
	if (!postgres)
		skip();
	subject_run(postgres,
		    "DROP SCHEMA public CASCADE; CREATE SCHEMA public; RESET enable_seqscan");
}

static void questions_match_embedded_and_on_a_cluster(void **state)
{
	(void)state;
	start_afresh();
	g_autofree char *script = read_or_skip(SHARED "workload/questions.sql");
	g_autofree char *data = read_or_skip(SHARED "workload/questions-data.sql");
	g_autofree char *sized = replace(data, ":rows", flow_rows);
	g_autofree char *filling = replace(sized, ":ipv6", "0.1");
	g_auto(GStrv) statements = script_statements(script);
	struct subject *weirs[] = {subject_open_embedded(), subject_open_cluster(3)};
	g_autofree char *tables = g_strjoin(";", statements[0], statements[1], NULL);
	size_t matches = 0;

	subject_run(postgres, tables);
	subject_run(postgres, filling);
	subject_run(postgres, "ANALYZE; SET work_mem = '256MB'");
	for (size_t i = 0; i < COUNT_OF(weirs); i++) {
		subject_run(weirs[i], tables);
		subject_copy_table(postgres, weirs[i], "event_base");
		subject_copy_table(postgres, weirs[i], "watchlist");
	}
	for (char **sql = statements + 2; *sql; sql++) {
		struct answer theirs = subject_ask(postgres, *sql);

		if (!theirs.rows->len)
			fail_msg("no rows answer %s", *sql);
		for (size_t i = 0; i < COUNT_OF(weirs); i++) {
			struct answer ours = subject_ask(weirs[i], *sql);

			matches += answers_agree(*sql, &ours, &theirs);
			answer_free(&ours);
		}
		answer_free(&theirs);
	}
	for (size_t i = 0; i < COUNT_OF(weirs); i++)
		subject_close(weirs[i]);
	assert_int_equal(matches, COUNT_OF(weirs) * QUESTION_COUNT);
}

static const struct suite {
	const char *name;
	const char *path;
	unsigned matched_percent; /* at least */
	const char *pattern;	  /* if set, what is to be replaced in the file */
	const char *replacement;
} suites[] = {
	{"aggregates", "sqllogictest/aggregates-129.test", 99, "\r", ""},
	{"groupby", "sqllogictest/groupby-13.test", 99, "\r", ""},
	{"select1", "sqllogictest/select1.test", 50},
	/* SQL gives rows that tie no order, so the ties are broken. */
	{"inet", "postgres/inet.sql", 70, "ORDER BY i;", "ORDER BY i, c;"},
	/* Weir refuses these files' tables, which have character(n), so both then lack them. */
	{"select_having", "postgres/select_having.sql", 0},
	{"select_implicit", "postgres/select_implicit.sql", 0},
	{"select_having over varchar", "postgres/select_having.sql", 100, " char\\b", " varchar"},
	{"select_implicit over varchar", "postgres/select_implicit.sql", 100, " char\\b",
	 " varchar"},
};

/* The statements and queries of a sqllogictest file that are meant for PostgreSQL. */
static char **record_statements(const char *file)
{
	g_auto(GStrv) records = g_strsplit(file, "\n\n", -1);
	g_autoptr(GRegex) other = g_regex_new("^(skipif postgresql|onlyif (?!postgresql))",
					      G_REGEX_MULTILINE, 0, NULL);
	g_autoptr(GRegex) body = g_regex_new("^(?:query|statement) [^\n]*\n(.*?)(?:\n----|\\z)",
					     G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, NULL);
	g_autoptr(GStrvBuilder) statements = g_strv_builder_new();

	for (char **record = records; *record; record++) {
		g_autoptr(GMatchInfo) match = NULL;

		if (g_regex_match(other, *record, 0, NULL) ||
		    !g_regex_match(body, *record, 0, &match))
			continue;
		g_autofree char *sql = g_match_info_fetch(match, 1);

		g_strv_builder_add(statements, sql);
	}
	return g_strv_builder_end(statements);
}

/* PostgreSQL does not run what Weir refused, so that the two keep the same tables. */
static void suite_has_no_wrong_answer(void **state)
{
	const struct suite *suite = *state;

	start_afresh();
	g_autofree char *path = g_strconcat(SHARED "suites/", suite->path, NULL);
	g_autofree char *file = read_or_skip(path);
	g_autofree char *text =
		suite->pattern ? replace(file, suite->pattern, suite->replacement) : g_strdup(file);
	g_auto(GStrv) statements =
		g_str_has_suffix(path, ".test") ? record_statements(text) : script_statements(text);
	struct subject *weir = subject_open_embedded();
	unsigned count = g_strv_length(statements), matched = 0, refused = 0;

	for (char **sql = statements; *sql; sql++) {
		struct answer ours = subject_ask(weir, *sql);

		if (answer_is_refusal(&ours)) {
			refused++;
		} else {
			struct answer theirs = subject_ask(postgres, *sql);

			matched += answers_agree(*sql, &ours, &theirs);
			answer_free(&theirs);
		}
		answer_free(&ours);
	}
	subject_close(weir);
	print_message("%s: %u match, %u refused, %u wrong\n", suite->name, matched, refused,
		      count - matched - refused);
	assert_true(count > 0);
	assert_int_equal(matched + refused, count);
	assert_true(100 * matched >= suite->matched_percent * count);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(questions_match_embedded_and_on_a_cluster)};

	if (argc > 1)
		flow_rows = argv[1];
	postgres = subject_open_postgres();
	int failures = run_cases(suites, suite_has_no_wrong_answer);

	failures += cmocka_run_group_tests(tests, NULL, NULL);
	subject_close(postgres);
	return failures != 0;
}
