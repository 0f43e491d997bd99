/* One thread's connection, made again whenever it is lost. It fails the soak on any error but those
 * that a kill explains: a node that is down, or a connection that went with the appliance. */
#pragma once

#include <libpq-fe.h>

#include "tests/soak/soak.h"

struct client {
	unsigned number; /* among those with its role */
	uint64_t random;
	PGconn *connection;
	unsigned appliance_outages; /* when it connected */
};

enum ending {
	ENDING_DONE,
	ENDING_REFUSED, /* so it changed nothing */
	ENDING_CUT_OFF, /* so it may have been committed */
};

struct request {
	const char *sql;
	const char *input; /* for a COPY */
	/* Whether an error, by its SQLSTATE, has another good reason. It may be absent. */
	bool (*excuses)(const void *context, const char *sqlstate);
	const void *context;
	const char *opening; /* sent first, if there is one, and at times seconds earlier */
};

/* If it is done, sets `results`, unless that is NULL, to a list with an entry for each statement
 * that gave rows: a list of their lines of CSV. It is for g_ptr_array_unref(). */
enum ending client_run(struct client *client, struct request request, GPtrArray **results);
/* Repeats a statement until it is done. Returns the first cell as a number, or 0. */
int64_t client_insist(struct client *client, const char *format, ...) WEIR_PRINTF(2, 3);
/* Sends a COPY its input, and hangs up before the end. */
void client_abandon(struct client *client, struct request request);
void client_hang_up(struct client *client);

uint32_t client_draw(struct client *client, uint64_t bound);
/* Sleeps for a random time with that mean, or until the soak ends. */
void client_rest(struct client *client, unsigned mean_ms);
/* Likewise, until the next multiple of the time, when all who call this wake at once. */
void client_rest_until_beat(unsigned beat_ms);
