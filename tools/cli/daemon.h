/* What `weir appliance` and `weir node` share: their options, the checks of the host, and the
 * signals that stop them. */
#pragma once

#include "weir/control/config/config.h"

struct daemon {
	enum role role;
	const char *help;
	int (*check)(const struct config *config, struct error *err); /* may be absent */
	/* After APPLIANCE_DEPOSED the program starts again, in the same process. */
	int (*run)(const struct config *config, int stop, struct error *err);
};

/* Returns the exit code. */
int daemon_main(const struct daemon *daemon, int argc, char **argv);
