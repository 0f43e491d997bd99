/* Answers the appliance's calls over one connection. */
#pragma once

#include "control/node/task.h"

/* Returns 0 when `stop` becomes readable, or fails when the connection does. Either way, every
 * call has been cancelled and has ended. */
WEIR_MUST_CHECK int service_run(const struct workplace *workplace, int stop, struct error *err);
