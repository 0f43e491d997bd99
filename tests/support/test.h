/* What every C test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "weir/storage/base/error.h"

/* Fails the test with the error's message if `call` fails. */
#define assert_ok(call, err)                                                                       \
	do {                                                                                       \
		if ((call) < 0)                                                                    \
			test_fail(#call, err, __FILE__, __LINE__);                                 \
	} while (0)

_Noreturn void test_fail(const char *call, const struct error *err, const char *file, int line);

/* Runs `test` once for each row of `cases`, an array of structs that begin with their name.
 * The test finds its row in *state. Yields the number of failures. */
#define run_cases(cases, test)                                                                     \
	test_run_cases(#cases, cases, COUNT_OF(cases), sizeof(*(cases)), test)

int test_run_cases(const char *group, const void *cases, size_t count, size_t size,
		   CMUnitTestFunction test);

/* Makes an empty folder, which test_remove_folder() deletes with all that it holds. */
char *test_make_folder(void);
void test_remove_folder(char *folder);

/* A TCP port of 127.0.0.1 that nothing has now. */
unsigned test_free_port(void);
