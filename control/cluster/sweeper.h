/* Collects an object store's garbage on a thread of its own. Any thread may call these. */
#pragma once

#include "control/cluster/depot.h"

struct sweeper;

struct sweeper *sweeper_create(struct depot *depot);
/* Call it after depot_stop(). */
void sweeper_destroy(struct sweeper *sweeper);

/* Asks for a collection that begins after this call. One that fails is tried again later. */
void sweeper_wake(struct sweeper *sweeper);
