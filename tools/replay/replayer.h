/* Stands in for the nodes: gives an execution the streams of a recorded query. */
#pragma once

#include "tools/replay/recording.h"
#include "weir/dataplane/exec/execution.h"

struct replayer {
	struct remote remote;
	const struct recording *recording;
	struct stage_id query;
};

/* For the query that `stage`, which has been verified, belongs to. */
struct replayer replayer_for(const struct recording *recording, const struct recorded_stage *stage);
