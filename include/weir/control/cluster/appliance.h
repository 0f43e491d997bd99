/* The appliance: a database whose tables live on storage nodes, served to clients. */
#pragma once

#include "weir/control/config/config.h"

/* Reports what is wrong with the settings for clients, such as a missing certificate. */
WEIR_MUST_CHECK int appliance_check(const struct config *config, struct error *err);
/* Serves, or stands by, until the descriptor `stop` becomes readable. Returns APPLIANCE_DEPOSED if
 * it loses the lead first. It can then stand by only in a new process, since DPDK starts once. */
#define APPLIANCE_DEPOSED 1
WEIR_MUST_CHECK int appliance_run(const struct config *config, int stop, struct error *err);
