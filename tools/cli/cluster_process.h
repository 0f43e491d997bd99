/* The processes of a local cluster. Each holds a lock on FOLDER/NAME.pid for as long as it lives.
 * The lock, and never the file's text, says which process is the member, so a number that the
 * system has given to another process is not signalled. */
#pragma once

#include <sys/types.h>

#include "weir/storage/base/error.h"

#define APPLIANCE_NAME "appliance"
#define STANDBY_NAME "standby"

bool member_is_node(const char *name);

/* Whether the member runs. If it has been killed, this waits for it to go. */
bool member_is_running(const char *folder, const char *name);

/* Starts the daemon on FOLDER/NAME.conf in a session of its own, logging to FOLDER/NAME.log.
 * Returns its pid. */
WEIR_MUST_CHECK pid_t member_start(const char *folder, const char *name, struct error *err);
/* Words an error that ends with the last line of the member's log. */
WEIR_MUST_CHECK int member_failure(const char *folder, const char *name, const char *what,
				   struct error *err);

/* Asks those of the members that run to stop, kills any that do not, and waits until they have
 * all gone. `names` ends with NULL. */
WEIR_MUST_CHECK int members_stop(const char *folder, char *const *names, struct error *err);
