/* `weir ctl capture`: runs a query, and writes its tuple traffic to a file. */
#pragma once

#include "tools/cli/ctl_connection.h"

/* A path of "-" is standard output. */
WEIR_MUST_CHECK int control_capture(const struct control *control, const char *query,
				    const char *path, struct error *err);
