/* Runs statements in this process. */
#include <glib.h>

#include "tools/cli/command.h"
#include "tools/cli/runner.h"
#include "weir/control/coordinator/statement.h"

#define PROGRESS_STEPS 1000

struct embedded {
	struct runner runner;
	struct database *database;
	struct session *session;
};

struct copy {
	struct copy_channel channel;
	struct console *console;
	struct span unread;
};

static ssize_t read_copy(struct copy_channel *channel, void *bytes, size_t capacity,
			 struct error *err)
{
	struct copy *copy = CONTAINER_OF(channel, struct copy, channel);

	if (copy->unread.size == 0)
		TRY(copy->console->read_copy(copy->console, &copy->unread, err));

	size_t size = MIN(capacity, copy->unread.size);

	if (size) {
		memcpy(bytes, copy->unread.data, size);
		copy->unread = (struct span){(const char *)copy->unread.data + size,
					     copy->unread.size - size};
	}
	return (ssize_t)size;
}

static int write_copy(struct copy_channel *channel, struct span row, struct error *err)
{
	return console_write(CONTAINER_OF(channel, struct copy, channel)->console, row, err);
}

static int print_rows(struct cursor *cursor, const struct zone *zone, struct console *console,
		      struct error *err)
{
	for (;;) {
		struct batch batch;
		int state = cursor_next(cursor, NO_DEADLINE, &batch, err);

		console_begin_output(console);
		if (state != EXECUTION_ROWS)
			return MIN(state, 0);
		TRY(printer_add_batch(console->printer, &batch, zone, err));
	}
}

static int run_statement(struct embedded *embedded, struct statement *statement,
			 struct console *console, struct error *err)
{
	const struct statement_shape *shape = statement_shape(statement);
	struct copy copy = {{read_copy, write_copy}, console};
	struct cursor *cursor;
	int rc = 0;

	if (shape->parameter_count)
		return error_sql(err, "42P02", "there is no parameter $%zu",
				 shape->parameter_count);
	TRY(statement_run(statement, NULL, &copy.channel, &cursor, err));
	if (shape->result == RESULT_ROWS) {
		printer_begin(console->printer, shape->columns, shape->column_count);
		rc = print_rows(cursor, session_zone(embedded->session), console, err);
	} else {
		g_strlcpy(console->tag, cursor_tag(cursor), sizeof(console->tag));
	}
	cursor_close(cursor);
	return rc;
}

static int run(struct runner *runner, const char *sql, struct console *console, struct error *err)
{
	struct embedded *embedded = CONTAINER_OF(runner, struct embedded, runner);
	struct statement *statement;

	TRY(statement_prepare(embedded->session, (struct span){sql, strlen(sql)}, NULL, 0,
			      &statement, err));

	int rc = run_statement(embedded, statement, console, err);

	statement_free(statement);
	return rc;
}

static void cancel(struct runner *runner)
{
	session_cancel(CONTAINER_OF(runner, struct embedded, runner)->session);
}

static void poll_progress(void *runner, uint64_t *done, uint64_t *total)
{
	double share = session_progress(CONTAINER_OF(runner, struct embedded, runner)->session);

	if (share > 0) {
		*done = (uint64_t)(share * PROGRESS_STEPS);
		*total = PROGRESS_STEPS;
	}
}

static void close_embedded(struct runner *runner)
{
	struct embedded *embedded = CONTAINER_OF(runner, struct embedded, runner);

	if (embedded->session)
		session_close(embedded->session);
	database_close(embedded->database);
	g_free(embedded);
}

static void print_notice(void *context, const char *severity, const struct error *notice)
{
	(void)context;
	command_note("%s:  %s", severity, notice->message);
}

int runner_open_embedded(const char *folder, const struct resource_options *resources,
			 struct runner **runner, struct error *err)
{
	struct database *database;

	TRY(database_open(&(struct database_options){folder, *resources}, &database, err));

	struct embedded *embedded = g_new(struct embedded, 1);

	*embedded = (struct embedded){{run, cancel, poll_progress, close_embedded}, database};

	int rc = session_open(
		database, &(struct session_options){.notice = print_notice, .may_read_files = true},
		&embedded->session, err);

	if (rc < 0)
		close_embedded(&embedded->runner);
	else
		*runner = &embedded->runner;
	return rc;
}
