/* libFuzzer's way in. WEIR_FUZZ_TARGET names the target, whose seeds are written to the folder that
 * is the last argument. */
#include <signal.h>

#include "tests/fuzz/target.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);

static const struct fuzz_target *target = fuzz_targets;

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	g_autoptr(GPtrArray) seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	const char *corpus = (*argv)[*argc - 1];

	while (target->name && g_strcmp0(target->name, g_getenv("WEIR_FUZZ_TARGET")) != 0)
		target++;
	if (!target->name)
		g_error("WEIR_FUZZ_TARGET names no target");
	signal(SIGPIPE, SIG_IGN);
	if (target->add_seeds && g_file_test(corpus, G_FILE_TEST_IS_DIR))
		target->add_seeds(seeds);
	for (unsigned i = 0; i < seeds->len; i++) {
		g_autofree char *path = g_strdup_printf("%s/seed-%u", corpus, i);

		g_file_set_contents(path, g_bytes_get_data(seeds->pdata[i], NULL),
				    (gssize)g_bytes_get_size(seeds->pdata[i]), NULL);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct error err;

	target->run((struct span){bytes, size}, &err);
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
	/* Changes pile up, five on one input, and one by the byte often spoils the rest. */
	if (!target->mutate || seed % 16 == 0)
		return LLVMFuzzerMutate(bytes, size, capacity);

	g_autoptr(GString) input = g_string_new_len((const char *)bytes, (gssize)size);

	target->mutate(input, seed);
	if (input->len > capacity)
		return LLVMFuzzerMutate(bytes, size, capacity);
	memcpy(bytes, input->str, input->len);
	return input->len;
}
