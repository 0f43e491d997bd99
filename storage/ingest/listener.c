#include "storage/ingest/listener.h"

#include <glib.h>

void listener_notify(struct file_listener *listener, const char *file, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *remark = g_strdup_vprintf(format, arguments);
	g_autofree char *message = g_strconcat(file, ": ", remark, NULL);

	va_end(arguments);
	listener->notice(listener, message);
}

void listener_count(struct file_listener *listener, const char *file, uint64_t count,
		    const char *thing, const char *remark)
{
	if (count > 0)
		listener_notify(listener, file, "skipped %" PRIu64 " %s%s%s", count, thing,
				count == 1 ? "" : "s", remark);
}

void listener_left_out(struct file_listener *listener, const char *file, const char *names)
{
	if (names && *names)
		listener_notify(listener, file, "left out what the table has no column for: %s",
				names);
}
