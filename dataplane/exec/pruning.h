/* Works out what a table's rows must be like to get through the steps that follow its scan. */
#pragma once

#include "dataplane/exec/pipeline.h"
#include "weir/storage/segment/screen.h"

/* The pipeline reads a table, and has its sides and parameters, whose values count too. Returns
 * NULL if nothing is known. The screen lives in `arena`, and no longer than the pipeline. */
const struct screen *pruning_screen(const struct pipeline *pipeline, struct arena *arena);
