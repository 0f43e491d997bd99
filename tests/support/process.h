/* Runs other programs for a test. A program that outlives the test is killed. */
#pragma once

#include <sys/types.h>

#include "tests/support/test.h"

struct process {
	pid_t pid;
	int input; /* a pipe to its standard input; -1 if it was given all of that at the start */
	int output;
	int errors;
};

struct outcome {
	int status; /* the exit code, or 128 and the signal's number */
	char *output;
	char *errors;
	size_t peak_memory_bytes; /* resident */
};

/* `arguments` ends with NULL, and its first is looked up on PATH. With no `input`, the caller may
 * write to the process's. */
struct process process_start(const char *const *arguments, const char *input);
bool process_has_ended(const struct process *process);
/* Closes the process's input and waits for it to end. */
struct outcome process_wait(struct process *process);
/* Both in one; no `input` is an empty one. */
struct outcome process_run(const char *const *arguments, const char *input);
void outcome_free(struct outcome *outcome);

/* Skips the test, and says why, unless the program is on PATH. */
void need_program(const char *name);

/* Fails the test, showing what the process said, unless it ended with `status`. */
#define assert_status(outcome, status) outcome_check(outcome, status, __FILE__, __LINE__)
void outcome_check(const struct outcome *outcome, int status, const char *file, int line);

#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})
