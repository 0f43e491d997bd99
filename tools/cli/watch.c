/* `weir watch`: prints a view's windows as they close. It asks where the closed windows end, prints
 * those up to there, and waits on the database for more. */
#include "tools/cli/command.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/visit.h"
#include "weir/storage/types/spelling.h"

enum {
	KEY_FORMAT = 256,
	KEY_FROM,
};

struct watch {
	struct visit visit;
	enum format format;
	const char *view;
	const char *from;
	struct printer *printer;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct watch *watch = state->input;

	switch (key) {
	case KEY_FORMAT:
		watch->format = option_format(state, argument);
		return 0;
	case KEY_FROM:
		watch->from = argument;
		return 0;
	case ARGP_KEY_END:
		if (watch->visit.argument_count == 1)
			watch->view = option_table(state, watch->visit.arguments[0]);
		else
			argp_error(state, "give one view");
		break;
	default:
		break;
	}
	return visit_parse_option(&watch->visit, key, state);
}

static const struct argp watch_argp = {
	(const struct argp_option[]){
		{"format", KEY_FORMAT, "FORMAT", 0,
		 "Print rows as table (the default), csv or json"},
		{"from", KEY_FROM, "TIME", 0,
		 "Begin with the windows that start at TIME or later, even if they are closed "
		 "already; -infinity gives them all"},
		{0},
	},
	parse_option,
	"VIEW",
	"Prints the rows of each window of a materialized view as it closes, until it is "
	"interrupted.",
	visit_children,
};

/* Gives, in quotes, where the view's closed windows end, or `least` if that is later. */
static int find_closed_until(struct visit *visit, const char *view, const char *least,
			     const char **until, struct error *err)
{
	g_autoptr(GPtrArray) rows = visit_rows_new();

	TRY(visit_select(visit,
			 arena_printf(&visit->arena,
				      "SELECT greatest((SELECT closed_until FROM weir.standing"
				      " WHERE name = %s), timestamptz %s)",
				      view, least),
			 rows, err));
	if (rows->len != 1 || g_strv_length(rows->pdata[0]) != 1)
		return error_set(err, -EPROTO, "the server's answer is malformed");
	*until = quote_text(&visit->arena, *(char **)rows->pdata[0]);
	return 0;
}

/* Prints the windows from `from` on that are closed, moves it past them, and waits for more. With
 * no `from` it prints none. */
static int print_and_wait(struct watch *watch, char **from, struct error *err)
{
	struct visit *visit = &watch->visit;
	const char *view = quote_text(&visit->arena, quote_name(&visit->arena, watch->view));
	const char *until = NULL;

	TRY(find_closed_until(visit, quote_text(&visit->arena, watch->view), *from ?: "'-infinity'",
			      &until, err));

	int rc = visit_execute(visit, &(struct console){watch->printer}, err,
			       "SELECT * FROM closed_windows(%s, %s, %s)", view, *from ?: until,
			       until);

	TRY(printer_end(watch->printer, rc, err));
	g_free(*from);
	*from = g_strdup(until);
	return visit_execute(visit, NULL, err, "CALL await_windows(%s, %s)", view, until);
}

static int follow(struct visit *visit, struct error *err)
{
	struct watch *watch = CONTAINER_OF(visit, struct watch, visit);
	g_autofree char *from =
		watch->from ? g_strdup(quote_text(&visit->arena, watch->from)) : NULL;
	int rc = visit_execute(visit, NULL, err, "SET statement_timeout = 0");

	while (rc >= 0) {
		rc = print_and_wait(watch, &from, err);
		arena_reset(&visit->arena);
	}
	return interrupt_pending() ? 0 : rc;
}

int command_watch(int argc, char **argv)
{
	struct watch watch = {0};

	argp_parse(&watch_argp, argc, argv, 0, NULL, &watch);
	watch.printer = printer_create(watch.format, stdout);
	printer_make_running(watch.printer);

	int code = visit_run(&watch.visit, false, follow);

	printer_free(watch.printer);
	return code;
}
