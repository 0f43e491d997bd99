/* The engine for a catalog in PostgreSQL, which one appliance at a time may use. */
#pragma once

#include <glib.h>

#include "control/catalog/postgres.h"

/* What an appliance's connections share: its right to the catalog. */
struct mandate {
	struct pg_settings settings;
	int64_t epoch;		  /* 0 until it leads; the engines then refuse any other */
	atomic_bool is_valid;	  /* false makes every call fail at once */
	atomic_uint doubts;	  /* counts the commits whose outcome was not learnt */
	_Atomic uint64_t changes; /* rises as each commit starts and ends, so is odd meanwhile */

	GMutex lock;
	struct error lapse; /* why it is not valid */
};

void mandate_suspend(struct mandate *mandate, const struct error *why);
/* Words the error of an appliance whose epoch is over. */
int mandate_ended(const struct mandate *mandate, struct error *err);

/* It connects when it is used, and again after a failure. Only one that `writes` changes anything.
 * The mandate outlives it. */
struct engine *engine_on_postgres(struct mandate *mandate, bool writes);
