/* One client's connection, which its thread owns. */
#pragma once

#include "control/server/clients.h"
#include "control/server/listener.h"
#include "control/server/wire.h"

/* The longest message after login. COPY's data is streamed, and has no such limit. */
#define MESSAGE_SIZE_MAX (16 * MIB)

/* What every connection of a server shares, and only reads. */
struct service {
	struct database *database;
	struct budget *budget;
	struct listener listener;
	atomic_bool is_stopping;
	uint8_t decoy_key[SCRAM_KEY_SIZE]; /* makes the salts of users who do not exist */
};

struct connection {
	const struct service *service;
	struct client *client;
	struct session *session; /* NULL until the client has logged in */
	GHashTable *statements;	 /* name to struct prepared */
	GHashTable *portals;	 /* name to struct portal */
	bool wants_progress;
	bool awaits_sync; /* an extended query has failed */
	struct wire wire;
};

/* A client_main, whose context is the service. */
void connection_serve(void *context, struct client *client);
