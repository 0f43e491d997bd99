/* A progress bar on standard error. It shows only on a terminal, and only once the work has gone
 * on for half a second. A thread of its own draws it. */
#pragma once

#include <stdint.h>

struct progress_bar;

/* Called on the bar's thread, ten times a second. A total of 0 means that it is not known. */
typedef void progress_poll(void *context, uint64_t *done, uint64_t *total);

/* `unit` is a plural such as "rows" or "bytes", or NULL to show no count. Returns NULL if there is
 * no terminal. */
struct progress_bar *progress_start(const char *unit, progress_poll *poll, void *context);
/* Erases the bar and frees it. Takes NULL too. */
void progress_stop(struct progress_bar *progress);
