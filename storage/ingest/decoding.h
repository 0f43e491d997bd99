/* A source of UTF-8 over a file's bytes, without its byte-order mark. */
#pragma once

#include <iconv.h>

#include "weir/storage/ingest/ingest.h"

struct decoding {
	struct byte_source source;
	struct byte_source *raw;
	const char *name;
	const char *encoding; /* NULL for UTF-8, which passes straight through */
	size_t mark_size;
	iconv_t converter;
	struct buffer input; /* read but not converted */
	bool ended;
	char spare[8]; /* converted, but too much for the last read */
	size_t spare_size;
};

/* A mark overrules `encoding`, which may be NULL. Close the decoding even if this fails. */
WEIR_MUST_CHECK int decoding_open(struct decoding *decoding, struct byte_source *raw,
				  const char *name, const char *encoding, struct error *err);
void decoding_close(struct decoding *decoding);
