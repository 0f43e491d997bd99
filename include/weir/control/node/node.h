/* A storage node: it keeps segment files, and does what the appliance asks with them. */
#pragma once

#include "weir/control/config/config.h"

/* Serves until the descriptor `stop` becomes readable. It waits for an appliance that is away, and
 * joins again whenever the connection ends. It fails if the appliance refuses it the first time. */
WEIR_MUST_CHECK int node_run(const struct config *config, int stop, struct error *err);
