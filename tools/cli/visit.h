/* What `weir backup`, `restore`, `check` and `watch` share: a visit to a TARGET, on which they run
 * statements of their own. */
#pragma once

#include <glib.h>

#include "tools/cli/options.h"
#include "tools/cli/runner.h"

struct visit {
	struct target target;
	struct resource_options resources;
	size_t argument_count;
	char **arguments;
	struct runner *runner;
	struct arena arena;
};

/* Children for the subcommand's argp, whose parser passes on the keys that it does not know. */
extern const struct argp_child visit_children[];
error_t visit_parse_option(struct visit *visit, int key, struct argp_state *state);

typedef int visit_work(struct visit *visit, struct error *err);

/* Opens the TARGET, does the work, which Ctrl-C cancels, and returns the exit code. A missing
 * database is an error unless the visit `creates` it. */
int visit_run(struct visit *visit, bool creates, visit_work *work);

/* Runs a statement. `console` is NULL unless it gives rows or is a COPY. */
WEIR_MUST_CHECK int visit_execute(struct visit *visit, struct console *console, struct error *err,
				  const char *format, ...) WEIR_PRINTF(4, 5);
/* Appends each row of a query that gives no NULL, as a GStrv. */
WEIR_MUST_CHECK int visit_select(struct visit *visit, const char *query, GPtrArray *rows,
				 struct error *err);

static inline GPtrArray *visit_rows_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
}
