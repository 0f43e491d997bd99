#include "tools/cli/lookout.h"

#include <fcntl.h>
#include <glib.h>
#include <libpq-events.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define ROUND_MS 1000
#define SILENCE_MS 2000

struct lookout {
	PQconninfoOption *options;
	unsigned own_host; /* its place in the URL */
	unsigned host_count;
	int socket; /* a copy, so that the number is not reused under the thread */
	int stop;
	GThread *thread;
};

enum answer {
	ANSWER_NONE,
	ANSWER_REFUSAL,
	ANSWER_WELCOME,
};

/* The option's value for one host, for g_free(). */
static char *value_for(const PQconninfoOption *option, unsigned host)
{
	static const char *const lists[] = {"host", "hostaddr", "port", NULL};

	if (!option->val || !g_strv_contains(lists, option->keyword) || !strchr(option->val, ','))
		return g_strdup(option->val);

	g_auto(GStrv) values = g_strsplit(option->val, ",", 0);

	return g_strdup(values[host]);
}

static PGconn *start_login(const struct lookout *lookout, unsigned host)
{
	g_autoptr(GPtrArray) keywords = g_ptr_array_new();
	g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);

	for (const PQconninfoOption *option = lookout->options; option->keyword; option++) {
		g_ptr_array_add(keywords, option->keyword);
		g_ptr_array_add(values, value_for(option, host));
	}
	g_ptr_array_add(keywords, NULL);
	return PQconnectStartParams((const char **)keywords->pdata, (const char **)values->pdata,
				    false);
}

static enum answer ask(const struct lookout *lookout, unsigned host)
{
	PGconn *login = start_login(lookout, host);
	PostgresPollingStatusType state = PGRES_POLLING_WRITING;
	enum answer answer = ANSWER_NONE;

	while (PQstatus(login) != CONNECTION_BAD && PQstatus(login) != CONNECTION_OK) {
		struct pollfd watched[] = {
			{PQsocket(login), state == PGRES_POLLING_READING ? POLLIN : POLLOUT},
			{lookout->stop, POLLIN}};

		if (poll(watched, G_N_ELEMENTS(watched), SILENCE_MS) == 0 || watched[1].revents) {
			answer = ANSWER_NONE;
			break;
		}
		if (state == PGRES_POLLING_READING)
			answer = ANSWER_REFUSAL;
		state = PQconnectPoll(login);
	}
	if (PQstatus(login) == CONNECTION_OK)
		answer = ANSWER_WELCOME;
	PQfinish(login);
	return answer;
}

static bool is_replaced(const struct lookout *lookout)
{
	for (unsigned host = 0; host < lookout->host_count; host++)
		if (host != lookout->own_host && ask(lookout, host) == ANSWER_WELCOME)
			return ask(lookout, lookout->own_host) == ANSWER_NONE;
	return false;
}

static void *keep_watch(void *context)
{
	struct lookout *lookout = context;

	while (poll(&(struct pollfd){lookout->stop, POLLIN}, 1, ROUND_MS) <= 0)
		if (is_replaced(lookout)) {
			shutdown(lookout->socket, SHUT_RDWR);
			break;
		}
	return NULL;
}

static const PQconninfoOption *find_option(const PQconninfoOption *options, const char *keyword)
{
	while (strcmp(options->keyword, keyword) != 0)
		options++;
	return options;
}

static void find_hosts(struct lookout *lookout, const PGconn *connection)
{
	g_auto(GStrv) hosts = g_strsplit(find_option(lookout->options, "host")->val ?: "", ",", 0);

	lookout->host_count = g_strv_length(hosts);
	for (unsigned host = 0; host < lookout->host_count; host++) {
		g_autofree char *port = value_for(find_option(lookout->options, "port"), host);

		if (strcmp(hosts[host], PQhost(connection)) == 0 &&
		    strcmp(port ?: "", PQport(connection)) == 0)
			lookout->own_host = host;
	}
}

static struct lookout *start(PGconn *connection)
{
	struct lookout *lookout = g_new(struct lookout, 1);

	*lookout = (struct lookout){PQconninfo(connection),
				    .socket = fcntl(PQsocket(connection), F_DUPFD_CLOEXEC, 0),
				    .stop = eventfd(0, EFD_CLOEXEC)};
	find_hosts(lookout, connection);
	lookout->thread = g_thread_new("lookout", keep_watch, lookout);
	return lookout;
}

static void stop(struct lookout *lookout)
{
	eventfd_write(lookout->stop, 1);
	g_thread_join(lookout->thread);
	close(lookout->stop);
	close(lookout->socket);
	PQconninfoFree(lookout->options);
	g_free(lookout);
}

static int on_event(PGEventId event, void *details, void *context)
{
	PGconn *connection = context;

	(void)details;
	if (event == PGEVT_CONNRESET || event == PGEVT_CONNDESTROY)
		stop(PQinstanceData(connection, on_event));
	if (event == PGEVT_REGISTER || event == PGEVT_CONNRESET)
		PQsetInstanceData(connection, on_event, start(connection));
	return true;
}

void lookout_post(PGconn *connection)
{
	PQregisterEventProc(connection, on_event, "lookout", connection);
}
