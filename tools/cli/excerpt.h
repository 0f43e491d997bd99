/* Shows where in a statement an error lies. */
#pragma once

#include "weir/storage/base/memory.h"

/* Appends two lines: part of the one that holds byte `offset` of the statement, and a caret under
 * that byte. The statement starts on line `first_line`. */
void excerpt_append(struct buffer *out, const char *sql, size_t offset, size_t first_line);
