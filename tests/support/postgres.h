/* A private PostgreSQL 15 on a Unix socket, with the C collation and UTC. */
#pragma once

#include "tests/support/process.h"

struct postgres {
	char *url; /* for libpq, psql or weir --connect */
	char *folder;
	unsigned port;
	bool is_on_loopback;
	struct process process;
};

/* Takes about a second, so a program starts one for all its tests. If PostgreSQL is not installed
 * it says so and returns NULL, and the tests that need it skip(). */
struct postgres *postgres_start(void);
/* The same, but it also listens on a free port of 127.0.0.1, where it asks for passwords. */
struct postgres *postgres_start_on_loopback(void);
/* Ends the server as a crash would, and starts it again on the same data. */
void postgres_crash(struct postgres *postgres);
void postgres_resume(struct postgres *postgres);
/* Runs statements as the superuser; they must succeed. */
void postgres_run(const struct postgres *postgres, const char *database, const char *sql);
/* Makes an empty database that sorts as English does, and an ordinary user who owns it. Gives its
 * URL on loopback, with POSTGRES_PASSWORD, for g_free(). */
char *postgres_make_database(const struct postgres *postgres, const char *name);
#define POSTGRES_PASSWORD "open-sesame"
/* Takes NULL. */
void postgres_stop(struct postgres *postgres);
