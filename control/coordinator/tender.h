/* The tender keeps a database's tables healthy unasked: it compacts them, removes their expired
 * rows, and has their old files collected. Any thread may call these. */
#pragma once

#include "weir/control/coordinator/database.h"

struct tender;

/* One that `finishes` does, as it stops, what is due to the tables that were written, at full
 * speed: a short-lived process would otherwise never get to it. */
WEIR_MUST_CHECK int tender_start(struct database *database,
				 const struct compaction_options *options, bool finishes,
				 struct tender **tender, struct error *err);
void tender_note_write(struct tender *tender, const char *table);
void tender_stop(struct tender *tender);
