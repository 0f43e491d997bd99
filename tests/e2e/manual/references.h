/* Checks that what a page names exists: the files and headings that it links to, paths in the
 * source, and the options of weir's commands. */
#pragma once

#include "tests/e2e/manual/page.h"

/* Appends a line to `faults` for each that does not. */
void references_check(const struct page *page, GString *faults);
