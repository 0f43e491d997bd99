#include "tests/support/test.h"

#include <ftw.h>
#include <glib.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void test_fail(const char *call, const struct error *err, const char *file, int line)
{
	print_error("%s failed: %s\n", call, err->message);
	_fail(file, line);
	abort();
}

int test_run_cases(const char *group, const void *cases, size_t count, size_t size,
		   CMUnitTestFunction test)
{
	struct CMUnitTest *tests = g_new0(struct CMUnitTest, count);

	for (size_t i = 0; i < count; i++) {
		void *row = (char *)cases + i * size;

		tests[i] = (struct CMUnitTest){
			.name = *(const char **)row, .test_func = test, .initial_state = row};
	}

	int failures = _cmocka_run_group_tests(group, tests, count, NULL, NULL);

	g_free(tests);
	return failures;
}

char *test_make_folder(void)
{
	char *folder = g_dir_make_tmp("weir-test-XXXXXX", NULL);

	assert_non_null(folder);
	return folder;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

void test_remove_folder(char *folder)
{
	assert_int_equal(nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
	g_free(folder);
}

/* It must still be free after a restart, so it lies below those that the kernel hands out, and
 * below those of clusters. */
unsigned test_free_port(void)
{
	for (;;) {
		uint16_t port = (uint16_t)g_random_int_range(10000, 14000);
		struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
		int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

		/* The socket stays. It keeps out all but a server that sets the same option. */
		if (bind(fd, &address, sizeof(address)) == 0) {
			setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){true}, sizeof(int));
			return port;
		}
		close(fd);
	}
}
