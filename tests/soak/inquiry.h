/* Asks a question, and fails the soak unless the answer is the model's. */
#pragma once

#include "tests/soak/client.h"
#include "tests/soak/question.h"

struct inquiry {
	struct request request;
	struct table *table;
	const struct question *question;
	struct period period;
	bool is_of_view; /* which keeps the rows that are deleted */
};

/* Each returns false if there was an error that the client allows, and so no answer. */

/* For a period that no load under way has rows in. The request is sent as it is. */
bool inquire_settled(struct client *client, struct inquiry inquiry);
/* For any period. The request shares a snapshot with a query that shows which batches are in it. */
bool inquire_witnessed(struct client *client, struct inquiry inquiry);
/* Asks that query alone, and so brings the table's history up to date. */
bool inquire_contents(struct client *client, struct table *table);
