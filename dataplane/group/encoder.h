/* Turns batches of rows into tuples, as layout.h describes. One thread owns an encoder. */
#pragma once

#include "dataplane/group/layout.h"

struct encoder;

struct encoder *encoder_create(const struct layout *layout, struct budget *budget);
void encoder_destroy(struct encoder *encoder);

WEIR_MUST_CHECK int encoder_encode(struct encoder *encoder, const struct batch *batch,
				   struct tuple_sink *sink, struct error *err);
