/* The connection that a command of `weir ctl` works over, and how it prints. */
#pragma once

#include "tools/cli/remote.h"

struct control {
	const char *url;
	PGconn *connection;
	enum format format;
};

/* Prints a query's rows. `parameter` is its $1, or NULL. */
WEIR_MUST_CHECK int control_print(const struct control *control, const char *sql,
				  const char *parameter, struct error *err);
WEIR_MUST_CHECK int control_call(const struct control *control, const char *procedure,
				 const char *argument, struct error *err);
