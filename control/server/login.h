/* The start of a connection: TLS, cancel requests, the password and the client's settings. */
#pragma once

#include "control/server/connection.h"

/* Returns 1 once the client is logged in, or 0 if it came only to cancel a statement. Even after a
 * failure, the connection may have a session to close. */
WEIR_MUST_CHECK int login_run(struct connection *connection, struct error *err);
