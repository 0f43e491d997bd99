/* Untrusted text, made fit for a terminal. */
#pragma once

#include "weir/storage/base/memory.h"

/* Appends the text, with an escape such as \n, \x1B or \u202E in place of each control character
 * and each byte that is not UTF-8. Returns the number of terminal columns that it takes. */
size_t display_append(struct buffer *out, struct span text);
/* The same, but newlines and tabs stay. */
void display_append_lines(struct buffer *out, struct span text);
