/* A connection's life: the login, then one message after another. */
#include "control/server/connection.h"

#include "control/server/extended.h"
#include "control/server/login.h"
#include "control/server/portal.h"
#include "control/server/reply.h"
#include "weir/storage/base/clock.h"
#include "weir/storage/base/log.h"

static int run_statement(struct connection *connection, struct span text, long characters_before,
			 struct error *err)
{
	struct prepared *prepared;

	TRY(prepared_create(connection, text, characters_before, NULL, 0, &prepared, err));

	const struct statement_shape *shape = prepared->shape;
	struct portal *portal = portal_create(prepared);
	int rc;

	prepared_release(prepared);
	if (shape->parameter_count) {
		rc = error_sql(err, "42P02", "there is no parameter $%zu", shape->parameter_count);
	} else {
		if (shape->result == RESULT_ROWS)
			reply_describe(&connection->wire, shape, NULL);
		rc = portal_run(connection, portal, UINT64_MAX, err);
	}
	portal_free(portal);
	return rc;
}

static int run_script(struct connection *connection, const char *script, struct error *err)
{
	g_autofree struct span *statements = NULL;
	const char *counted = script;
	long characters = 0;
	size_t count;
	int rc = statement_split(connection->session, script, &statements, &count, err);

	if (rc < 0) {
		prepared_locate(script, 0, err);
		return rc;
	}
	if (count == 0)
		wire_put_empty(&connection->wire, 'I');
	for (size_t i = 0; i < count; i++) {
		characters += g_utf8_strlen(counted, (const char *)statements[i].data - counted);
		counted = statements[i].data;
		TRY(run_statement(connection, statements[i], characters, err));
	}
	return 0;
}

static int simple_query(struct connection *connection, struct message *message, struct error *err)
{
	const char *script = message_string(message);

	TRY(message_end(message, err));
	g_hash_table_remove(connection->portals, "");
	g_hash_table_remove(connection->statements, "");

	/* A COPY reads more messages, and the script must outlast them. */
	struct buffer body = wire_take_body(&connection->wire);
	int rc = run_script(connection, script, err);

	buffer_free(&body);
	return rc;
}

static int refuse_function_call(struct connection *connection, struct message *message,
				struct error *err)
{
	(void)connection, (void)message;
	return error_set(err, -ENOTSUP, "the function call protocol is not supported");
}

static int sync_query(struct connection *connection, struct message *message, struct error *err)
{
	(void)connection;
	return message_end(message, err);
}

static int flush_output(struct connection *connection, struct message *message, struct error *err)
{
	wire_flush(&connection->wire);
	return message_end(message, err);
}

static const struct request {
	message_handler *handle; /* absent for what is left over from a COPY that failed */
	char type;
	bool ends_query; /* ReadyForQuery follows it */
} requests[] = {
	{simple_query, 'Q', true},
	{extended_parse, 'P'},
	{extended_bind, 'B'},
	{extended_describe, 'D'},
	{extended_execute, 'E'},
	{extended_close, 'C'},
	{sync_query, 'S', true},
	{flush_output, 'H'},
	{refuse_function_call, 'F', true},
	{NULL, 'd'},
	{NULL, 'c'},
	{NULL, 'f'},
};

static const struct request *find_request(char type)
{
	for (size_t i = 0; i < COUNT_OF(requests); i++)
		if (requests[i].type == type)
			return &requests[i];
	return NULL;
}

/* Fails only if the connection cannot go on. */
static int serve_request(struct connection *connection, const struct request *request,
			 struct error *err)
{
	struct wire *wire = &connection->wire;
	struct message message;
	int rc = wire_read_body(wire, MESSAGE_SIZE_MAX, &message, err);

	if (rc >= 0)
		rc = request->handle(connection, &message, err);
	if (rc < 0) {
		if (wire->failure || wire->out_of_step || connection->service->is_stopping)
			return rc;
		session_fail_transaction(connection->session);
		reply_report(wire, "ERROR", err);
		if (!request->ends_query)
			wire_flush(wire);
	}
	connection->awaits_sync = rc < 0 && !request->ends_query;
	if (request->ends_query) {
		/* Portals last as long as their transaction. */
		if (session_transaction_status(connection->session) == TRANSACTION_IDLE)
			g_hash_table_remove_all(connection->portals);
		reply_ready(wire, connection->session);
	}
	return 0;
}

static int converse(struct connection *connection, struct error *err)
{
	struct wire *wire = &connection->wire;

	wire->deadline_ns = clock_now_ns() + connection->service->listener.patience_ns;

	int logged_in = login_run(connection, err);

	if (logged_in <= 0)
		return logged_in;
	wire->deadline_ns = 0;
	for (;;) {
		char type;

		TRY(wire_read_header(wire, &type, err));
		if (connection->service->is_stopping)
			return -ESHUTDOWN;
		if (type == 'X')
			return 0;

		const struct request *request = find_request(type);

		if (!request)
			return wire_refuse_type(wire, type, err);
		if (request->handle && (!connection->awaits_sync || type == 'S'))
			TRY(serve_request(connection, request, err));
		if (wire->in_start == wire->in_end)
			stack_trim();
	}
}

static void say_farewell(struct connection *connection, const struct error *err)
{
	static const struct error stopping = {
		"57P01", .message = "terminating connection because the server is shutting down"};
	struct wire *wire = &connection->wire;

	if (connection->service->is_stopping) {
		wire_resume_output(wire);
		err = &stopping;
	} else if (wire->failure != -ECONNRESET) {
		log_warning("dropped the client at %s: %.300s", peer_to_text(wire->socket).text,
			    err->message);
	}
	reply_report(wire, "FATAL", err);
}

void connection_serve(void *context, struct client *client)
{
	struct connection connection = {
		.service = context,
		.client = client,
		.statements =
			g_hash_table_new_full(g_str_hash, g_str_equal, g_free, prepared_release),
		.portals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, portal_free),
	};
	struct error err;

	wire_init(&connection.wire, client->socket, connection.service->budget);

	int rc = converse(&connection, &err);

	g_hash_table_destroy(connection.portals);
	g_hash_table_destroy(connection.statements);
	client_detach(client);
	if (connection.session)
		session_close(connection.session);
	/* The list of clients no longer hangs up on this client, so the last words must not wait
	 * for it. */
	connection.wire.deadline_ns = clock_now_ns();
	if (rc < 0)
		say_farewell(&connection, &err);
	wire_flush(&connection.wire);
	wire_finish(&connection.wire);
}
