/* Sizes as people write them. */
#pragma once

#include "weir/storage/base/error.h"

/* Reads a number of bytes, with an optional K, M, G or T (powers of 1024) in either case, which
 * "B" or "iB" may follow: "4096", "256M", "1.5G", "64kB". */
WEIR_MUST_CHECK int size_parse(const char *text, size_t *size, struct error *err);
