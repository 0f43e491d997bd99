/* The server's side of SCRAM-SHA-256 (RFC 5802 and 7677), with channel binding under TLS. */
#pragma once

#include "control/server/connection.h"

/* The longest message before login. */
#define LOGIN_MESSAGE_SIZE_MAX 10000

/* Has the client prove the user's password. A user who does not exist goes through the same steps,
 * and fails as a wrong password does. */
WEIR_MUST_CHECK int scram_authenticate(struct connection *connection, const char *user,
				       struct error *err);
