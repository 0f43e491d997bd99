/* Carries out a stage's chore on the segments that this process holds. */
#pragma once

#include "dataplane/exec/environment.h"

struct errand {
	struct environment *environment;
	const struct plan_stage *stage;
	struct progress *progress; /* counts segments */
	struct row_sink *outcomes;
};

WEIR_MUST_CHECK int errand_run(const struct errand *errand, struct error *err);
