/* Writes rows into segments as a table's arrangement has them. If that gives an order, all the rows
 * of the write are sorted first, within the job's memory. Otherwise they keep the order in which
 * each worker pushed them. The calls are as segment_writer's. */
#pragma once

#include "weir/storage/segment/segment.h"

struct table_writer;

/* `splits` is for segment_writer_distribute(). The arrangement's lists outlive the writer. */
struct table_writer *table_writer_create(struct job *job, struct store *store, uint64_t write,
					 const struct table_column *columns, size_t column_count,
					 const struct arrangement *arrangement, bool splits);
struct row_sink *table_writer_sink(struct table_writer *writer);
/* It uses the job's workers, so none of them may call it from a task. */
WEIR_MUST_CHECK int table_writer_finish(struct table_writer *writer,
					const struct segment_info **segments, size_t *count,
					struct error *err);
/* Takes NULL. */
void table_writer_destroy(struct table_writer *writer);
