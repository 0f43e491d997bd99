/* Reads statements and backslash commands, runs them, and reports what went wrong. */
#pragma once

#include "tools/cli/backslash.h"
#include "tools/cli/runner.h"

struct shell {
	struct runner *runner;
	struct shell_settings settings;
};

/* Each of these prints its own errors, and returns whether there were none.
 * The first two stop at the first error. A path of "-" is standard input. */
bool shell_run_text(struct shell *shell, const char *text);
bool shell_run_file(struct shell *shell, const char *path);
/* Fails only if it is ended by a signal. */
bool shell_run_prompt(struct shell *shell);
