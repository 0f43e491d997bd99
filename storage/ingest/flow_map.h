/* Applies a flow format's rules to a file's header. */
#pragma once

#include <glib.h>

#include "storage/ingest/infer.h"

/* Proposes the flow columns, and then the file's other fields. */
WEIR_MUST_CHECK int flow_map_infer(const struct sample *sample, const struct header *header,
				   const struct file_options *options, struct arena *arena,
				   struct proposal *proposal, struct error *err);

/* Whether one of the format's rules feeds a column of this name from a field of another. */
bool flow_map_feeds(const struct text_format *format, const char *column);

/* Sets the mapping's fields and uses, for its target. A field goes to the column that its rule
 * names, or else to one of its own name. `left_out` gets the names that found neither. */
WEIR_MUST_CHECK int flow_map(const struct text_format *format, const struct header *header,
			     struct arena *arena, struct mapping *mapping, GString *left_out,
			     struct error *err);
