/* An appliance whose catalog is in PostgreSQL stands by until it leads. */
#pragma once

#include "weir/control/catalog/leadership.h"
#include "weir/control/config/config.h"

enum standby_outcome {
	STANDBY_STOPPED,
	STANDBY_LEADS,	   /* no other did */
	STANDBY_TOOK_OVER, /* so the nodes are up, and about to join */
};

/* Waits until this appliance leads, or `stop` becomes readable, and returns the outcome. Close
 * `leadership` whatever happens. */
WEIR_MUST_CHECK int standby_wait(const struct config *config, int stop,
				 struct leadership **leadership, struct error *err);
