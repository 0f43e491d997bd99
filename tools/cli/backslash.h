/* The backslash commands of `weir sql`. */
#pragma once

#include "tools/cli/printer.h"

/* What the commands change. */
struct shell_settings {
	enum format format;
	bool timing;
	bool quit;
};

/* `line` follows the backslash. A command that is a query sets `sql`, for g_free(). */
WEIR_MUST_CHECK int backslash_run(struct shell_settings *settings, const char *line, char **sql,
				  struct error *err);
