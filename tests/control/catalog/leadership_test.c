/* The catalog in PostgreSQL when leaders change and connections break. */
#include "weir/control/catalog/leadership.h"

#include <glib.h>
#include <poll.h>

#include "tests/support/postgres.h"

#define DATABASE "catalog"
#define TERMINATE "SELECT pg_terminate_backend(pid, 20000) FROM pg_stat_activity WHERE "
/* Runs PL/pgSQL as the first step of each commit that has made a table. */
#define AT_COMMIT(body)                                                                            \
	"CREATE FUNCTION weir.hook() RETURNS trigger LANGUAGE plpgsql AS"                          \
	" $$BEGIN " body "; RETURN NULL; END$$;"                                                   \
	" CREATE CONSTRAINT TRIGGER hook AFTER INSERT ON weir.tables INITIALLY DEFERRED"           \
	" FOR EACH ROW EXECUTE FUNCTION weir.hook()"
/* The commit is then made, but its answer waits for a replica that does not exist. */
#define WITHHOLD_ANSWER AT_COMMIT("SET LOCAL synchronous_commit = on")
#define AWAIT_WITHHELD_ANSWER                                                                      \
	"DO $$BEGIN WHILE NOT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep')"  \
	" LOOP PERFORM pg_sleep(0.005), pg_stat_clear_snapshot(); END LOOP; END$$"

struct appliance {
	char *folder;
	struct leadership *leadership;
	struct catalog *catalog;
};

static struct postgres *postgres;
static char *url;
static struct appliance first, second;
static struct error err;

static void run(const char *sql)
{
	postgres_run(postgres, DATABASE, sql);
}

static void appliance_open(struct appliance *appliance, const char *address)
{
	appliance->folder = appliance->folder ?: test_make_folder();
	assert_ok(leadership_open(url, appliance->folder, address, &appliance->leadership, &err),
		  &err);
}

static void appliance_lead(struct appliance *appliance)
{
	int leads;

	for (int tries = 0; !(leads = leadership_try(appliance->leadership, &err)); tries++) {
		assert_true(tries < 2000);
		g_usleep(10000);
	}
	assert_ok(leads, &err);
	appliance->catalog = leadership_catalog(appliance->leadership);
}

static void appliance_close(struct appliance *appliance)
{
	g_clear_pointer(&appliance->catalog, catalog_close);
	g_clear_pointer(&appliance->leadership, leadership_close);
}

static int set_up(void **state)
{
	(void)state;
	if (!postgres)
		return 0;
	appliance_open(&first, "one");
	appliance_open(&second, "two");
	appliance_lead(&first);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	if (!postgres)
		return 0;
	appliance_close(&first);
	appliance_close(&second);
	g_clear_pointer(&first.folder, test_remove_folder);
	g_clear_pointer(&second.folder, test_remove_folder);
	run("DROP SCHEMA IF EXISTS weir CASCADE");
	return 0;
}

static void need_postgres(void **state)
{
	(void)state;
	if (!postgres)
		skip();
}

static int create(struct catalog *catalog, const char *name)
{
	static const struct table_column column = {"a", TYPE_INT4, -1, false, 1};

	return catalog_create_table(catalog, &(struct catalog_table){0, name, 1, &column}, &err);
}

static size_t count_tables(struct catalog *catalog)
{
	struct catalog_snapshot *snapshot;
	const struct catalog_table *tables;
	size_t count;

	assert_ok(catalog_snapshot_open(catalog, &snapshot, &err), &err);
	assert_ok(catalog_list_tables(snapshot, &tables, &count, &err), &err);
	catalog_snapshot_close(snapshot);
	return count;
}

static void assert_fails(int rc, const char *sqlstate, const char *fragment)
{
	assert_true(rc < 0);
	assert_string_equal(err.sqlstate, sqlstate);
	if (!strstr(err.message, fragment) || strstr(err.message, POSTGRES_PASSWORD))
		fail_msg("\"%s\" was wanted, and no password: %s", fragment, err.message);
}

static void await_service(struct catalog *catalog)
{
	int64_t version;

	for (int tries = 0; catalog_newest_version(catalog, &version, &err) < 0; tries++) {
		assert_true(tries < 2000);
		g_usleep(10000);
	}
}

static void a_standby_leads_once_the_lock_has_gone(void **state)
{
	struct catalog_appliance *appliances;
	struct arena arena = {0};
	size_t count;

	need_postgres(state);
	assert_ok(create(first.catalog, "t"), &err);
	assert_int_equal(leadership_try(second.leadership, &err), 0);
	assert_ok(catalog_list_appliances(first.catalog, &arena, &appliances, &count, &err), &err);
	assert_int_equal(count, 2);
	assert_true(appliances[0].leads && !appliances[1].leads);
	assert_string_equal(appliances[1].address, "two");
	arena_free(&arena);
	appliance_close(&first);
	appliance_lead(&second);
	assert_int_equal(catalog_epoch(second.catalog), 2);
	assert_int_equal(count_tables(second.catalog), 1);
}

static void an_old_leader_can_neither_commit_nor_read_nor_collect(void **state)
{
	struct catalog_snapshot *snapshot;
	const struct catalog_table *table;
	struct catalog_write *write;

	need_postgres(state);
	assert_ok(catalog_snapshot_open(first.catalog, &snapshot, &err), &err);
	assert_ok(catalog_write_begin(first.catalog, &write, &err), &err);

	struct segment_id unclaimed = {catalog_write_id(write), 1};
	size_t count = 1;

	catalog_write_end(write);
	run("UPDATE weir.state SET epoch = epoch + 1");
	assert_fails(create(first.catalog, "t"), "57P03", "no longer leads");
	assert_fails(catalog_add_user(first.catalog, &(struct catalog_user){"ann"}, &err), "57P03",
		     "no longer leads");
	assert_fails(catalog_find_table(snapshot, "t", &table, &err), "57P03", "no longer leads");
	assert_fails(catalog_keep_garbage(first.catalog, &unclaimed, &count, &err), "57P03",
		     "no longer leads");
	catalog_snapshot_close(snapshot);
	assert_int_equal(
		poll(&(struct pollfd){leadership_loss(first.leadership), POLLIN}, 1, 20000), 1);
	appliance_lead(&second);
	assert_int_equal(count_tables(second.catalog), 0);
}

static void a_commit_that_was_cut_off_is_found_not_to_be_made(void **state)
{
	need_postgres(state);
	run(AT_COMMIT("PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(20)"));
	assert_fails(create(first.catalog, "t"), "57P03", "cannot reach the catalog");
	assert_int_equal(count_tables(first.catalog), 0);
}

static void a_commit_that_was_refused_is_an_error(void **state)
{
	need_postgres(state);
	run(AT_COMMIT("RAISE 'no'"));
	assert_fails(create(first.catalog, "t"), "58030", "cannot use the catalog");
	run("DROP TRIGGER hook ON weir.tables");
	assert_ok(create(first.catalog, "t"), &err);
}

static void *create_aside(void *rc)
{
	*(int *)rc = create(first.catalog, "t");
	return NULL;
}

/* `meanwhile` runs after the commit's connection has gone, and before the next can be made. */
static int lose_answer(const char *meanwhile)
{
	int rc;

	run(WITHHOLD_ANSWER);

	GThread *thread = g_thread_new("commit", create_aside, &rc);

	run(AWAIT_WITHHELD_ANSWER);
	run("ALTER ROLE " DATABASE " NOLOGIN");
	run(TERMINATE "wait_event = 'SyncRep'");
	run(meanwhile);
	run("ALTER ROLE " DATABASE " LOGIN");
	g_thread_join(thread);
	return rc;
}

static void a_commit_whose_answer_was_lost_is_found_to_be_made(void **state)
{
	need_postgres(state);
	assert_ok(lose_answer("SELECT"), &err);
	assert_int_equal(count_tables(first.catalog), 1);
}

static void a_commit_that_cannot_be_traced_is_said_to_be_in_doubt(void **state)
{
	need_postgres(state);
	assert_fails(lose_answer("UPDATE weir.state SET epoch = epoch + 1, last_commit = 0"),
		     "08007", "may or may not have been committed");
}

static void a_restart_of_the_server_leaves_the_leader_in_place(void **state)
{
	need_postgres(state);
	assert_int_equal(leadership_try(second.leadership, &err), 0);
	postgres_crash(postgres);
	assert_fails(create(first.catalog, "t"), "57P03", "cannot reach the catalog 127.0.0.1:");
	assert_int_equal(leadership_try(second.leadership, &err), -ECONNRESET);
	postgres_resume(postgres);
	assert_int_equal(leadership_try(second.leadership, &err), 0);
	await_service(first.catalog);
	assert_ok(create(first.catalog, "t"), &err);
}

static void a_catalog_that_goes_back_is_not_used(void **state)
{
	struct catalog_snapshot *snapshot;

	need_postgres(state);
	assert_ok(create(first.catalog, "t"), &err);
	assert_int_equal(count_tables(first.catalog), 1);
	run("UPDATE weir.state SET version = 0");
	assert_fails(catalog_snapshot_open(first.catalog, &snapshot, &err), "XX001",
		     "has gone back");
}

static void a_folder_keeps_to_its_catalog(void **state)
{
	need_postgres(state);
	appliance_close(&first);
	assert_fails(catalog_open(first.folder, &first.catalog, &err), "22023", "in PostgreSQL");
	appliance_open(&first, "one");
	run("UPDATE weir.state SET identity = 'other'");
	assert_fails(leadership_try(first.leadership, &err), "22023", "is another cluster's");
	run("UPDATE weir.state SET format = 99");
	assert_fails(leadership_try(first.leadership, &err), "0A000", "use a newer Weir");
	run("DROP SCHEMA weir CASCADE");
	assert_fails(leadership_try(first.leadership, &err), "22023", "is empty");
	assert_ok(catalog_open(second.folder, &second.catalog, &err), &err);
	assert_fails(leadership_try(second.leadership, &err), "22023", "cannot change to");
}

static void a_mistyped_url_does_not_show_its_password(void **state)
{
	static const char *const urls[] = {
		"postgresql://u:" POSTGRES_PASSWORD "/x@127.0.0.1/d",
		"postgresql://u:x@" POSTGRES_PASSWORD "@127.0.0.1/d",
		"postgresql://u:1/" POSTGRES_PASSWORD "@127.0.0.1/d",
		"postgresql://u:" POSTGRES_PASSWORD "%zz@127.0.0.1/d",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(urls); i++)
		assert_fails(leadership_check_url(urls[i], &err), "22023", "percent-encoded");
}

#define LEADERSHIP_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		LEADERSHIP_TEST(a_standby_leads_once_the_lock_has_gone),
		LEADERSHIP_TEST(an_old_leader_can_neither_commit_nor_read_nor_collect),
		LEADERSHIP_TEST(a_commit_that_was_cut_off_is_found_not_to_be_made),
		LEADERSHIP_TEST(a_commit_that_was_refused_is_an_error),
		LEADERSHIP_TEST(a_commit_whose_answer_was_lost_is_found_to_be_made),
		LEADERSHIP_TEST(a_commit_that_cannot_be_traced_is_said_to_be_in_doubt),
		LEADERSHIP_TEST(a_restart_of_the_server_leaves_the_leader_in_place),
		LEADERSHIP_TEST(a_catalog_that_goes_back_is_not_used),
		LEADERSHIP_TEST(a_folder_keeps_to_its_catalog),
		cmocka_unit_test(a_mistyped_url_does_not_show_its_password),
	};

	postgres = postgres_start_on_loopback();
	if (postgres) {
		url = postgres_make_database(postgres, DATABASE);
		run("ALTER SYSTEM SET synchronous_commit = local");
		run("ALTER SYSTEM SET synchronous_standby_names = absent");
		postgres_crash(postgres);
		postgres_resume(postgres);
	}

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	postgres_stop(postgres);
	g_free(url);
	return failures;
}
