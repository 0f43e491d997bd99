/* Writes what several workers produce to one stream, in the order of numbered turns. A worker that
 * finishes ahead of its turn leaves its bytes here and goes on; whoever ends the turn before writes
 * them. Any thread may call these. */
#pragma once

#include "weir/dataplane/group/grouping.h"

struct relay;

struct relay *relay_create(struct job *job, struct stream_writer *writer);
void relay_destroy(struct relay *relay);

/* Both leave `bytes` empty. Turns are numbered from 0, and each must be ended. */
WEIR_MUST_CHECK int relay_write(struct relay *relay, size_t turn, struct buffer *bytes,
				struct error *err);
WEIR_MUST_CHECK int relay_end_turn(struct relay *relay, size_t turn, struct buffer *bytes,
				   struct error *err);
