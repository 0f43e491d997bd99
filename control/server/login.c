#include "control/server/login.h"

#include "control/server/reply.h"
#include "control/server/scram.h"
#include "weir/control/server/server.h"

#define PROTOCOL_MAJOR 3
#define PROTOCOL_OPTION_PREFIX "_pq_."

/* In place of a version. */
enum request_code {
	REQUEST_CANCEL = 1234 << 16 | 5678,
	REQUEST_TLS = 1234 << 16 | 5679,
	REQUEST_GSSAPI = 1234 << 16 | 5680,
};

/* Reads the first message that is not a request for encryption. Each may be made once. */
static int read_startup(struct connection *connection, struct message *message, uint32_t *code,
			struct error *err)
{
	struct wire *wire = &connection->wire;
	bool asked[2] = {false, false};

	for (;;) {
		TRY(wire_read_header(wire, NULL, err));
		if (wire->unread > LOGIN_MESSAGE_SIZE_MAX || wire->unread < sizeof(*code))
			return error_set(err, -EPROTO, "invalid length of startup packet");
		TRY(wire_read_body(wire, LOGIN_MESSAGE_SIZE_MAX, message, err));
		*code = message_int32(message);
		if ((*code != REQUEST_TLS && *code != REQUEST_GSSAPI) || asked[*code - REQUEST_TLS])
			return 0;
		TRY(message_end(message, err));
		asked[*code - REQUEST_TLS] = true;

		bool granted = *code == REQUEST_TLS && connection->service->listener.tls;

		buffer_append(&wire->out, granted ? "S" : "N", 1);
		if (granted)
			TRY(wire_start_tls(wire, connection->service->listener.tls, err));
		wire_flush(wire);
	}
}

/* Adds each name, then its value. */
static int read_parameters(struct message *message, GPtrArray *parameters, struct error *err)
{
	for (const char *name; *(name = message_string(message));) {
		g_ptr_array_add(parameters, g_strdup(name));
		g_ptr_array_add(parameters, g_strdup(message_string(message)));
	}
	return message_end(message, err);
}

static const char *find_parameter(const GPtrArray *parameters, const char *name)
{
	for (unsigned i = parameters->len; i > 0; i -= 2)
		if (strcmp(parameters->pdata[i - 2], name) == 0)
			return parameters->pdata[i - 1];
	return "";
}

/* Tells a client that asks for more than protocol 3.0 what it will not get. */
static void negotiate_version(struct wire *wire, uint32_t version, const GPtrArray *parameters)
{
	g_autoptr(GPtrArray) unknown = g_ptr_array_new();

	for (unsigned i = 0; i < parameters->len; i += 2)
		if (g_str_has_prefix(parameters->pdata[i], PROTOCOL_OPTION_PREFIX))
			g_ptr_array_add(unknown, parameters->pdata[i]);
	if (version == PROTOCOL_MAJOR << 16 && unknown->len == 0)
		return;
	wire_begin(wire, 'v');
	wire_put_int32(wire, PROTOCOL_MAJOR << 16);
	wire_put_int32(wire, unknown->len);
	for (unsigned i = 0; i < unknown->len; i++)
		wire_put_string(wire, unknown->pdata[i]);
	wire_end(wire);
}

/* Words are parted by spaces, and a backslash keeps the character after it. */
static bool next_word(const char **text, GString *word)
{
	const char *next = *text + strspn(*text, " \t\n");

	g_string_truncate(word, 0);
	for (; *next && !strchr(" \t\n", *next); next++) {
		next += *next == '\\' && next[1];
		g_string_append_c(word, *next);
	}
	*text = next;
	return word->len > 0;
}

/* PGOPTIONS: "-c name=value", "-cname=value" or "--name=value", any number of times. */
static int apply_options(struct session *session, const char *options, struct error *err)
{
	g_autoptr(GString) word = g_string_new(NULL);

	while (next_word(&options, word)) {
		bool is_setting =
			g_str_has_prefix(word->str, "-c") || g_str_has_prefix(word->str, "--");
		size_t start = strcmp(word->str, "-c") == 0 && next_word(&options, word) ? 0 : 2;
		char *equals = strchr(word->str, '=');

		if (!is_setting || !equals)
			return error_sql(err, "42601",
					 "invalid option \"%s\": write it like -c name=value",
					 word->str);
		*equals = '\0';
		TRY(session_set_default(session, g_strdelimit(word->str + start, "-", '_'),
					equals + 1, err));
	}
	return 0;
}

/* There is one database, which answers to any name. */
static int apply_parameters(struct session *session, const GPtrArray *parameters, struct error *err)
{
	static const char *const others[] = {"user", "database", "options", NULL};

	TRY(apply_options(session, find_parameter(parameters, "options"), err));
	for (unsigned i = 0; i < parameters->len; i += 2) {
		const char *name = parameters->pdata[i];

		if (strcmp(name, "replication") == 0)
			return error_set(err, -ENOTSUP, "replication is not supported");
		if (!g_strv_contains(others, name) &&
		    !g_str_has_prefix(name, PROTOCOL_OPTION_PREFIX))
			TRY(session_set_default(session, name, parameters->pdata[i + 1], err));
	}
	return 0;
}

static void send_notice(void *wire, const char *severity, const struct error *notice)
{
	reply_report(wire, severity, notice);
}

static int open_session(struct connection *connection, const GPtrArray *parameters,
			struct error *err)
{
	const struct service *service = connection->service;
	struct wire *wire = &connection->wire;
	struct session_options options = {find_parameter(parameters, "user"), send_notice, wire};

	if (!*options.user)
		return error_sql(err, "28000", "the startup packet names no user");
	if (service->listener.requires_tls && !wire->tls)
		return error_sql(err, "28000",
				 "this server needs TLS: connect with sslmode=require");
	TRY(scram_authenticate(connection, options.user, err));
	TRY(session_open(service->database, &options, &connection->session, err));
	TRY(client_attach(connection->client, connection->session, err));
	TRY(apply_parameters(connection->session, parameters, err));
	connection->wants_progress =
		strcmp(find_parameter(parameters, "application_name"), PROGRESS_APPLICATION) == 0;
	wire_begin(wire, 'K');
	wire_put_int32(wire, connection->client->id);
	wire_put_int32(wire, connection->client->secret);
	wire_end(wire);
	reply_ready(wire, connection->session);
	return 0;
}

static int cancel(struct clients *clients, struct message *message, struct error *err)
{
	uint32_t id = message_int32(message);
	uint32_t secret = message_int32(message);

	TRY(message_end(message, err));
	clients_cancel(clients, id, secret);
	return 0;
}

int login_run(struct connection *connection, struct error *err)
{
	g_autoptr(GPtrArray) parameters = g_ptr_array_new_with_free_func(g_free);
	struct message message;
	uint32_t code;

	TRY(read_startup(connection, &message, &code, err));
	if (code == REQUEST_CANCEL)
		return cancel(connection->client->clients, &message, err);
	if (code >> 16 != PROTOCOL_MAJOR)
		return error_set(err, -ENOTSUP, "unsupported protocol %u.%u: the server speaks 3.0",
				 code >> 16, code & UINT16_MAX);
	TRY(read_parameters(&message, parameters, err));
	negotiate_version(&connection->wire, code, parameters);
	TRY(open_session(connection, parameters, err));
	return 1;
}
