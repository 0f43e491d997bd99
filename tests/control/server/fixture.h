/* A server in the test's own process, on loopback, and a client that speaks raw messages to it. */
#pragma once

#include <glib.h>
#include <libpq-fe.h>

#include "tests/support/process.h"
#include "weir/control/server/server.h"

/* A password with characters that SCRAM and URLs both treat specially. */
#define FIXTURE_PASSWORD "se,cr=et"

/* Table n has a column i, from 1 to 1000, so this never ends. */
#define ENDLESS_QUERY "SELECT count(*) FROM n a, n b, n c, n d WHERE a.i + b.i + c.i + d.i < 0"

struct fixture {
	struct database *database;
	struct server *server;
	uint16_t port;
};

/* The user is "weir". The host defaults to 127.0.0.1. */
struct fixture fixture_start(struct server_options options);
void fixture_stop(struct fixture *fixture);
/* `settings` are more for libpq, and override the right ones. The connection may have failed. */
PGconn *fixture_connect(const struct fixture *fixture, const char *settings);
/* A socket on which nothing has been said. */
int fixture_dial(const struct fixture *fixture);

/* Makes a certificate for localhost, and its key. */
struct server_options make_tls_files(const char *folder);
/* Moves the calling thread for good to a network with only loopback, or skips the test. */
void enter_private_network(void);

/* Runs statements that must succeed. */
void run_sql(PGconn *connection, const char *sql);
void create_numbers(PGconn *connection);

/* A message without a type is sent as it is, with no length added. */
struct raw_message {
	char type;
	const char *body;
	size_t size;
};

#define RAW(type, body)                                                                            \
	{                                                                                          \
		type, body, sizeof(body) - 1                                                       \
	}

/* Sends messages, up to the one with no body. */
void raw_send(int socket, const struct raw_message *messages);
/* Reads messages up to and including the first of `last_type`, or to the end of the connection.
 * Returns them in short, for g_free(): "T(25/0) D(a,NULL) C(SELECT 1) E(42601@8) Z(I) closed".
 * Parameter statuses are left out. */
char *raw_receive(int socket, char last_type);
