/* Runs statements for `weir sql`, in this process or on a server. */
#pragma once

#include "tools/cli/options.h"
#include "tools/cli/printer.h"
#include "tools/cli/progress.h"
#include "weir/control/coordinator/resources.h"

/* Where one statement's input comes from and its output goes. */
struct console {
	struct printer *printer;
	struct progress_bar *progress; /* see console_begin_output() */
	/* Gives the next data for COPY FROM STDIN, borrowed until the next call; none at its end.
	 */
	int (*read_copy)(struct console *console, struct span *data, struct error *err);
	/* Takes each row of COPY TO STDOUT. If it is absent, they are printed. */
	int (*write_copy)(struct console *console, struct span data, struct error *err);
	char tag[64]; /* set by a statement that prints no rows */
};

/* A runner calls this before it writes anything. */
static inline void console_begin_output(struct console *console)
{
	progress_stop(console->progress);
	console->progress = NULL;
}

/* Writes the data of COPY TO STDOUT. */
static inline int console_write(struct console *console, struct span data, struct error *err)
{
	console_begin_output(console);
	return console->write_copy ? console->write_copy(console, data, err)
				   : printer_add_text(console->printer, data, err);
}

struct runner {
	/* Runs one statement, and leaves printer_end() to the caller. An error's position is in
	 * bytes. */
	int (*run)(struct runner *runner, const char *sql, struct console *console,
		   struct error *err);
	/* These two are called from other threads. */
	void (*cancel)(struct runner *runner);
	progress_poll *poll;
	void (*close)(struct runner *runner);
};

/* With no folder the database is temporary. */
WEIR_MUST_CHECK int runner_open_embedded(const char *folder,
					 const struct resource_options *resources,
					 struct runner **runner, struct error *err);
WEIR_MUST_CHECK int runner_open_remote(const char *url, struct runner **runner, struct error *err);

static inline WEIR_MUST_CHECK int runner_open(const struct target *target,
					      const struct resource_options *resources,
					      struct runner **runner, struct error *err)
{
	return target->url ? runner_open_remote(target->url, runner, err)
			   : runner_open_embedded(target->folder, resources, runner, err);
}

/* For interrupt_watch(). */
static inline void runner_cancel(void *runner)
{
	((struct runner *)runner)->cancel(runner);
}
