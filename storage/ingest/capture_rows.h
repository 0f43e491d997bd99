/* Turns captures into rows: one for each IP packet, or for each flow that their NetFlow exports
 * describe. Templates are kept from one file to the next. The calls are those of flow_files.h. */
#pragma once

#include "weir/storage/capture/packet.h"
#include "weir/storage/ingest/csv_file.h"

struct capture_rows;

struct capture_rows *capture_rows_create(struct job *job, struct csv_listener *listener);
void capture_rows_destroy(struct capture_rows *rows);

WEIR_MUST_CHECK int capture_rows_open(struct capture_rows *rows, struct lookahead *file,
				      const char *name, enum file_format format, struct error *err);
const struct column *capture_rows_columns(const struct capture_rows *rows, size_t *count);
WEIR_MUST_CHECK int capture_rows_read(struct capture_rows *rows, const struct ingest_target *target,
				      struct error *err);
WEIR_MUST_CHECK int capture_rows_finish(struct capture_rows *rows, struct error *err);
