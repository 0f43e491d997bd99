/* Values as saved files spell them. Where PostgreSQL would guess, as with 01/02/2024, or read a
 * form that no file means, these ask for an option or refuse. Any thread may call them. */
#pragma once

#include "weir/storage/ingest/options.h"

/* Times with no zone are UTC. */
WEIR_MUST_CHECK int spelling_parse(const struct file_options *options, enum type type,
				   struct span text, struct arena *arena, datum *value,
				   struct error *err);

/* The order that a text's own dates prove, as 25/01/2026 does; unknown if none or both is proved.
 */
enum date_order spelling_find_date_order(struct span text);
