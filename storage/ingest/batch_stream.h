/* Reads COPY's weir format. */
#pragma once

#include "weir/storage/ingest/ingest.h"

WEIR_MUST_CHECK int batch_stream_read(struct job *job, struct byte_source *source,
				      const struct ingest_target *target, uint64_t *rows,
				      struct error *err);
