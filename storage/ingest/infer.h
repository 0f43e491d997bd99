/* Proposes a table for a saved file. */
#pragma once

#include "storage/ingest/header.h"

struct proposal {
	size_t count;
	struct table_column *columns;
	const char **remarks; /* for each column: what the user should know of its type, or NULL */
};

/* Reads the sample's records that follow the header. */
WEIR_MUST_CHECK int infer_columns(const struct sample *sample, const struct header *header,
				  const struct file_options *options, struct arena *arena,
				  struct proposal *proposal, struct error *err);
/* The type of each field that is `wanted`, from the sample's flows. */
const enum type *infer_types(const struct sample *sample, const struct header *header,
			     const bool *wanted, const struct file_options *options,
			     struct arena *arena);
