/* The server's clients: their threads, their limits, and the keys that cancel their statements.
 * Any thread may call these. */
#pragma once

#include <glib.h>

#include "weir/control/coordinator/session.h"

/* When this many clients have yet to log in, the oldest gives way to the next. */
#define LOGINS_MAX 128

struct roster;

struct client {
	struct roster *roster;
	int socket;
	uint32_t id; /* the protocol's process id */
	uint32_t secret;
	/* The rest is the roster's. */
	struct session *session;
	GQueue *queue;
	GList link;
};

typedef void client_main(void *context, struct client *client);

struct roster *roster_create(unsigned sessions_max, client_main *serve, void *context);
/* Hangs up on every client, cancels its statements and waits for its thread. */
void roster_destroy(struct roster *roster);
/* Takes the socket, and serves it on a new thread. */
void roster_add(struct roster *roster, int socket);

/* Counts a client as logged in, or fails if too many are. Detach before closing the session. */
WEIR_MUST_CHECK int roster_attach(struct client *client, struct session *session,
				  struct error *err);
void roster_detach(struct client *client);
/* Does nothing if the key is wrong. */
void roster_cancel(struct roster *roster, uint32_t id, uint32_t secret);
