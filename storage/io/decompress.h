/* Undoes gzip or zstd, if a stream's first bytes show either. Streams that were joined end to end
 * read as one. A stream that is cut short, fails its checksum or has other bytes after it is an
 * error. */
#pragma once

#include "weir/storage/io/source.h"

/* The arguments outlive the source, which is closed even if this fails. Errors begin with `name`.
 */
WEIR_MUST_CHECK int decompress_open(struct byte_source *raw, const char *name,
				    struct budget *budget, struct byte_source **plain,
				    struct error *err);
/* Takes NULL. */
void decompress_close(struct byte_source *plain);
