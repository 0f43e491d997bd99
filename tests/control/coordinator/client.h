/* A session in the test's own process, whose every answer is a line of text. */
#pragma once

#include <glib.h>

#include "tests/support/test.h"
#include "weir/control/coordinator/statement.h"

struct client {
	struct session *session;
	struct copy_channel channel;
	const char *copy_data; /* what the next COPY FROM reads */
	GString *said;
};

/* `user` is NULL for the owner. */
void client_open(struct client *client, struct database *database, const char *user);
void client_close(struct client *client);

/* Runs one statement. The answer lives until the next call, and is made of "[NOTICE] " for each
 * notice, then "a,b;" for each row (or what COPY wrote), then the tag or "ERROR" and the SQLSTATE.
 */
const char *client_ask(struct client *client, const char *sql);
/* The same in steps. */
struct statement *client_prepare(struct client *client, const char *sql);
const char *client_run(struct client *client, struct statement *statement,
		       const struct scalar *parameters);
/* Starts a query and leaves its rows unread. */
struct cursor *client_start(struct client *client, const char *sql);
/* Closes the cursor too. */
const char *client_read(struct client *client, struct cursor *cursor);

#define assert_answer(client, sql, answer) assert_string_equal(client_ask(client, sql), answer)
