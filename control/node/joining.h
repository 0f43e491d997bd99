/* Finds the appliance that leads. Every appliance in the config but the one that is being served is
 * dialled again and again. A standby does not answer, so one that welcomes the node with a later
 * epoch has taken over, and the connection to the old leader is ended, however healthy it looks. */
#pragma once

#include "control/node/identity.h"
#include "control/rpc/channel.h"
#include "weir/control/config/config.h"

struct joining;

/* An appliance that has admitted the node. */
struct reception {
	const struct sockaddr_in *address;
	struct channel *channel;
	struct delivery welcome;
};

/* The arguments outlive it. */
struct joining *joining_start(const struct config *config, struct identity *identity);
void joining_stop(struct joining *joining);

/* Ends the last reception, and waits for the next. Sets `reception` to NULL if `stop` becomes
 * readable. Fails if the node is refused before it has ever been admitted. */
WEIR_MUST_CHECK int joining_next(struct joining *joining, int stop,
				 const struct reception **reception, struct error *err);
