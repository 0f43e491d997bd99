/* The README and each page of the manual: its examples work, and what it names exists. */
#include <glob.h>

#include "tests/e2e/manual/example.h"
#include "tests/e2e/manual/references.h"
#include "tests/support/postgres.h"
#include "tests/support/s3_server.h"

#define INDEX "README.md"
#define FIRST_PAGE "docs/getting-started.md"

static struct reader reader;
static struct postgres *postgres;
static struct s3_server *store;

static bool start_postgres(void)
{
	postgres = postgres ?: postgres_start_on_loopback();
	return postgres != NULL;
}

static bool provide_postgres(void)
{
	if (!start_postgres())
		return false;
	reader_prepare(&reader, "PGHOST='%s' PGPORT=%u PGUSER=postgres", postgres->folder,
		       postgres->port);
	return true;
}

static bool provide_shards(void)
{
	static const char *const shards[][2] = {
		{"db1", "(1, '10.0.0.1', 500), (1, '10.0.0.2', 900), (1, '10.0.0.3', 60)"},
		{"db2", "(9, '10.0.0.1', 700)"},
	};

	if (!start_postgres())
		return false;
	postgres_run(postgres, "postgres",
		     "CREATE USER reader PASSWORD 'secret' IN ROLE pg_read_all_data");
	for (size_t i = 0; i < COUNT_OF(shards); i++) {
		const char *name = shards[i][0];
		g_autofree char *written = g_strdup_printf("host '%s', dbname 'flows'", name);
		g_autofree char *actual = g_strdup_printf(
			"host '127.0.0.1', port '%u', dbname '%s'", postgres->port, name);
		g_autofree char *table = g_strconcat(
			"CREATE TABLE events (dev_id smallint, src_ip inet, bytes bigint);"
			"INSERT INTO events VALUES ",
			shards[i][1], NULL);

		g_free(postgres_make_database(postgres, name));
		postgres_run(postgres, name, table);
		reader_replace(&reader, written, actual);
	}
	return true;
}

static bool provide_store(void)
{
	store = s3_server_start();
	reader_replace(&reader, "s3://BUCKET", TEST_BUCKET_URL);
	return store != NULL;
}

static bool listen_on_loopback(void)
{
	g_autofree char *address = g_strdup_printf("127.0.0.1:%u", test_free_port());

	reader_replace(&reader, "0.0.0.0:2055", address);
	return true;
}

static bool expand_grafana_macros(void)
{
	reader_replace(&reader, "$__timeGroupAlias(ts, '5m')",
		       "floor(extract(epoch from ts)/300)*300 AS \"time\"");
	reader_replace(&reader, "$__timeFilter(ts)",
		       "ts BETWEEN '2026-01-01T00:00:00Z' AND '2026-01-01T00:30:00Z'");
	return true;
}

/* What a page expects its reader to have. */
static const struct need {
	const char *path;
	const char *program;
	bool (*provide)(void); /* false if it is not installed */
} needs[] = {
	{"docs/clients.md", "psql", expand_grafana_macros},
	{"docs/failover.md", "createdb", provide_postgres},
	{"docs/flows.md", NULL, listen_on_loopback},
	{"docs/object-store.md", NULL, provide_store},
	{"docs/operations.md", "curl"},
	{"docs/shards.md", NULL, provide_shards},
};

static struct need need_of(const char *path)
{
	for (size_t i = 0; i < COUNT_OF(needs); i++)
		if (g_str_equal(needs[i].path, path))
			return needs[i];
	return (struct need){0};
}

static void assert_none(GString *faults)
{
	size_t size = faults->len;

	/* cmocka would cut a long message. */
	g_printerr("%s", faults->str);
	g_string_free(faults, TRUE);
	assert_int_equal(size, 0);
}

static void the_examples_work(void **state)
{
	const char *path = *(char **)*state;
	struct need need = need_of(path);

	if (need.program)
		need_program(need.program);
	if (need.provide && !need.provide())
		skip();

	struct page *page = page_read(path);
	GString *faults = g_string_new("");

	for (unsigned i = 0; i < page->blocks->len; i++)
		if (!example_try(&reader, page->blocks->pdata[i], faults))
			break;
	page_free(page);
	assert_none(faults);
}

static void what_the_pages_name_exists(void **state)
{
	char **paths = *state;
	struct page *index = page_read(INDEX);
	GString *faults = g_string_new("");

	for (char **path = paths; *path; path++) {
		struct page *page = page_read(*path);
		size_t before = faults->len;

		references_check(page, faults);
		if (g_str_has_prefix(*path, "docs/") && !strstr(index->prose, *path))
			g_string_append(faults, "the README does not list this page\n");
		if (faults->len > before)
			g_string_append_printf(faults, "in %s\n", *path);
		page_free(page);
	}
	page_free(index);
	assert_none(faults);
}

/* In the order of reading: the others go on from these two. */
static GPtrArray *pages_with_blocks(char **paths)
{
	GPtrArray *pages = g_ptr_array_new();

	g_ptr_array_add(pages, INDEX);
	g_ptr_array_add(pages, FIRST_PAGE);
	for (char **path = paths; *path; path++) {
		struct page *page = page_read(*path);

		if (page->blocks->len &&
		    !g_ptr_array_find_with_equal_func(pages, *path, g_str_equal, NULL))
			g_ptr_array_add(pages, *path);
		page_free(page);
	}
	return pages;
}

int main(void)
{
	glob_t found;

	assert_int_equal(glob("{,docs/}*.md", GLOB_BRACE, NULL, &found), 0);

	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(what_the_pages_name_exists, found.gl_pathv),
	};
	g_autoptr(GPtrArray) pages = pages_with_blocks(found.gl_pathv);
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	reader_open(&reader);
	failures += test_run_cases("pages", pages->pdata, pages->len, sizeof(char *),
				   the_examples_work);
	reader_close(&reader);
	g_clear_pointer(&store, s3_server_stop);
	postgres_stop(postgres);
	globfree(&found);
	return failures;
}
