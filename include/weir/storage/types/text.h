/* Characters of text, which is always valid UTF-8 without NUL. */
#pragma once

#include "weir/storage/types/datum.h"

static inline bool utf8_is_continuation(uint8_t byte)
{
	return (byte & 0xc0) == 0x80;
}

size_t text_length(struct span text);
/* The size of the first `count` characters, or of all if there are fewer. */
size_t text_prefix_size(struct span text, uint64_t count);
/* Fails if text of this size would be past BLOB_SIZE_MAX. */
WEIR_MUST_CHECK int text_check_size(uint64_t size, struct error *err);
