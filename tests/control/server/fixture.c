#include "tests/control/server/fixture.h"

#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/server/wire.h"
#include "weir/control/coordinator/database.h"

#define PATIENCE_MS 60000

struct fixture fixture_start(struct server_options options)
{
	struct fixture fixture;
	struct error err;

	signal(SIGPIPE, SIG_IGN);
	options.host = options.host ?: "127.0.0.1";
	assert_ok(database_open(&(struct database_options){.resources.memory_limit = 256 * MIB},
				&fixture.database, &err),
		  &err);
	assert_ok(database_set_administrator(fixture.database, "weir", FIXTURE_PASSWORD, &err),
		  &err);
	assert_ok(server_start(fixture.database, &options, &fixture.server, &err), &err);
	fixture.port = server_port(fixture.server);
	return fixture;
}

void fixture_stop(struct fixture *fixture)
{
	server_stop(fixture->server);
	database_close(fixture->database);
}

PGconn *fixture_connect(const struct fixture *fixture, const char *settings)
{
	g_autofree char *all =
		g_strdup_printf("host=127.0.0.1 port=%u user=weir password=" FIXTURE_PASSWORD
				" gssencmode=disable %s",
				fixture->port, settings);

	return PQconnectdb(all);
}

int fixture_dial(const struct fixture *fixture)
{
	struct sockaddr_in address = {AF_INET, htons(fixture->port), {htonl(INADDR_LOOPBACK)}};
	int dialled = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_int_equal(connect(dialled, (struct sockaddr *)&address, sizeof(address)), 0);
	return dialled;
}

struct server_options make_tls_files(const char *folder)
{
	g_autofree char *certificate = g_build_filename(folder, "certificate.pem", NULL);
	g_autofree char *key = g_build_filename(folder, "key.pem", NULL);
	struct outcome made = process_run(
		ARGUMENTS("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "group:P-256",
			  "-noenc", "-subj", "/CN=localhost", "-out", certificate, "-keyout", key),
		NULL);

	assert_status(&made, 0);
	outcome_free(&made);
	return (struct server_options){.tls_certificate_file = g_intern_string(certificate),
				       .tls_key_file = g_intern_string(key)};
}

void enter_private_network(void)
{
	if (unshare(CLONE_NEWNET) < 0) {
		print_message("skipped: a private network needs root\n");
		skip();
	}

	int control = socket(AF_INET, SOCK_DGRAM, 0);

	assert_int_equal(ioctl(control, SIOCSIFFLAGS,
			       &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}),
			 0);
	close(control);
}

void run_sql(PGconn *connection, const char *sql)
{
	PGresult *result = PQexec(connection, sql);
	ExecStatusType status = PQresultStatus(result);

	PQclear(result);
	if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK)
		fail_msg("%.200s: %s", sql, PQerrorMessage(connection));
}

void create_numbers(PGconn *connection)
{
	g_autoptr(GString) sql = g_string_new("CREATE TABLE n (i int); INSERT INTO n VALUES (1)");

	for (int i = 2; i <= 1000; i++)
		g_string_append_printf(sql, ", (%d)", i);
	run_sql(connection, sql->str);
}

void raw_send(int socket, const struct raw_message *messages)
{
	struct wire wire;

	wire_init(&wire, socket, NULL);
	for (; messages->body; messages++) {
		if (messages->type)
			wire_begin(&wire, messages->type);
		buffer_append(&wire.out, messages->body, messages->size);
		if (messages->type)
			wire_end(&wire);
	}
	wire_flush(&wire);
	wire_finish(&wire);
}

/* Takes no byte past those asked for, which a later call may want. */
static bool receive(int socket, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		assert_int_equal(poll(&(struct pollfd){socket, POLLIN}, 1, PATIENCE_MS), 1);

		ssize_t step = recv(socket, (char *)bytes + done, size - done, 0);

		if (step <= 0)
			return false;
		done += (size_t)step;
	}
	return true;
}

static void summarise_report(GString *text, struct message *message)
{
	for (uint8_t code; (code = message_byte(message));) {
		const char *value = message_string(message);

		if (code == 'C' || code == 'P')
			g_string_append_printf(text, "%s%s", code == 'P' ? "@" : "", value);
	}
}

static void summarise_item(GString *text, char type, struct message *message)
{
	if (type == 'T') {
		message_string(message);
		message_bytes(message, 6);
		g_string_append_printf(text, "%u/", message_int32(message));
		message_bytes(message, 6);
		g_string_append_printf(text, "%u", message_int16(message));
		return;
	}

	uint32_t number = message_int32(message);

	if (type == 't' || number == UINT32_MAX) {
		g_string_append_printf(text, type == 't' ? "%u" : "NULL", number);
		return;
	}

	struct span value = message_bytes(message, number);

	for (const uint8_t *byte = value.data; value.size--; byte++)
		g_string_append_printf(text, g_ascii_isprint(*byte) ? "%c" : "\\%02x", *byte);
}

static void summarise(GString *text, char type, struct message *message)
{
	g_string_append_printf(text, "%s%c", text->len ? " " : "", type);
	if (!strchr("ENTDtCZd", type))
		return;
	g_string_append_c(text, '(');
	if (type == 'E' || type == 'N')
		summarise_report(text, message);
	else if (strchr("CZd", type))
		g_string_append_printf(text, "%.*s", (int)message->left, message->next);
	else
		for (unsigned i = 0, count = message_int16(message); i < count; i++)
			summarise_item(g_string_append(text, i ? "," : ""), type, message);
	assert_false(message->spoiled);
	g_string_append_c(text, ')');
}

char *raw_receive(int socket, char last_type)
{
	GString *text = g_string_new(NULL);

	for (char type = -1; type != last_type;) {
		uint32_t length;

		if (!receive(socket, &type, 1) || !receive(socket, &length, sizeof(length))) {
			g_string_append(text, text->len ? " closed" : "closed");
			break;
		}
		length = be32toh(length) - sizeof(length);

		uint8_t *body = g_malloc(length + 1);

		assert_true(receive(socket, body, length));
		if (type != 'S')
			summarise(text, type, &(struct message){body, length});
		g_free(body);
	}
	return g_string_free(text, false);
}
