/* Turns tuples back into values. They may have come from another process, so nothing in them is
 * trusted. One thread owns a decoder, and a result lives until its next call. */
#pragma once

#include "dataplane/group/layout.h"

struct decoder;

struct decoder *decoder_create(const struct layout *layout, struct budget *budget);
void decoder_destroy(struct decoder *decoder);

/* Makes the grouping's output rows from groups with their whole states. */
WEIR_MUST_CHECK int decoder_groups(struct decoder *decoder, const struct tuples *groups,
				   struct batch *batch, struct error *err);
/* Finds the values of a lane's tuples. The lane has one column. */
WEIR_MUST_CHECK int decoder_values(struct decoder *decoder, unsigned lane,
				   const struct tuples *tuples, struct vector *values,
				   struct error *err);
