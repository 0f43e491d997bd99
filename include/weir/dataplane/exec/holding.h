/* Rows that stand in for the segments of some of a plan's tables, for one run. They are compressed
 * and spill as a stage's output does, and their bounds are measured as they come. */
#pragma once

#include "weir/storage/base/job.h"
#include "weir/storage/types/batch.h"

struct holding;
/* One table's rows. */
struct held_rows;

/* The job outlives the holding, and the holding the executions that read it. */
struct holding *holding_create(struct job *job, size_t table_count);
/* Takes NULL. */
void holding_destroy(struct holding *holding);

/* Gives an empty table. The types are copied. */
struct held_rows *holding_add(struct holding *holding, size_t table, const enum type *types,
			      size_t column_count);
/* NULL unless the table was added. */
struct held_rows *holding_find(const struct holding *holding, size_t table);

/* Takes batches from any thread, under any worker number. */
struct row_sink *held_sink(struct held_rows *held);
/* After the last push. The rest need a table that is sealed. */
WEIR_MUST_CHECK int held_seal(struct held_rows *held, struct error *err);
uint64_t held_row_count(const struct held_rows *held);
const struct bounds *held_bounds(const struct held_rows *held);
/* For dataplane/exec. */
const struct spool *held_spool(const struct held_rows *held);
