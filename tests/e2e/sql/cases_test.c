/* The statements of the .sql files here, each compared with PostgreSQL, embedded and on a cluster.
 */
#include "tests/e2e/sql/subject.h"

enum expectation {
	SAME_ROWS,
	SAME_ERROR, /* and in the same place */
	SAME_SQLSTATE,
	REFUSAL, /* of what PostgreSQL runs */
};

static const struct script {
	const char *name;
	const char *path;
	enum expectation expectation;
} scripts[] = {
	{"queries give PostgreSQL's names, types and rows", "tests/e2e/sql/queries.sql", SAME_ROWS},
	{"tables are made and filled as in PostgreSQL", "tests/e2e/sql/writes.sql", SAME_ROWS},
	{"errors have PostgreSQL's SQLSTATE and position", "tests/e2e/sql/errors.sql", SAME_ERROR},
	{"other errors have its SQLSTATE", "tests/e2e/sql/failures.sql", SAME_SQLSTATE},
	{"what Weir lacks is refused", "tests/e2e/sql/refused.sql", REFUSAL},
};

static struct subject *postgres, *weirs[2];

static bool meets(const char *sql, enum expectation expectation, const struct answer *ours,
		  const struct answer *theirs)
{
	bool must_fail = expectation == SAME_ERROR || expectation == SAME_SQLSTATE;

	if (must_fail != !!*theirs->error.sqlstate) {
		print_error("%s\n\tis in the wrong file: %s\n", sql, theirs->error.message);
		return false;
	}
	if (expectation == REFUSAL) {
		if (!answer_is_refusal(ours))
			print_error("%s\n\tis not refused: %s\n", sql, ours->error.message);
		return answer_is_refusal(ours);
	}
	if (expectation == SAME_ERROR && ours->error.position != theirs->error.position) {
		print_error("%s\n\tfails at %d, not %d\n", sql, ours->error.position,
			    theirs->error.position);
		return false;
	}
	return answers_agree(sql, ours, theirs);
}

static void check_script(const char *text, enum expectation expectation)
{
	g_auto(GStrv) statements = script_statements(text);
	size_t failures = 0;

	assert_non_null(statements[0]);
	for (char **sql = statements; *sql; sql++) {
		subject_run(postgres, expectation == REFUSAL ? "BEGIN" : "");
		struct answer theirs = subject_ask(postgres, *sql);
		bool met = true;

		subject_run(postgres, expectation == REFUSAL ? "ROLLBACK" : "");
		for (size_t i = 0; i < COUNT_OF(weirs); i++) {
			struct answer ours = subject_ask(weirs[i], *sql);

			met = met && meets(*sql, expectation, &ours, &theirs);
			answer_free(&ours);
		}
		failures += !met;
		answer_free(&theirs);
	}
	assert_int_equal(failures, 0);
}

static void script_meets_its_expectation(void **state)
{
	const struct script *script = *state;
	g_autofree char *text = NULL;

	if (!postgres)
		skip();
	assert_true(g_file_get_contents(script->path, &text, NULL, NULL));
	check_script(text, script->expectation);
}

/* The statement is the opening, then the items for 1 to `count`, then the closing. */
static const struct long_case {
	const char *name;
	const char *opening;
	const char *item; /* # is its number */
	unsigned count;
	const char *closing;
} long_cases[] = {
	{"an IN list of 10,000 numbers", "SELECT count(*) FROM many WHERE i * 997 IN (0", ", #",
	 10000, ")"},
	{"a NOT IN list of 10,000 addresses",
	 "SELECT count(*) FROM many WHERE a NOT IN ('10.0.0.1'", ", '2001:db8::#'", 9999, ")"},
	{"an IN list of 10,000 strings", "SELECT count(*) FROM many WHERE 'number ' || i IN (''",
	 ", 'number #'", 10000, ")"},
	{"a chain of 3,000 ORs", "SELECT count(*) FROM flows WHERE false", " OR i = #", 3000, ""},
	{"a sum of 900 terms", "SELECT max(i", " + #", 900, ") FROM flows"},
	{"a CASE of 2,000 arms", "SELECT sum(CASE i", " WHEN # THEN # + j", 2000,
	 " END) FROM flows"},
	{"a union of 300 queries", "SELECT 0", " UNION SELECT i + # FROM few", 300, ""},
	{"VALUES of 10,000 rows", "SELECT sum(column1) FROM (VALUES (0)", ", (#)", 10000, ") v"},
	{"64 distinct counts", "SELECT j", ", count(DISTINCT i % #)", 64, " FROM flows GROUP BY j"},
};

static void long_statement_matches(void **state)
{
	const struct long_case *test = *state;

	if (!postgres)
		skip();
	g_autoptr(GString) sql = g_string_new(test->opening);

	for (unsigned number = 1; number <= test->count; number++)
		for (const char *at = test->item; *at; at++)
			g_string_append_printf(sql, *at == '#' ? "%u" : "%c",
					       *at == '#' ? number : (unsigned)*at);
	check_script(g_string_append(sql, test->closing)->str, SAME_ROWS);
}

int main(void)
{
	postgres = subjects_open(&weirs[0], &weirs[1]);
	int failures = run_cases(scripts, script_meets_its_expectation);

	failures += run_cases(long_cases, long_statement_matches);
	for (size_t i = 0; i < COUNT_OF(weirs); i++)
		subject_close(weirs[i]);
	subject_close(postgres);
	return failures != 0;
}
