#include "control/server/portal.h"

#include <stdio.h>

#include "control/server/copy.h"
#include "control/server/reply.h"
#include "weir/control/server/server.h"
#include "weir/storage/base/clock.h"

#define TICK_NS (100 * NS_PER_MS)

struct portal *portal_create(struct prepared *prepared)
{
	struct portal *portal = g_new(struct portal, 1);

	*portal = (struct portal){prepared_acquire(prepared), {.budget = prepared->budget}};
	return portal;
}

void portal_free(void *pointer)
{
	struct portal *portal = pointer;

	g_clear_pointer(&portal->cursor, cursor_close);
	prepared_release(portal->prepared);
	arena_free(&portal->arena);
	g_free(portal);
}

/* While a query runs, the rows so far go out, and a client that has left is noticed. */
static void tick(struct connection *connection)
{
	if (connection->wants_progress) {
		char done[16];

		snprintf(done, sizeof(done), "%d",
			 (int)(session_progress(connection->session) * PROGRESS_WHOLE));
		reply_setting(&connection->wire, PROGRESS_PARAMETER, done);
	}
	wire_flush(&connection->wire);
	wire_probe(&connection->wire);
}

/* Returns EXECUTION_ROWS or EXECUTION_DONE. */
static int next_batch(struct connection *connection, struct portal *portal, uint64_t *tick_ns,
		      struct error *err)
{
	int state;

	do {
		if (clock_now_ns() >= *tick_ns) {
			tick(connection);
			*tick_ns = clock_now_ns() + TICK_NS;
		}
		TRY(wire_check(&connection->wire, err));
		state = cursor_next(portal->cursor, *tick_ns, &portal->batch, err);
	} while (state == EXECUTION_PENDING);
	portal->next_row = 0;
	return state;
}

/* A SELECT's tag counts the rows of its last run only. */
static void complete(struct connection *connection, struct portal *portal, uint64_t rows)
{
	const char *tag = portal->cursor ? cursor_tag(portal->cursor) : "SELECT";

	if (portal->prepared->shape->result == RESULT_ROWS && g_str_has_prefix(tag, "SELECT")) {
		char counted[32];

		snprintf(counted, sizeof(counted), "SELECT %" PRIu64, rows);
		reply_complete(&connection->wire, counted);
	} else {
		reply_complete(&connection->wire, tag);
	}
	g_clear_pointer(&portal->cursor, cursor_close);
}

static int send_rows(struct connection *connection, struct portal *portal, uint64_t row_limit,
		     struct error *err)
{
	const struct zone *zone = session_zone(connection->session);
	uint64_t tick_ns = clock_now_ns() + TICK_NS;
	uint64_t rows = 0;

	while (portal->cursor) {
		for (; portal->next_row < portal->batch.rows && rows < row_limit; rows++)
			TRY(reply_row(&connection->wire, &portal->batch, portal->next_row++,
				      portal->binary, zone, err));
		if (rows == row_limit) {
			wire_put_empty(&connection->wire, 's');
			return 0;
		}

		int state = next_batch(connection, portal, &tick_ns, err);

		TRY(state);
		if (state == EXECUTION_DONE)
			break;
	}
	complete(connection, portal, rows);
	return 0;
}

static int deallocate(struct connection *connection, const char *name, struct error *err)
{
	if (!*name)
		g_hash_table_remove_all(connection->statements);
	else if (!g_hash_table_remove(connection->statements, name))
		return prepared_missing(name, err);
	return 0;
}

static int resume(struct connection *connection, struct portal *portal, uint64_t row_limit,
		  struct error *err)
{
	if (session_transaction_status(connection->session) == TRANSACTION_FAILED)
		return error_sql(err, "25P02",
				 "current transaction is aborted, commands ignored until end of "
				 "transaction block");
	if (portal->prepared->shape->result != RESULT_ROWS)
		return error_sql(err, "55000", "the portal has already run");
	return send_rows(connection, portal, row_limit, err);
}

static int start(struct connection *connection, struct portal *portal, uint64_t row_limit,
		 struct error *err)
{
	const struct prepared *prepared = portal->prepared;

	if (prepared->shape->result == RESULT_EMPTY) {
		wire_put_empty(&connection->wire, 'I');
		return 0;
	}
	portal->started = true;
	TRY(copy_run(connection, prepared->statement, portal->parameters, &portal->cursor, err));
	if (prepared->shape->result == RESULT_ROWS)
		return send_rows(connection, portal, row_limit, err);
	if (prepared->shape->deallocates)
		TRY(deallocate(connection, prepared->shape->deallocates, err));
	complete(connection, portal, 0);
	return 0;
}

int portal_run(struct connection *connection, struct portal *portal, uint64_t row_limit,
	       struct error *err)
{
	int rc = (portal->started ? resume : start)(connection, portal, row_limit, err);

	if (rc < 0)
		prepared_locate(portal->prepared->text, portal->prepared->characters_before, err);
	return rc;
}
