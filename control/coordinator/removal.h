/* DELETE, TRUNCATE and retention. */
#pragma once

#include "control/coordinator/run.h"
#include "control/maintain/retention.h"

/* The caller has the table's turn. */
WEIR_MUST_CHECK int remove_expired_rows(struct run *run, const struct catalog_table *table,
					const struct retention *retention, struct error *err);
