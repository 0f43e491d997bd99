/* The server's clients: their threads, their limits, and the keys that cancel their statements.
 * Any thread may call these. */
#pragma once

#include <glib.h>

#include "weir/control/coordinator/session.h"

/* When this many clients have yet to log in, the oldest gives way to the next. */
#define LOGINS_MAX 128

struct clients;

struct client {
	struct clients *clients;
	int socket;
	uint32_t id; /* the protocol's process id */
	uint32_t secret;
	/* The rest is the list's. */
	struct session *session;
	GQueue *queue;
	GList link;
};

typedef void client_main(void *context, struct client *client);

struct clients *clients_create(unsigned sessions_max, client_main *serve, void *context);
/* Hangs up on every client, cancels its statements and waits for its thread. */
void clients_destroy(struct clients *clients);
/* Takes the socket, and serves it on a new thread. */
void clients_add(struct clients *clients, int socket);

/* Counts a client as logged in, or fails if too many are. Detach before closing the session. */
WEIR_MUST_CHECK int client_attach(struct client *client, struct session *session,
				  struct error *err);
void client_detach(struct client *client);
/* Does nothing if the key is wrong. */
void clients_cancel(struct clients *clients, uint32_t id, uint32_t secret);
