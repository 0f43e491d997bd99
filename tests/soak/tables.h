/* What clients do to the tables. A client that writes keeps to the table that its number gives. */
#pragma once

#include "tests/soak/client.h"

/* Makes them, with their first batches. */
void tables_make(struct client *client);

/* These two take one step, and rest. */
void tables_load(struct client *client);
void tables_trim(struct client *client);

void tables_ask(struct client *client);

/* Once the writers have ended, checks every batch and every file. */
void tables_audit(struct client *client);
