/* What clients do to the standing views. A view keeps its closed windows until it is dropped, so
 * they are replaced in turn, but for a small one on each table, which accounts for every load. */
#pragma once

#include "tests/soak/client.h"

/* Makes them, before any row is deleted. */
void views_make(struct client *client);
/* Replaces one, and rests. Only one client does this. */
void views_renew(struct client *client);
void views_ask(struct client *client);
/* Once the writers have ended, checks every window of every view. */
void views_audit(struct client *client);
