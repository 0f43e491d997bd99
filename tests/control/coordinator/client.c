#include "tests/control/coordinator/client.h"

static void note(void *context, const char *severity, const struct error *notice)
{
	(void)notice;
	g_string_append_printf(((struct client *)context)->said, "[%s] ", severity);
}

static ssize_t give_copy(struct copy_channel *channel, void *bytes, size_t capacity,
			 struct error *err)
{
	struct client *client = CONTAINER_OF(channel, struct client, channel);
	size_t size = MIN(capacity, strlen(client->copy_data));

	(void)err;
	memcpy(bytes, client->copy_data, size);
	client->copy_data += size;
	return (ssize_t)size;
}

static int take_copy(struct copy_channel *channel, struct span row, struct error *err)
{
	(void)err;
	g_string_append_len(CONTAINER_OF(channel, struct client, channel)->said, row.data,
			    (gssize)row.size);
	return 0;
}

void client_open(struct client *client, struct database *database, const char *user)
{
	struct session_options options = {.user = user, .notice = note, .context = client};
	struct error err;

	*client = (struct client){.channel = {give_copy, take_copy}, .said = g_string_new("")};
	assert_ok(session_open(database, &options, &client->session, &err), &err);
}

void client_close(struct client *client)
{
	session_close(client->session);
	g_string_free(client->said, true);
}

static const char *say_error(struct client *client, const struct error *err)
{
	g_string_append_printf(client->said, "ERROR %s", err->sqlstate);
	return client->said->str;
}

static void say_batch(struct client *client, const struct batch *batch)
{
	struct buffer text = {0};

	for (size_t row = 0; row < batch->rows; row++)
		for (size_t i = 0; i < batch->column_count; i++) {
			const struct vector *vector = &batch->columns[i];

			if (!vector_is_null(vector, row))
				value_format(vector->type, vector->values[row],
					     session_zone(client->session), &text);
			buffer_append(&text, i + 1 < batch->column_count ? "," : ";", 1);
		}
	g_string_append_len(client->said, (const char *)text.data, (gssize)text.size);
	buffer_free(&text);
}

static const char *say_result(struct client *client, struct cursor *cursor)
{
	struct batch batch;
	struct error err;
	int rc;

	while ((rc = cursor_next(cursor, NO_DEADLINE, &batch, &err)) == EXECUTION_ROWS)
		say_batch(client, &batch);
	if (rc < 0)
		say_error(client, &err);
	else
		g_string_append(client->said, cursor_tag(cursor));
	cursor_close(cursor);
	return client->said->str;
}

const char *client_read(struct client *client, struct cursor *cursor)
{
	g_string_truncate(client->said, 0);
	return say_result(client, cursor);
}

const char *client_run(struct client *client, struct statement *statement,
		       const struct scalar *parameters)
{
	struct cursor *cursor;
	struct error err;

	g_string_truncate(client->said, 0);
	if (statement_run(statement, parameters, &client->channel, &cursor, &err) < 0)
		return say_error(client, &err);
	return say_result(client, cursor);
}

static int prepare(struct client *client, const char *sql, struct statement **statement,
		   struct error *err)
{
	return statement_prepare(client->session, (struct span){sql, strlen(sql)}, NULL, 0,
				 statement, err);
}

struct statement *client_prepare(struct client *client, const char *sql)
{
	struct statement *statement;
	struct error err;

	assert_ok(prepare(client, sql, &statement, &err), &err);
	return statement;
}

struct cursor *client_start(struct client *client, const char *sql)
{
	struct statement *statement = client_prepare(client, sql);
	struct cursor *cursor;
	struct error err;

	assert_ok(statement_run(statement, NULL, NULL, &cursor, &err), &err);
	statement_free(statement);
	return cursor;
}

const char *client_ask(struct client *client, const char *sql)
{
	struct statement *statement;
	struct error err;

	g_string_truncate(client->said, 0);
	if (prepare(client, sql, &statement, &err) < 0)
		return say_error(client, &err);
	client_run(client, statement, NULL);
	statement_free(statement);
	return client->said->str;
}
