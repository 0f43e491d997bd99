/* Writes JSON. */
#pragma once

#include "weir/storage/base/memory.h"

/* Appends UTF-8 text as a string, with its quotes. */
void json_append_string(struct buffer *out, struct span text);
