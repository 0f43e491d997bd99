/* Runs each fuzz target on its seeds, which it must take, and on the inputs that once broke it. */
#include <signal.h>

#include "tests/fuzz/target.h"
#include "tests/support/test.h"

static unsigned run_seeds(const struct fuzz_target *target)
{
	g_autoptr(GPtrArray) seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

	if (target->add_seeds)
		target->add_seeds(seeds);
	for (unsigned i = 0; i < seeds->len; i++) {
		struct span seed = {g_bytes_get_data(seeds->pdata[i], NULL),
				    g_bytes_get_size(seeds->pdata[i])};
		struct error err;

		if (target->run(seed, &err) < 0)
			fail_msg("seed %u was refused: %s", i, err.message);
	}
	return seeds->len;
}

static void test_target(void **state)
{
	const struct fuzz_target *target = *state;
	g_autofree char *path = g_build_filename("tests/fuzz/inputs", target->name, NULL);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	unsigned valid_count = run_seeds(target);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *file = g_build_filename(path, name, NULL);
		g_autofree char *bytes = NULL;
		bool is_valid = g_str_has_prefix(name, "valid");
		struct error err = {0};
		size_t size;

		print_message("%s\n", file);
		assert_true(g_file_get_contents(file, &bytes, &size, NULL));
		if (target->run((struct span){bytes, size}, &err) < 0 && is_valid)
			fail_msg("it was refused: %s", err.message);
		valid_count += is_valid;
	}
	assert_true(valid_count > 0);
}

int main(void)
{
	size_t count = 0;

	while (fuzz_targets[count].name)
		count++;
	signal(SIGPIPE, SIG_IGN);
	return test_run_cases("targets", fuzz_targets, count, sizeof(*fuzz_targets), test_target);
}
