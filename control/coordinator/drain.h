/* Hands an execution's rows to a sink on all of a job's workers, for sinks that are slow. */
#pragma once

#include "weir/dataplane/exec/execution.h"

/* `result` is the plan's last stage. The rows lose their order. */
WEIR_MUST_CHECK int drain_in_parallel(struct job *job, struct execution *execution,
				      const struct plan_stage *result, struct row_sink *sink,
				      struct error *err);
