#include "tools/cli/progress.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define DELAY_US 500000
#define PERIOD_US 100000
#define BAR_WIDTH 24
#define ERASE_LINE "\r\033[K"

struct progress_bar {
	const char *unit;
	progress_poll *poll;
	void *context;
	GThread *thread;
	GAsyncQueue *stop;
};

static void append_count(GString *line, double count)
{
	static const char *const prefixes[] = {"", " k", " M", " G", " T", " P", " E"};
	size_t scale = 0;

	for (; count >= 1000 && scale + 1 < G_N_ELEMENTS(prefixes); scale++)
		count /= 1000;
	g_string_append_printf(line, "%.*f%s", scale > 0, count, prefixes[scale]);
}

static void draw(const struct progress_bar *progress, double seconds)
{
	g_autoptr(GString) line = g_string_new(NULL);
	struct winsize window = {0};
	uint64_t done = 0;
	uint64_t total = 0;

	progress->poll(progress->context, &done, &total);
	if (total) {
		double share = MIN((double)done / (double)total, 1);

		g_string_append_c(line, '[');
		for (int i = 0; i < BAR_WIDTH; i++)
			g_string_append_c(line, i < (int)(share * BAR_WIDTH) ? '#' : '.');
		g_string_append_printf(line, "] %3d%%  ", (int)(share * 100));
	}
	g_string_append_printf(line, "%.1f s", seconds);
	if (done && progress->unit) {
		g_string_append(line, "  ");
		append_count(line, (double)done);
		g_string_append_printf(line, " %s  ", progress->unit);
		append_count(line, (double)done / seconds);
		g_string_append_printf(line, " %s/s", progress->unit);
	}
	/* A line that wraps could not be erased. */
	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col)
		g_string_truncate(line, window.ws_col - 1U);
	fprintf(stderr, ERASE_LINE "%s", line->str);
}

static void *run(void *argument)
{
	struct progress_bar *progress = argument;
	gint64 start_us = g_get_monotonic_time();
	bool drawn = false;

	while (!g_async_queue_timeout_pop(progress->stop, drawn ? PERIOD_US : DELAY_US)) {
		draw(progress, (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC);
		drawn = true;
	}
	if (drawn)
		fputs(ERASE_LINE, stderr);
	return NULL;
}

struct progress_bar *progress_start(const char *unit, progress_poll *poll, void *context)
{
	if (!isatty(STDERR_FILENO))
		return NULL;

	struct progress_bar *progress = g_new(struct progress_bar, 1);

	*progress = (struct progress_bar){unit, poll, context, .stop = g_async_queue_new()};
	progress->thread = g_thread_new("progress", run, progress);
	return progress;
}

void progress_stop(struct progress_bar *progress)
{
	if (!progress)
		return;
	g_async_queue_push(progress->stop, progress);
	g_thread_join(progress->thread);
	g_async_queue_unref(progress->stop);
	g_free(progress);
}
