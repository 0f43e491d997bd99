#include "weir/storage/io/input.h"

#include <glib.h>

#include "storage/io/decompress.h"
#include "tests/support/process.h"

#define TEXT_COMMAND "seq 1 2000"

static const struct packer {
	const char *name;
	const char *command; /* writes two streams, of half the text each */
} packers[] = {
	{"gzip", "seq 1 1000 >a; seq 1001 2000 >b; gzip -c a b"},
	{"zstd", "seq 1 1000 >a; seq 1001 2000 >b; zstd -qc a b"},
};

struct trickle {
	struct byte_source source;
	struct span unread;
	size_t step;
};

static int give(struct byte_source *source, void *bytes, size_t capacity, struct error *err)
{
	struct trickle *trickle = CONTAINER_OF(source, struct trickle, source);
	size_t size = MIN(MIN(capacity, trickle->step), trickle->unread.size);

	(void)err;
	memcpy(bytes, span_take(&trickle->unread, size), size);
	return (int)size;
}

/* NULL if that fails. */
static char *read_all(struct byte_source *source)
{
	GString *text = g_string_new("");
	struct error err;
	char bytes[700];
	int got;

	while ((got = source->read(source, bytes, sizeof(bytes), &err)) > 0)
		g_string_append_len(text, bytes, got);
	return g_string_free(text, got < 0);
}

static char *unpack(const char *bytes, size_t size, size_t step)
{
	struct trickle trickle = {{give}, {bytes, size}, step};
	struct byte_source *plain;
	struct error err;

	assert_ok(decompress_open(&trickle.source, "f", NULL, &plain, &err), &err);

	char *text = read_all(plain);

	decompress_close(plain);
	return text;
}

static char *make_file(const char *folder, const char *name, const char *command)
{
	g_autofree char *script = g_strdup_printf("cd \"$0\"; { %s; } >%s", command, name);
	struct outcome outcome = process_run(ARGUMENTS("sh", "-ec", script, folder), NULL);

	assert_status(&outcome, 0);
	outcome_free(&outcome);
	return g_build_filename(folder, name, NULL);
}

static void no_cut_or_damage_goes_unseen(void **state)
{
	const struct packer *packer = *state;

	need_program(packer->name);

	char *folder = test_make_folder();
	g_autofree char *plain_path = make_file(folder, "plain", TEXT_COMMAND);
	g_autofree char *path = make_file(folder, "packed", packer->command);
	g_autofree char *plain = NULL;
	g_autofree char *packed = NULL;
	size_t whole_cuts = 0;
	size_t size;

	assert_true(g_file_get_contents(plain_path, &plain, NULL, NULL));
	assert_true(g_file_get_contents(path, &packed, &size, NULL));
	for (size_t step = 1; step < 2 * size; step = step * 3 / 2 + 1) {
		g_autofree char *text = unpack(packed, size, step);

		assert_string_equal(text, plain);
	}
	for (size_t at = 4; at < size; at++) {
		g_autofree char *cut = unpack(packed, at, size);

		whole_cuts += cut != NULL;
		packed[at] ^= 0x10;

		g_autofree char *damaged = unpack(packed, size, size);

		assert_true(!damaged || strcmp(damaged, plain) == 0);
		packed[at] ^= 0x10;
	}
	/* Only the cut between the two streams leaves a valid file. */
	assert_int_equal(whole_cuts, 1);
	assert_null(unpack(packed, size + 1, size));
	test_remove_folder(folder);
}

static struct fingerprint fingerprint_of(const char *folder, const char *command)
{
	g_autofree char *path = make_file(folder, "f", command);
	struct input_file *file;
	struct error err;

	assert_ok(input_file_open(path, NULL, NULL, &file, &err), &err);
	assert_ok(input_file_survey(file, NULL, &err), &err);

	struct fingerprint surveyed = file->fingerprint;
	g_autofree char *text = read_all(&file->source);

	assert_true(g_str_has_prefix(text, "1\n2\n"));
	assert_memory_equal(&surveyed, &file->fingerprint, sizeof(surveyed));
	input_file_close(file);
	return surveyed;
}

struct stops {
	struct prefix_probe probe;
	GString *sizes;
	const char *wanted; /* a digest, whose stop is starred */
};

static void note_stop(struct prefix_probe *probe, uint64_t size, const char *digest)
{
	struct stops *stops = CONTAINER_OF(probe, struct stops, probe);

	g_string_append_printf(stops->sizes, "%" PRIu64 "%s ", size,
			       strcmp(digest, stops->wanted) == 0 ? "*" : "");
}

static void a_probe_stops_at_its_sizes_and_at_line_ends(void **state)
{
	char *folder = test_make_folder();
	g_autofree char *path = g_build_filename(folder, "longer", NULL);
	g_autoptr(GString) sizes = g_string_new("");
	struct fingerprint shorter = fingerprint_of(folder, "seq 1 2");
	struct stops stops = {
		{(const uint64_t[]){2, 3, 99}, 3, true, note_stop}, sizes, shorter.whole};
	struct input_file *file;
	struct error err;

	(void)state;
	assert_int_equal(shorter.size, 4);
	assert_true(g_file_set_contents(path, "1\n2\n3\n4", -1, NULL));
	assert_ok(input_file_open(path, NULL, NULL, &file, &err), &err);
	input_file_probe_head(file, &stops.probe);
	stops.probe.at_lines = false;
	assert_ok(input_file_survey(file, &stops.probe, &err), &err);
	assert_string_equal(sizes->str, "2 3 4* 6 2 3 ");
	input_file_close(file);
	test_remove_folder(folder);
}

static void a_fingerprint_is_of_the_content(void **state)
{
	char *folder = test_make_folder();
	struct fingerprint plain = fingerprint_of(folder, "seq 1 30000");
	struct fingerprint packed = fingerprint_of(folder, "seq 1 30000 | gzip");
	struct fingerprint longer = fingerprint_of(folder, "seq 1 30001");

	(void)state;
	assert_memory_equal(&plain, &packed, sizeof(plain));
	assert_string_equal(plain.head, longer.head);
	assert_string_not_equal(plain.whole, longer.whole);
	test_remove_folder(folder);
}

static void folders_and_patterns_list_their_files(void **state)
{
	char *folder = test_make_folder();
	g_autofree char *first = make_file(
		folder, "a", "mkdir d .e; echo | tee d/c d/.f .e/g; : >d/empty; ln -s .. d/up");
	g_autofree char *pattern = g_build_filename(folder, "[a-c]", NULL);
	struct input_list list = {0};
	struct error err;

	(void)state;
	assert_ok(input_list_add(&list, folder, &err), &err);
	assert_ok(input_list_add_pattern(&list, pattern, &err), &err);
	assert_int_equal(list.count, 3);
	assert_string_equal(list.items[0].path, first);
	assert_true(g_str_has_suffix(list.items[1].path, "/d/c") && list.items[1].was_found);
	assert_false(list.items[2].was_found);
	assert_true(input_list_add_pattern(&list, "/no/such/*", &err) < 0);
	input_list_free(&list);
	test_remove_folder(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_probe_stops_at_its_sizes_and_at_line_ends),
		cmocka_unit_test(a_fingerprint_is_of_the_content),
		cmocka_unit_test(folders_and_patterns_list_their_files),
	};

	return run_cases(packers, no_cut_or_damage_goes_unseen) +
	       cmocka_run_group_tests(tests, NULL, NULL);
}
