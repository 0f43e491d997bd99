#include "weir/control/catalog/catalog.h"

#include <glib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/postgres.h"
#include "weir/control/catalog/leadership.h"

static const struct table_column columns[] = {
	{"a", TYPE_INT4, -1, true, 1},
	{"it's \"b\"", TYPE_VARCHAR, 14, false, 2},
};
static const struct bounds bounds[] = {{10, 30, 10}, {1, 2, 1, true, true}};

static struct error err;
static char *folder;
static struct catalog *catalog;

/* These are set while the tests run on PostgreSQL. */
static struct postgres *postgres;
static char *url;
static struct leadership *leadership;

static void open_catalog(void)
{
	if (!url) {
		assert_ok(catalog_open(folder, &catalog, &err), &err);
		return;
	}
	assert_ok(leadership_open(url, folder, "test", &leadership, &err), &err);

	int leads;

	while (!(leads = leadership_try(leadership, &err))) /* the last session is ending */
		g_usleep(1000);
	assert_ok(leads, &err);
	catalog = leadership_catalog(leadership);
}

static void close_catalog(void)
{
	catalog_close(catalog);
	g_clear_pointer(&leadership, leadership_close);
}

static int set_up(void **state)
{
	(void)state;
	folder = test_make_folder();
	open_catalog();
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	close_catalog();
	test_remove_folder(folder);
	if (url)
		postgres_run(postgres, "catalog", "DROP SCHEMA weir CASCADE");
	return 0;
}

static void assert_refusal(int rc, const char *sqlstate)
{
	assert_true(rc < 0);
	assert_string_equal(err.sqlstate, sqlstate);
}

static struct catalog_snapshot *take_snapshot(void)
{
	struct catalog_snapshot *snapshot;

	assert_ok(catalog_snapshot_open(catalog, &snapshot, &err), &err);
	return snapshot;
}

static const struct catalog_table *find(struct catalog_snapshot *snapshot, const char *name)
{
	const struct catalog_table *table;

	assert_ok(catalog_find_table(snapshot, name, &table, &err), &err);
	return table;
}

/* A segment of a write that has ended. */
static struct segment_info make_segment(uint64_t rows)
{
	struct catalog_write *write;

	assert_ok(catalog_write_begin(catalog, &write, &err), &err);

	struct segment_info segment = {
		{catalog_write_id(write), ~rows}, 1, 1, rows, 100, 2, bounds};

	catalog_write_end(write);
	return segment;
}

static struct segment_id create(const char *name, uint64_t rows)
{
	struct segment_info segment = make_segment(rows);

	assert_ok(catalog_create_table(
			  catalog, &(struct catalog_table){0, name, 2, columns, 1, &segment}, &err),
		  &err);
	return segment.id;
}

static void drop(const char *name)
{
	struct catalog_snapshot *snapshot = take_snapshot();
	const struct catalog_table *table = find(snapshot, name);

	assert_ok(catalog_drop_tables(catalog, &table, 1, &err), &err);
	catalog_snapshot_close(snapshot);
}

static bool is_garbage(struct segment_id id)
{
	size_t count = 1;

	assert_ok(catalog_keep_garbage(catalog, &id, &count, &err), &err);
	return count == 1;
}

static void a_replaced_segment_is_kept_for_its_readers(void **state)
{
	struct segment_id old = create("t", 10);
	struct segment_info copy = make_segment(10);
	struct catalog_snapshot *before = take_snapshot(), *unread = take_snapshot();
	const struct catalog_table *table = find(before, "t");

	(void)state;
	assert_ok(catalog_replace_segments(catalog, table, table->segments, 1, &copy, 1, &err),
		  &err);
	assert_int_equal(
		catalog_replace_segments(catalog, table, table->segments, 1, NULL, 0, &err),
		-EAGAIN);
	catalog_snapshot_close(before);
	assert_false(is_garbage(old));
	assert_int_equal(find(unread, "t")->segment_count, 1);
	assert_int_equal(find(unread, "t")->segments->id.write, old.write);
	catalog_snapshot_close(unread);
	assert_int_equal(catalog_awaits_collection(catalog, &err), 1);
	assert_true(is_garbage(old));
	assert_false(is_garbage(copy.id));
	assert_int_equal(catalog_awaits_collection(catalog, &err), 0);
}

static void a_table_survives_reopening(void **state)
{
	struct segment_id id = create("t", 5);
	g_autofree char *identity = g_strdup(catalog_identity(catalog));

	(void)state;
	close_catalog();
	open_catalog();
	assert_string_equal(catalog_identity(catalog), identity);

	struct catalog_snapshot *snapshot = take_snapshot();
	const struct catalog_table *table = find(snapshot, "t");

	assert_null(find(snapshot, "T"));
	assert_int_equal(table->column_count, 2);
	for (size_t i = 0; i < 2; i++) {
		assert_string_equal(table->columns[i].name, columns[i].name);
		assert_int_equal(table->columns[i].type, columns[i].type);
		assert_int_equal(table->columns[i].modifier, columns[i].modifier);
		assert_int_equal(table->columns[i].not_null, columns[i].not_null);
		assert_int_equal(table->columns[i].id, columns[i].id);
	}
	assert_memory_equal(&table->segments[0].id, &id, sizeof(id));
	assert_int_equal(table->rows, 5);
	assert_int_equal(table->bounds[0].step, 10);
	assert_true(table->bounds[1].has_boxed && !table->bounds[0].has_null);
	catalog_snapshot_close(snapshot);
}

static void a_snapshot_sees_no_later_change(void **state)
{
	(void)state;
	create("t", 5);

	struct catalog_snapshot *early = take_snapshot();
	struct catalog_snapshot *writer = take_snapshot();
	struct segment_info more = make_segment(7);
	struct table_column added = {"c", TYPE_INET, -1};

	assert_ok(catalog_add_segments(catalog, find(writer, "t"), &more, 1, &err), &err);
	assert_ok(catalog_add_column(catalog, find(writer, "t"), &added, &err), &err);

	struct catalog_snapshot *late = take_snapshot();

	drop("t");
	create("t", 1);
	create("u", 1);
	assert_int_equal(find(early, "t")->rows, 5);
	assert_int_equal(find(early, "t")->column_count, 2);
	assert_null(find(early, "u"));
	assert_int_equal(find(late, "t")->rows, 12);
	assert_int_equal(find(late, "t")->columns[2].id, 3);
	assert_true(find(late, "t")->bounds[2].has_null);
	assert_refusal(catalog_add_segments(catalog, find(late, "t"), &more, 1, &err), "42P01");
	catalog_snapshot_close(early);
	catalog_snapshot_close(writer);
	catalog_snapshot_close(late);
}

static void a_refused_change_leaves_nothing(void **state)
{
	const struct table_column twice[] = {columns[0], columns[0]};
	struct segment_info segment = make_segment(3);
	const struct catalog_table *tables;
	size_t count;

	(void)state;
	create("t", 5);
	assert_refusal(
		catalog_create_table(
			catalog, &(struct catalog_table){0, "t", 2, columns, 1, &segment}, &err),
		"42P07");
	assert_refusal(catalog_create_table(catalog,
					    &(struct catalog_table){0, "u", 2, twice, 1, &segment},
					    &err),
		       "42701");

	struct catalog_snapshot *snapshot = take_snapshot();

	assert_ok(catalog_list_tables(snapshot, &tables, &count, &err), &err);
	assert_int_equal(count, 1);
	assert_true(is_garbage(segment.id));
	catalog_snapshot_close(snapshot);
}

static void a_dropped_table_is_kept_for_its_readers(void **state)
{
	struct segment_id kept = create("kept", 1);
	struct segment_id id = create("t", 5);
	struct catalog_snapshot *reader = take_snapshot();

	(void)state;
	drop("t");

	struct catalog_snapshot *later = take_snapshot();

	assert_false(is_garbage(id));
	assert_int_equal(find(reader, "t")->rows, 5);
	catalog_snapshot_close(reader);
	assert_true(is_garbage(id));
	assert_false(is_garbage(kept));
	catalog_snapshot_close(later);
}

static void a_write_protects_its_files_until_its_process_dies(void **state)
{
	struct catalog_write *write;

	(void)state;
	assert_ok(catalog_write_begin(catalog, &write, &err), &err);

	struct segment_id id = {catalog_write_id(write), 1};

	assert_false(is_garbage(id));

	/* The child inherits the claim, and is then its only holder. */
	pid_t child = fork();

	if (child == 0) {
		sleep(30);
		_exit(0);
	}
	catalog_write_end(write);

	bool collected_early = is_garbage(id);

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	assert_false(collected_early);
	assert_true(is_garbage(id));
}

static void files_of_another_database_are_never_garbage(void **state)
{
	struct segment_id id = make_segment(1).id;

	(void)state;
	assert_true(is_garbage(id));
	id.write ^= UINT64_C(1) << 40;
	assert_false(is_garbage(id));
}

static void nodes_count_their_live_rows(void **state)
{
	struct arena arena = {0};
	struct catalog_node *nodes;
	size_t count;
	uint32_t id;

	(void)state;
	assert_ok(catalog_add_node(catalog, "one", "x", &id, &err), &err);
	assert_ok(catalog_add_node(catalog, "two", "y", &id, &err), &err);
	assert_int_equal(id, 2);
	assert_refusal(catalog_add_node(catalog, "one", "z", &id, &err), "42710");
	create("t", 5);
	create("u", 70000000300000);
	drop("t");
	assert_ok(catalog_list_nodes(catalog, &arena, &nodes, &count, &err), &err);
	assert_int_equal(count, 2);
	assert_string_equal(nodes[0].identity, "x");
	assert_int_equal(nodes[0].rows, 70000000300000);
	assert_int_equal(nodes[1].rows, 0);
	arena_free(&arena);
}

static void users_are_added_changed_and_dropped(void **state)
{
	struct arena arena = {0};
	struct catalog_user user = {"ann", NULL, false};
	struct catalog_user *found;
	size_t count;

	(void)state;
	assert_refusal(catalog_update_user(catalog, &user, &err), "42704");
	assert_ok(catalog_add_user(catalog, &user, &err), &err);
	assert_refusal(catalog_add_user(catalog, &user, &err), "42710");
	assert_ok(catalog_list_users(catalog, &arena, &found, &count, &err), &err);
	assert_int_equal(count, 1);
	assert_null(found->verifier);
	user = (struct catalog_user){"ann", "secret", true};
	assert_ok(catalog_update_user(catalog, &user, &err), &err);
	assert_ok(catalog_find_user(catalog, "ann", &arena, &found, &err), &err);
	assert_string_equal(found->verifier, "secret");
	assert_true(found->read_only);
	assert_ok(catalog_drop_user(catalog, "ann", &err), &err);
	assert_ok(catalog_find_user(catalog, "ann", &arena, &found, &err), &err);
	assert_null(found);
	arena_free(&arena);
}

static void a_commit_with_a_known_receipt_adds_nothing(void **state)
{
	struct content receipt = {{"", "1"}, "collector"};
	struct segment_info segments[] = {make_segment(10), make_segment(100)};
	struct buffer listed = {0};

	(void)state;
	create("t", 1);

	struct catalog_snapshot *snapshot = take_snapshot();
	struct catalog_table table = *find(snapshot, "t");

	table.content_count = 1;
	table.contents = &receipt;
	assert_ok(catalog_add_segments(catalog, &table, &segments[0], 1, &err), &err);
	assert_refusal(catalog_add_segments(catalog, &table, &segments[1], 1, &err),
		       SQLSTATE_ALREADY_LOADED);
	receipt.fingerprint.whole[0] = '2';
	assert_ok(catalog_add_segments(catalog, &table, &segments[1], 1, &err), &err);
	assert_ok(catalog_list_contents(catalog, table.id, CATALOG_NEWEST, &listed, &err), &err);
	assert_int_equal(listed.size, 0);
	catalog_snapshot_close(snapshot);
	snapshot = take_snapshot();
	assert_int_equal(find(snapshot, "t")->rows, 111);
	catalog_snapshot_close(snapshot);
}

static void names_are_in_the_order_of_their_bytes(void **state)
{
	const struct catalog_table *tables;
	size_t count;

	(void)state;
	create("a", 1);
	create("B", 1);

	struct catalog_snapshot *snapshot = take_snapshot();

	assert_ok(catalog_list_tables(snapshot, &tables, &count, &err), &err);
	assert_string_equal(tables[0].name, "B");
	catalog_snapshot_close(snapshot);
}

static void a_second_look_sees_a_change_of_options(void **state)
{
	(void)state;
	create("t", 1);
	for (unsigned round = 0; round < 3; round++) {
		struct catalog_snapshot *snapshot = take_snapshot();
		const struct catalog_table *table = find(snapshot, "t");

		assert_int_equal(table->rows, 1);
		assert_int_equal(table->option_count, round == 2);
		if (round == 1)
			assert_ok(catalog_set_options(catalog, table,
						      &(struct table_option){"o", "v"}, 1, &err),
				  &err);
		catalog_snapshot_close(snapshot);
	}
}

#define CATALOG_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CATALOG_TEST(a_table_survives_reopening),
		CATALOG_TEST(a_snapshot_sees_no_later_change),
		CATALOG_TEST(a_replaced_segment_is_kept_for_its_readers),
		CATALOG_TEST(a_commit_with_a_known_receipt_adds_nothing),
		CATALOG_TEST(a_refused_change_leaves_nothing),
		CATALOG_TEST(a_dropped_table_is_kept_for_its_readers),
		CATALOG_TEST(a_write_protects_its_files_until_its_process_dies),
		CATALOG_TEST(files_of_another_database_are_never_garbage),
		CATALOG_TEST(names_are_in_the_order_of_their_bytes),
		CATALOG_TEST(a_second_look_sees_a_change_of_options),
		CATALOG_TEST(nodes_count_their_live_rows),
		CATALOG_TEST(users_are_added_changed_and_dropped),
	};

	int failures = cmocka_run_group_tests_name("in SQLite", tests, NULL, NULL);

	postgres = postgres_start_on_loopback();
	if (postgres) {
		url = postgres_make_database(postgres, "catalog");
		failures += cmocka_run_group_tests_name("in PostgreSQL", tests, NULL, NULL);
	}
	postgres_stop(postgres);
	g_free(url);
	return failures;
}
