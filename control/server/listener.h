/* The sockets on which a server awaits its clients, and the TLS that it offers them. */
#pragma once

#include <openssl/types.h>

#include "weir/control/server/server.h"

#define LISTENER_SOCKETS_MAX 8

struct listener {
	SSL_CTX *tls;	   /* NULL if there is no certificate */
	bool requires_tls; /* other hosts can reach it */
	uint64_t patience_ns;
	uint16_t port;
	size_t socket_count;
	int sockets[LISTENER_SOCKETS_MAX]; /* they do not block */
};

WEIR_MUST_CHECK int listener_open(struct listener *listener, const struct server_options *options,
				  struct error *err);
void listener_close(struct listener *listener);

/* The host at a connected socket's other end, valid to the end of the expression's block. */
struct peer_text {
	char text[64];
};
struct peer_text peer_to_text(int socket);
