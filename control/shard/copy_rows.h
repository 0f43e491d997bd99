/* Reads the rows that a server sends for a binary COPY. */
#pragma once

#include "control/shard/connection.h"
#include "weir/storage/types/builder.h"

/* The COPY has begun, and its columns have the builder's types. Pushes all its rows. */
WEIR_MUST_CHECK int copy_rows_read(struct shard_connection *connection,
				   struct batch_builder *builder, struct row_sink *sink,
				   unsigned worker, struct error *err);
