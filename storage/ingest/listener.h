/* Words notices about a file. */
#pragma once

#include "weir/storage/ingest/options.h"

void listener_notify(struct file_listener *listener, const char *file, const char *format, ...)
	WEIR_PRINTF(3, 4);
/* "skipped 2 THINGs" and then the remark, unless the count is 0. */
void listener_count(struct file_listener *listener, const char *file, uint64_t count,
		    const char *thing, const char *remark);
/* Says nothing if `names` is NULL or empty. */
void listener_left_out(struct file_listener *listener, const char *file, const char *names);
