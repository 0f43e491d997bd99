/* Compares Weir with PostgreSQL on generated queries: all of them embedded, and every tenth on a
 * cluster too. Usage: sql_random_test [COUNT [FIRST_SEED]] */
#include <stdlib.h>

#include "tests/e2e/sql/generator.h"
#include "tests/e2e/sql/subject.h"

#define DIFFERENCES_MAX 10

static uint64_t query_count = 600;
static uint64_t first_seed;

static bool agrees(struct subject *weir, const char *sql, const struct answer *theirs)
{
	struct answer ours = subject_ask(weir, sql);
	bool agreed = answers_agree(sql, &ours, theirs);

	answer_free(&ours);
	return agreed;
}

static void random_queries_match_postgres(void **state)
{
	struct subject *postgres = subject_open_postgres();
	uint64_t compared = 0, with_rows = 0, failed = 0, differences = 0;

	(void)state;
	if (!postgres)
		skip();
	struct subject *embedded = subject_open_embedded(), *cluster = subject_open_cluster(2);

	subject_fill_tables(postgres);
	subject_copy_tables(postgres, embedded);
	subject_copy_tables(postgres, cluster);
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
	subject_close(cluster);
	subject_close(embedded);
	subject_close(postgres);
	print_message("%" PRIu64 " queries: %" PRIu64 " give rows, %" PRIu64 " errors; %" PRIu64
		      " differ\n",
		      compared, with_rows, failed, differences);
	assert_int_equal(differences, 0);
	assert_true(2 * with_rows >= compared);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(random_queries_match_postgres)};

	if (argc > 1)
		query_count = strtoull(argv[1], NULL, 10);
	if (argc > 2)
		first_seed = strtoull(argv[2], NULL, 10);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
