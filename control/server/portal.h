/* A portal is a statement with its parameters, and how far its result has been sent. */
#pragma once

#include "control/server/prepared.h"

struct portal {
	struct prepared *prepared;
	struct arena arena; /* holds the next two */
	struct scalar *parameters;
	bool *binary; /* for each column; NULL for text throughout */

	bool started;
	struct cursor *cursor; /* from the start to the end of the result */
	struct batch batch;
	size_t next_row;
};

struct portal *portal_create(struct prepared *prepared);
/* A GDestroyNotify. */
void portal_free(void *pointer);

/* Starts the statement or goes on with it, and sends its result as it is made. After `row_limit`
 * rows it is suspended. After an error, whose position is in the characters of the client's
 * message, it must be freed. */
WEIR_MUST_CHECK int portal_run(struct connection *connection, struct portal *portal,
			       uint64_t row_limit, struct error *err);
