/* Clusters whose segments are in a real S3 server, behind a proxy that watches and spoils requests.
 * The first tests share one cluster, and each leaves its tables' rows as they were. */
#include "tests/e2e/members.h"
#include "tests/support/s3_server.h"
#include "weir/storage/s3/s3.h"

#define ROWS 200000
#define STORE TEST_BUCKET_URL "/shared"
#define READING "Range:"
#define WRITING "^PUT [^ ]*\\.seg"
#define REMOVING "^DELETE"
/* Distinct counts alone would hide a row that is read twice. */
#define FIGURES(table)                                                                             \
	"SELECT dev_id, count(DISTINCT src_ip), count(DISTINCT dst_ip), count(*), sum(bytes) "     \
	"FROM " table " GROUP BY 1"
#define SORTED(table) FIGURES(table) " ORDER BY 1"
#define HOLDERS "SELECT count(*) FROM weir.placement WHERE row_count > 0"

static struct s3_server *server;
static struct target *shared;
static char *expected;

static struct target *open_cluster(unsigned nodes, const char *store)
{
	if (server)
		s3_proxy_reset(server->proxy);
	else
		skip();
	return target_open_cluster(
		nodes, ARGUMENTS("--store", store, "--link=udp", "--memory-limit=256M"));
}

static void run(const struct target *target, const char *sql)
{
	g_free(target_rows(target, sql));
}

static struct target *shared_cluster(void)
{
	if (!shared) {
		struct target *local = target_open_embedded();

		shared = open_cluster(2, STORE);
		load_events(local, ROWS);
		expected = target_rows(local, SORTED("event_base"));
		target_close(local);
		load_events(shared, ROWS);
		run(shared, "CREATE TABLE by_source WITH (distribute_by = 'src_ip') AS SELECT * "
			    "FROM event_base");
	}
	s3_proxy_reset(server->proxy);
	return shared;
}

static void assert_exact(const struct target *target)
{
	assert_rows(target, SORTED("event_base"), expected);
	assert_rows(target, SORTED("by_source"), expected);
}

static unsigned count_requests(const char *pattern)
{
	return s3_proxy_count(server->proxy, pattern);
}

static void add_fault(struct fault fault)
{
	s3_proxy_add_fault(server->proxy, fault);
}

static void wipe(const struct target *target, const char *name)
{
	member_signal(target, name, SIGKILL);
	test_remove_folder(cluster_path(target, name));
}

/* Empties the caches, and gives every member this timeout. */
static void restart(const struct target *target, const char *timeout)
{
	cluster_run(target, "down", NULL);
	for (const char *const *name = ARGUMENTS("appliance", "node1", "node2", "node3"); *name;
	     name++)
		member_configure(target, *name, "store", "timeout", timeout);
	member_configure(target, "appliance", "rebalance", "delay", "1");
	cluster_run(target, "up", NULL);
}

static void rows_move_by_the_catalog_alone(void **state)
{
	struct target *target = shared_cluster();
	int64_t bytes = target_number(target, "SELECT sum(bytes) FROM weir.tables");
	const char *both = "CALL rebalance('event_base'); CALL rebalance('by_source')";

	(void)state;
	cluster_run(target, "add-node", NULL);
	run(target, both);
	assert_rows(target, HOLDERS, "6\n");
	run(target, "CALL drain_node('node1')");
	assert_rows(target, HOLDERS, "4\n");
	run(target, "CALL resume_node('node1')");
	run(target, both);
	assert_rows(target,
		    "SELECT count(*) FROM weir.placement WHERE of_mean BETWEEN 0.97 AND 1.03",
		    "6\n");
	assert_rows(target, "SELECT sum(bytes_copied), sum(row_count) > 0 FROM weir.migrations",
		    "0,t\n");
	assert_int_equal(target_number(target, "SELECT sum(bytes) FROM weir.tables"), bytes);
	assert_int_equal(count_requests("\\.seg"), 0);
	assert_exact(target);
	assert_int_not_equal(count_requests(READING), 0);
	s3_proxy_reset(server->proxy);
	assert_exact(target);
	assert_int_equal(count_requests(READING), 0);
}

static char *sort_lines(char *text)
{
	struct outcome outcome = process_run(ARGUMENTS("sh", "-c", "tail -n +2 | sort -n"), text);
	char *sorted = g_strdup(outcome.output);

	outcome_free(&outcome);
	return sorted;
}

/* With their caches empty, all the nodes are held in mid-query at their first read. */
static void a_query_survives_a_node_and_its_disk(void **state)
{
	struct target *target = shared_cluster();

	(void)state;
	restart(target, "60");
	add_fault((struct fault){READING, FAULT_HOLD});

	struct process queries[] = {start_sql(target, FIGURES("event_base")),
				    start_sql(target, FIGURES("by_source"))};

	await_rows(target,
		   "SELECT count(*) FROM weir.queries WHERE state = 'running' AND query LIKE "
		   "'SELECT dev_id%'",
		   "2\n");
	await(count_requests(READING) >= 3);
	wipe(target, "node2");
	await_rows(target, "SELECT state FROM weir.nodes WHERE name = 'node2'", "down\n");
	s3_proxy_reset(server->proxy);
	for (size_t i = 0; i < COUNT_OF(queries); i++) {
		struct outcome outcome = process_wait(&queries[i]);

		assert_status(&outcome, 0);

		g_autofree char *rows = sort_lines(outcome.output);

		assert_string_equal(rows, expected);
		outcome_free(&outcome);
	}

	g_autofree char *path = cluster_path(target, "appliance.log");
	g_autofree char *log = file_text(path);

	assert_non_null(strstr(log, "runs again: node node2 went down"));
}

static void a_dead_nodes_rows_go_to_the_others_until_it_returns(void **state)
{
	struct target *target = shared_cluster();

	(void)state;
	await_rows(target, HOLDERS " AND node = 'node2'", "0\n");
	assert_exact(target);
	cluster_run(target, "up", NULL);
	run(target, "CALL rebalance('event_base'); CALL rebalance('by_source')");
	assert_rows(target, HOLDERS, "6\n");
	assert_exact(target);
}

/* The cache is the one open file in the node's folder that has no name. */
static void damage_cache(const struct target *target, const char *blocks)
{
	g_autofree char *files = g_strdup_printf("/proc/%d/fd", member_pid(target, "node1"));
	const char *script = "dd if=/dev/zero bs=64K count=\"$1\" conv=notrunc "
			     "of=\"$(find \"$0\" -lname '*/node1/#*')\"";

	assert_ends(process_run(ARGUMENTS("sh", "-c", script, files, blocks), NULL), 0, "");
}

static void a_cache_holds_the_columns_read_and_heals(void **state)
{
	struct target *target = open_cluster(1, TEST_BUCKET_URL "/wide");

	(void)state;
	load_events(target, ROWS);
	/* First some chunks, and then the index too. */
	for (const char *const *blocks = ARGUMENTS("10", "400"); *blocks; blocks++) {
		s3_proxy_reset(server->proxy);
		damage_cache(target, *blocks);
		assert_rows(target, SORTED("event_base"), expected);
		assert_int_not_equal(count_requests(READING), 0);
	}
	wipe(target, "node1");
	/* Under this memory limit, the usual size would take pages wider than a column. */
	member_configure(target, "node1", "store", "cache_size", "1G");
	cluster_run(target, "up", NULL);
	s3_proxy_reset(server->proxy);
	assert_rows(target, "SELECT count(DISTINCT dev_id) > 1 FROM event_base", "t\n");
	assert_in_range(s3_proxy_bytes(server->proxy), 1,
			target_number(target, "SELECT bytes FROM weir.tables") / 3);
	cluster_close(target);
}

static void an_outage_is_a_clear_error_and_loses_nothing(void **state)
{
	struct target *target = shared_cluster();
	const char *insert = "INSERT INTO event_base (dev_id) VALUES (1)";

	(void)state;
	restart(target, "3");
	add_fault((struct fault){"\\.seg", FAULT_ANSWER, 0, 503});
	assert_refused(target, SORTED("event_base"),
		       "the object store is unavailable: cannot read");
	/* The store takes this one, and cannot say so. */
	s3_proxy_reset(server->proxy);
	add_fault((struct fault){WRITING, FAULT_DROP});
	assert_refused(target, insert, "the object store is unavailable: cannot write");
	await(count_requests(REMOVING) > 0);
	restart(target, "60");
	s3_proxy_reset(server->proxy);
	add_fault((struct fault){READING, FAULT_CUT, 3});
	add_fault((struct fault){READING, FAULT_ANSWER, 3, 500});
	assert_exact(target);
}

/* The tables' files are shared between nodes by now, and one node is down for some of this. */
static void maintenance_and_views_work_on_shared_files(void **state)
{
	struct target *target = shared_cluster();
	struct target *restored = target_open_embedded();
	g_autofree char *backup = g_build_filename(restored->folder, "backup", NULL);
	g_autofree char *kept =
		target_rows(target, "SELECT count(*), sum(bytes) FROM event_base WHERE proto <> 6");

	(void)state;
	run(target, "CALL clone_table('event_base', 'a'); CALL clone_table('by_source', 'b');"
		    "CREATE MATERIALIZED VIEW v WITH (lateness = '30 days') AS"
		    " SELECT tumble(ts, interval '1 hour') AS w,"
		    " count(*) AS n, count(DISTINCT src_ip) AS sources FROM a GROUP BY 1");
	wipe(target, "node3");
	await_rows(target, "SELECT state FROM weir.nodes WHERE name = 'node3'", "down\n");
	run(target, "DELETE FROM b WHERE proto = 6; CALL optimize('a'); CALL optimize('b')");
	cluster_run(target, "up", NULL);
	run(target, "INSERT INTO a SELECT * FROM by_source; CALL check_table()");
	assert_rows(target, "SELECT count(*), sum(bytes) FROM b", kept);
	assert_int_equal(target_number(target, "SELECT sum(n) FROM v"), 2 * ROWS);
	run(target, "DROP TABLE a, b CASCADE");
	assert_ends(weir_run(NULL, "backup", target->argument, backup), 0, "");
	assert_ends(weir_run(NULL, "restore", restored->argument, backup), 0, "");
	assert_exact(restored);
	target_close(restored);

	/* A check asks the store, whatever the caches have. */
	assert_exact(target);
	add_fault((struct fault){READING, FAULT_ANSWER, 0, 404,
				 "<Error><Code>NoSuchKey</Code></Error>"});
	assert_refused(target, "CALL check_table('event_base')", "NoSuchKey");
}

/* The objects of a folder, through a client of the test's own. */
struct folder {
	struct arena arena;
	struct s3_settings settings;
	struct s3 *s3;
	struct store *store;
};

static void folder_open(struct folder *folder, const struct target *target, const char *url)
{
	g_autofree char *path = cluster_path(target, "node1/identity");
	g_autoptr(GKeyFile) file = g_key_file_new();
	struct error err;

	assert_true(g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL));

	g_autofree char *name = g_key_file_get_string(file, "identity", "database", NULL);

	*folder = (struct folder){.settings.url = url};
	assert_ok(s3_settings_complete(&folder->settings, &folder->arena, &err), &err);
	assert_ok(s3_open(&folder->settings, name, &folder->s3, &err), &err);
	assert_ok(s3_store_open(folder->s3, NULL, &folder->store, &err), &err);
}

static void folder_close(struct folder *folder)
{
	store_close(folder->store);
	s3_close(folder->s3);
	arena_free(&folder->arena);
}

static void count_file(void *count, const char *name, bool is_readable)
{
	(void)name, (void)is_readable;
	++*(unsigned *)count;
}

/* Objects and open uploads, the seal among them. */
static unsigned folder_count(const struct folder *folder)
{
	unsigned count = 0;
	struct error err;

	assert_ok(store_list(folder->store, count_file, &count, &err), &err);
	return count;
}

static void folder_put(const struct folder *folder, const char *name)
{
	struct error err;

	assert_ok(s3_put(folder->s3, NULL, name, (struct span){0}, &err), &err);
}

/* It shares the other cluster's prefix. That one is stopped, here and from now on, so that the
 * requests of its upkeep are neither counted nor held. */
static void collection_takes_only_its_own_garbage(void **state)
{
	struct target *neighbour = shared_cluster();
	struct target *target = open_cluster(2, STORE);
	struct folder folder;

	(void)state;
	cluster_run(neighbour, "down", NULL);
	folder_open(&folder, target, STORE);
	folder_put(&folder, "notes.txt");
	folder_put(&folder, "0000000000000001-0000000000000001.seg");
	run(target, "CREATE TABLE doomed AS SELECT 1 AS n");

	/* One node's object waits for the commit, while the other's is held back. */
	s3_proxy_reset(server->proxy);
	add_fault((struct fault){WRITING, FAULT_HOLD, .spared = 1});

	const char *script = "\"$0\" gen --rows \"$2\" | \"$0\" load \"$1\" \"$3\" -";
	struct process load = process_start(ARGUMENTS("sh", "-c", script, weir_program(),
						      target->argument, "200000", "event_base"),
					    "");

	await(count_requests(WRITING) >= 2 && folder_count(&folder) == 5);
	run(target, "DROP TABLE doomed");
	await(folder_count(&folder) == 4);
	assert_int_equal(count_requests(REMOVING), 1);
	s3_proxy_reset(server->proxy);
	assert_ends(process_wait(&load), 0, "");

	/* A multipart upload is left open by a load that is killed. */
	add_fault((struct fault){"partNumber", FAULT_HOLD});
	load = process_start(
		ARGUMENTS("sh", "-c", script, weir_program(), target->argument, "1300000", "large"),
		"");
	await(count_requests("partNumber=1") >= 2 && folder_count(&folder) == 7);
	wipe(target, "node2");
	assert_ends(process_wait(&load), 1, "node2");
	await(folder_count(&folder) == 5);
	s3_proxy_reset(server->proxy);
	cluster_run(target, "up", NULL);
	run(target, "CALL check_table('event_base')");
	assert_rows(target, SORTED("event_base"), expected);
	cluster_run(neighbour, "up", NULL);
	run(neighbour, "CALL check_table('event_base')");
	g_clear_pointer(&shared, cluster_close);
	folder_close(&folder);
	cluster_close(target);
}

static void up_with_store(const struct target *target, const char *store, const char *refusal)
{
	cluster_run(target, "down", NULL);
	assert_ends(weir_run(NULL, "cluster", "up", "--dir", target->data, "--store", store),
		    refusal != NULL, refusal ?: "");
}

static void a_cluster_with_rows_keeps_to_where_they_are(void **state)
{
	struct target *target = open_cluster(1, "none");

	(void)state;
	run(target, "CREATE TABLE t AS SELECT 1 AS n");
	up_with_store(target, TEST_BUCKET_URL "/one", "on the nodes' disks");
	up_with_store(target, "none", NULL);
	run(target, "DROP TABLE t");
	up_with_store(target, TEST_BUCKET_URL "/one", NULL);
	run(target, "CREATE TABLE t AS SELECT 2 AS n");
	up_with_store(target, TEST_BUCKET_URL "/two", "lacks 1 of this cluster's 1 segments");
	up_with_store(target, "none", "this cluster's rows are in " TEST_BUCKET_URL "/one");
	up_with_store(target, "s3://no-such-bucket", "NoSuchBucket");
	up_with_store(target, TEST_BUCKET_URL "/one", NULL);
	cluster_run(target, "down", NULL);
	member_configure(target, "node1", "store", "url", TEST_BUCKET_URL "/two");
	cluster_run(target, "up", "give them the same [store]");
	member_configure(target, "node1", "store", "url", TEST_BUCKET_URL "/one");
	cluster_run(target, "up", NULL);
	assert_rows(target, "SELECT n FROM t", "2\n");
	cluster_close(target);
}

/* With its nodes' folders gone too, only the store can tell that the catalog is old. */
static void an_old_copy_of_the_catalog_changes_nothing_unless_told_to(void **state)
{
	if (g_getenv("WEIR_TEST_CATALOG"))
		skip(); /* a copy of the folder would not be one of the catalog */

	struct target *target = open_cluster(1, TEST_BUCKET_URL "/copied");
	g_autofree char *copy = g_build_filename(target->folder, "copy", NULL);
	const char *script = "rm -r \"$0\" && mv \"$1\" \"$0\" && rm -r \"$0/node1\"";
	struct folder folder;

	(void)state;
	folder_open(&folder, target, TEST_BUCKET_URL "/copied");
	run(target, "CREATE TABLE t AS SELECT 1 AS n");
	cluster_run(target, "down", NULL);
	assert_ends(process_run(ARGUMENTS("cp", "-a", target->data, copy), NULL), 0, "");
	cluster_run(target, "up", NULL);
	run(target, "INSERT INTO t VALUES (2)");
	cluster_run(target, "down", NULL);
	assert_ends(process_run(ARGUMENTS("sh", "-c", script, target->data, copy), NULL), 0, "");
	s3_proxy_reset(server->proxy);
	cluster_run(target, "up", NULL);
	await(count_requests("^GET [^ ]*/seal") > 0); /* a collection has found garbage */
	assert_rows(target, "SELECT n FROM t", "1\n");
	assert_refused(target, "INSERT INTO t VALUES (3)", "another copy of this catalog");
	assert_int_equal(count_requests("^(PUT|DELETE)"), 0);
	folder_put(&folder, "seal");
	run(target, "INSERT INTO t VALUES (4)");
	await(count_requests(REMOVING) == 1);
	assert_rows(target, "SELECT n FROM t ORDER BY n", "1\n4\n");
	folder_close(&folder);
	cluster_close(target);
}

/* The other copy would have taken the new objects for garbage. */
static void a_write_fails_if_another_copy_takes_the_folder_meanwhile(void **state)
{
	static const char seal[] = "weir seal 1 00000000-0000-4000-8000-000000000000\n";
	struct target *target = open_cluster(1, TEST_BUCKET_URL "/taken");
	struct folder folder;
	struct error err;

	(void)state;
	folder_open(&folder, target, TEST_BUCKET_URL "/taken");
	run(target, "CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2)");
	for (const char *const *sql =
		     ARGUMENTS("INSERT INTO t VALUES (3)", "DELETE FROM t WHERE n = 1");
	     *sql; sql++) {
		s3_proxy_reset(server->proxy);
		add_fault((struct fault){WRITING, FAULT_HOLD});

		struct process change = start_sql(target, *sql);

		await(count_requests(WRITING) > 0);
		assert_ok(s3_put(folder.s3, NULL, "seal", (struct span){seal, strlen(seal)}, &err),
			  &err);
		s3_proxy_reset(server->proxy);
		assert_ends(process_wait(&change), 1, "another copy of this catalog");
		assert_rows(target, "SELECT n FROM t ORDER BY n", "1\n2\n");
		folder_put(&folder, "seal");
		await(count_requests(REMOVING) > 0); /* so no renewal is under way */
	}
	folder_close(&folder);
	cluster_close(target);
}

/* The shared cluster's logs have had their share of errors by now. */
static void keys_are_in_no_file_or_argument(void **state)
{
	struct target *target = shared_cluster();
	g_autofree char *arguments =
		g_strdup_printf("/proc/%d/cmdline", member_pid(target, "node1"));

	(void)state;
	assert_ends(process_run(ARGUMENTS("grep", "-rqF", "-Dskip", "-e", TEST_KEY_ID, "-e",
					  TEST_SECRET, target->data, arguments),
				NULL),
		    1, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_move_by_the_catalog_alone),
		cmocka_unit_test(a_query_survives_a_node_and_its_disk),
		cmocka_unit_test(a_dead_nodes_rows_go_to_the_others_until_it_returns),
		cmocka_unit_test(an_outage_is_a_clear_error_and_loses_nothing),
		cmocka_unit_test(maintenance_and_views_work_on_shared_files),
		cmocka_unit_test(keys_are_in_no_file_or_argument),
		cmocka_unit_test(collection_takes_only_its_own_garbage),
		cmocka_unit_test(a_cache_holds_the_columns_read_and_heals),
		cmocka_unit_test(a_cluster_with_rows_keeps_to_where_they_are),
		cmocka_unit_test(an_old_copy_of_the_catalog_changes_nothing_unless_told_to),
		cmocka_unit_test(a_write_fails_if_another_copy_takes_the_folder_meanwhile),
	};

	server = s3_server_start();

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	g_clear_pointer(&shared, cluster_close);
	g_clear_pointer(&server, s3_server_stop);
	g_free(expected);
	return failures;
}
