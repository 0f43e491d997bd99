/* Tries a page's blocks as a reader would. docs/contributing.md says how each kind is treated. */
#pragma once

#include <stdbool.h>

#include "tests/e2e/manual/page.h"

/* A home folder, with links to the checkout's build/weir and docs, and a shell whose
 * variables and working folder last from one block to the next. */
struct reader {
	char *home;
	GPtrArray *replacements;
};

void reader_open(struct reader *reader);
/* Also stops any cluster that the examples have left running. */
void reader_close(struct reader *reader);

/* Later blocks have `actual` where the page has `written`, such as another host's name. */
void reader_replace(struct reader *reader, const char *written, const char *actual);
/* Runs commands that the page takes for granted. They must succeed. */
void reader_prepare(const struct reader *reader, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Returns false, and appends the cause to `faults`, if the block does not do what the page says. */
bool example_try(const struct reader *reader, const struct block *block, GString *faults);
