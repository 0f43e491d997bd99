/* Opening the released catalog, as it is and after a statement has altered it. */
#include <glib.h>

#include "control/catalog/engine.h"
#include "tests/support/test.h"
#include "weir/control/catalog/catalog.h"

#define RELEASED "tests/e2e/formats/1/catalog.db"

static const struct opening_case {
	const char *name;
	const char *alteration;
	const char *refusal;
	int format; /* afterwards */
} cases[] = {
	{"the released format is upgraded", "SELECT 1", NULL, 2},
	{"so is one without a list of contents", "DROP TABLE IF EXISTS contents", NULL, 2},
	{"a newer format is refused", "UPDATE state SET format = 3",
	 "has format 3, and this Weir reads formats up to 2: use a newer Weir", 3},
	{"a format that never was is refused", "UPDATE state SET format = -1", "is damaged", -1},
	{"an upgrade that fails at its end leaves nothing",
	 "CREATE TRIGGER stop BEFORE UPDATE ON state BEGIN SELECT raise(ABORT, 'stopped'); END",
	 "stopped", 1},
};

static void assert_has_tables(struct catalog *catalog)
{
	struct catalog_snapshot *snapshot;
	const struct catalog_table *tables;
	struct buffer contents = {0};
	struct error err;
	size_t count;

	assert_ok(catalog_snapshot_open(catalog, &snapshot, &err), &err);
	assert_ok(catalog_list_tables(snapshot, &tables, &count, &err), &err);
	assert_true(count > 0);
	assert_ok(catalog_list_contents(catalog, tables->id, CATALOG_NEWEST, &contents, &err),
		  &err);
	buffer_free(&contents);
	catalog_snapshot_close(snapshot);
}

static void check_opening(void **state)
{
	const struct opening_case *row = *state;
	char *folder = test_make_folder();
	g_autofree char *path = g_build_filename(folder, "catalog.db", NULL);
	g_autofree char *bytes = NULL;
	struct catalog *catalog = NULL;
	struct engine *engine;
	struct error err;
	size_t size;

	assert_true(g_file_get_contents(RELEASED, &bytes, &size, NULL));
	assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
	assert_ok(engine_open(path, &engine, &err), &err);
	assert_ok(engine_query(engine, row->alteration, NULL, NULL, &err), &err);
	if (row->refusal) {
		assert_true(catalog_open(folder, &catalog, &err) < 0);
		assert_non_null(strstr(err.message, row->refusal));
	} else {
		assert_ok(catalog_open(folder, &catalog, &err), &err);
		assert_has_tables(catalog);
	}
	assert_int_equal(engine_query(engine, "SELECT 1 FROM state WHERE format = $1",
				      PARAMETERS(cell_number((uint64_t)row->format)), NULL, &err),
			 1);
	assert_int_equal(engine_query(engine, "SELECT epoch FROM state", NULL, NULL, &err) == 1,
			 !row->refusal);
	engine_close(engine);
	catalog_close(catalog);
	test_remove_folder(folder);
}

int main(void)
{
	return run_cases(cases, check_opening);
}
