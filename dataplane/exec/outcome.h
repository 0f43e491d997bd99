/* A chore's outcomes as rows. */
#pragma once

#include "dataplane/exec/shape.h"

struct shape outcome_shape(void);

/* Gives an outcome for each segment that was made from `source`, or one with none. */
WEIR_MUST_CHECK int outcome_push_made(struct row_sink *sink, unsigned worker,
				      const struct segment_info *source,
				      const struct segment_info *made, size_t count,
				      struct error *err);
WEIR_MUST_CHECK int outcome_push_damage(struct row_sink *sink, unsigned worker,
					const struct segment_info *source, const char *damage,
					struct error *err);
