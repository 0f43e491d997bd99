/* The parts of a change to views that concern ledgers. */
#pragma once

#include "control/catalog/ledgers.h"
#include "control/catalog/state.h"

/* Makes several versions. */
WEIR_MUST_CHECK int change_create_ledger(struct engine *engine, const struct new_ledger *ledger,
					 uint64_t *id, struct error *err);
/* Fails unless the ledger is there now. */
WEIR_MUST_CHECK int change_check_ledger(struct engine *engine, uint64_t id, struct error *err);
/* Leaves the table of its closed windows. */
WEIR_MUST_CHECK int change_drop_ledger(struct engine *engine, uint64_t id, struct error *err);

#define ledger_conflict(err)                                                                       \
	(error_word_sql(err, "40001", "the standing views were changed meanwhile"), -EAGAIN)
