/* What every subcommand shares. Results alone go to standard output, through stdio: main() turns
 * a failed write into a failure. SIGPIPE is ignored. */
#pragma once

#include <stdlib.h>

#include "weir/storage/base/error.h"

/* Beside EXIT_SUCCESS and EXIT_FAILURE. */
#define EXIT_USAGE 2

/* Each returns the exit code. argv[0] is "weir NAME", so that argp's messages name it. */
#define COMMAND(name, summary) int command_##name(int argc, char **argv);
#include "tools/cli/commands.def"
#undef COMMAND

/* Prints a line on standard error, with control characters made harmless. */
void command_note(const char *format, ...) WEIR_PRINTF(1, 2);
/* The exit code for `rc`. If that is a failure, prints "weir: error: MESSAGE" first. */
int command_exit_code(int rc, const struct error *err);
