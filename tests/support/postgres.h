/* A private PostgreSQL 15 to compare with, on a Unix socket, with the C collation and UTC. */
#pragma once

#include "tests/support/process.h"

struct postgres {
	char *url; /* for libpq, psql or weir --connect */
	char *folder;
	struct process process;
};

/* Takes about a second, so a program starts one for all its tests. If PostgreSQL is not installed
 * it says so and returns NULL, and the tests that need it skip(). */
struct postgres *postgres_start(void);
/* Takes NULL. */
void postgres_stop(struct postgres *postgres);
