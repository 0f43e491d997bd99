/* Proposes a table for a saved file. */
#pragma once

#include "storage/ingest/header.h"

/* Reads the sample's records that follow the header. */
WEIR_MUST_CHECK int infer_columns(const struct sample *sample, const struct header *header,
				  const struct csv_options *options, struct arena *arena,
				  struct table_column **columns, size_t *count, struct error *err);
