#include "tests/e2e/harness.h"

#include <glib.h>
#include <stdlib.h>

#include "tests/support/postgres.h"
#include "tests/support/s3_server.h"

static GSList *open_targets;
/* These two are there if the environment asks for them. */
static struct postgres *catalogs;
static struct s3_server *stores;

const char *weir_program(void)
{
	return WEIR_PROGRAM;
}

static void close_open_targets(void)
{
	while (open_targets)
		target_close(open_targets->data);
	g_clear_pointer(&catalogs, postgres_stop);
	g_clear_pointer(&stores, s3_server_stop);
}

static struct target *target_new(void)
{
	struct target *target = g_new0(struct target, 1);

	if (!open_targets)
		atexit(close_open_targets);
	open_targets = g_slist_prepend(open_targets, target);
	target->folder = test_make_folder();
	target->data = g_build_filename(target->folder, "data", NULL);
	return target;
}

struct target *target_open_embedded(void)
{
	struct target *target = target_new();

	target->argument = g_strconcat("--db=", target->data, NULL);
	return target;
}

static void choose_catalog(GStrvBuilder *command)
{
	static unsigned count;

	if (g_strcmp0(getenv("WEIR_TEST_CATALOG"), "postgresql") != 0)
		return;
	catalogs = catalogs ?: postgres_start_on_loopback();
	assert_non_null(catalogs);

	g_autofree char *name = g_strdup_printf("catalog%u", ++count);
	g_autofree char *url = postgres_make_database(catalogs, name);

	g_strv_builder_add_many(command, "--catalog", url, NULL);
}

static void choose_store(GStrvBuilder *command)
{
	if (g_strcmp0(getenv("WEIR_TEST_STORE"), "s3") != 0)
		return;
	stores = stores ?: s3_server_start();
	assert_non_null(stores);
	g_strv_builder_add_many(command, "--store", TEST_BUCKET_URL, NULL);
}

struct target *target_open_cluster(unsigned nodes, const char *const *options)
{
	struct target *target = target_new();
	g_autofree char *count = g_strdup_printf("--nodes=%u", nodes);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_add_many(builder, weir_program(), "cluster", "up", "--dir", target->data,
				count, NULL);
	choose_catalog(builder);
	choose_store(builder);
	if (options)
		g_strv_builder_addv(builder, (const char **)options);

	g_auto(GStrv) command = g_strv_builder_end(builder);
	struct outcome outcome = process_run((const char *const *)command, NULL);

	assert_status(&outcome, 0);

	const char *last_break = strrchr(g_strchomp(outcome.output), '\n');

	target->url = g_strdup(last_break ? last_break + 1 : outcome.output);
	target->argument = g_strconcat("--connect=", target->url, NULL);
	outcome_free(&outcome);
	return target;
}

void target_close(struct target *target)
{
	open_targets = g_slist_remove(open_targets, target);
	if (target->url) {
		struct outcome outcome = weir_run(NULL, "cluster", "down", "--dir", target->data);

		assert_status(&outcome, 0);
		outcome_free(&outcome);
	}
	test_remove_folder(target->folder);
	g_free(target->data);
	g_free(target->url);
	g_free(target->argument);
	g_free(target);
}

/* On standard input, since an argument holds only 128 KiB. */
struct outcome target_sql(const struct target *target, const char *sql)
{
	return weir_run(sql, "sql", target->argument, "--format=csv", "-f", "-");
}

char *target_rows(const struct target *target, const char *sql)
{
	struct outcome outcome = target_sql(target, sql);

	if (outcome.status != 0)
		print_error("%.500s\n", sql);
	assert_status(&outcome, 0);

	const char *header_end = strchr(outcome.output, '\n');
	char *rows = g_strdup(header_end ? header_end + 1 : "");

	outcome_free(&outcome);
	return rows;
}

int64_t target_number(const struct target *target, const char *sql)
{
	g_autofree char *rows = target_rows(target, sql);
	char *end;
	int64_t number = strtoll(rows, &end, 10);

	if (end == rows || strcmp(end, "\n") != 0)
		fail_msg("%s gave \"%s\", not one number", sql, rows);
	return number;
}

void assert_rows(const struct target *target, const char *sql, const char *expected)
{
	g_autofree char *rows = target_rows(target, sql);
	size_t line = 0;

	for (size_t at = 0; rows[at] == expected[at]; at++) {
		if (!rows[at])
			return;
		if (rows[at] == '\n')
			line = at + 1;
	}
	fail_msg("%.300s\nfrom byte %zu on, gave\n%.300s\nand not\n%.300s", sql, line, rows + line,
		 expected + line);
}

void assert_refused(const struct target *target, const char *sql, const char *fragment)
{
	struct outcome outcome = target_sql(target, sql);

	if (outcome.status != 1 || !strstr(outcome.errors, fragment))
		fail_msg("%.300s\nended with %d and did not say \"%s\":\n%s", sql, outcome.status,
			 fragment, outcome.errors);
	outcome_free(&outcome);
}
