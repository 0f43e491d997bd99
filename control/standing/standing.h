/* A database's standing views. Changes to them and rounds of upkeep take turns, across threads and
 * processes; any thread may call these. */
#pragma once

#include "control/catalog/ledgers.h"
#include "control/standing/workshop.h"

/* Holds the global plan between turns. */
struct standing;

struct standing *standing_create(void);
/* Takes NULL. */
void standing_destroy(struct standing *standing);

/* Makes a view and gives it the stored rows; if that fails, there is no view. `view` has its
 * definition and what that was bound with. */
WEIR_MUST_CHECK int standing_add_view(struct standing *standing, struct workshop *workshop,
				      const struct catalog_view *view, struct error *err);
/* All of them, or none. Each is listed once. */
WEIR_MUST_CHECK int standing_drop_views(struct standing *standing, struct workshop *workshop,
					const struct catalog_table *const *views, size_t count,
					struct error *err);
/* Has every view take the loads that have been committed. */
WEIR_MUST_CHECK int standing_keep_up(struct standing *standing, struct workshop *workshop,
				     struct error *err);
/* Appends lines that say how a view is kept, and what it shares. */
WEIR_MUST_CHECK int standing_explain(struct standing *standing, struct workshop *workshop,
				     const char *view, struct buffer *text, struct error *err);
