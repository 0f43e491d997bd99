/* The thread that accepts clients. */
#include "weir/control/server/server.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "control/server/connection.h"
#include "weir/storage/base/log.h"

#define DEFAULT_CONNECTIONS_MAX 100
/* Messages and portals may take one part in this many of the memory, and leave queries the rest. */
#define MEMORY_SHARE 4
#define ACCEPT_PAUSE_US 500000

struct server {
	struct service service;
	struct budget budget;
	struct clients *clients;
	GThread *thread;
};

static void accept_client(struct server *server, int listener)
{
	int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (socket >= 0) {
		clients_add(server->clients, socket);
	} else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
		log_warning("cannot accept a client: %m");
		g_usleep(ACCEPT_PAUSE_US);
	}
}

static void *accept_clients(void *argument)
{
	struct server *server = argument;
	const struct listener *listener = &server->service.listener;
	struct pollfd watched[LISTENER_SOCKETS_MAX];

	for (size_t i = 0; i < listener->socket_count; i++)
		watched[i] = (struct pollfd){listener->sockets[i], POLLIN};
	while (!server->service.is_stopping) {
		poll(watched, listener->socket_count, -1);
		for (size_t i = 0; i < listener->socket_count; i++)
			if (watched[i].revents)
				accept_client(server, watched[i].fd);
	}
	return NULL;
}

int server_start(struct database *database, const struct server_options *options,
		 struct server **server, struct error *err)
{
	struct listener listener;

	TRY(listener_open(&listener, options, err));

	struct server *made = *server = g_new0(struct server, 1);
	struct service *service = &made->service;

	service->listener = listener;
	service->database = database;
	service->budget = &made->budget;
	budget_init(service->budget, database_budget(database),
		    database_budget(database)->limit / MEMORY_SHARE);
	arc4random_buf(service->decoy_key, sizeof(service->decoy_key));
	made->clients = clients_create(options->connections_max ?: DEFAULT_CONNECTIONS_MAX,
				       connection_serve, service);
	made->thread = g_thread_new("listener", accept_clients, made);
	return 0;
}

uint16_t server_port(const struct server *server)
{
	return server->service.listener.port;
}

void server_stop(struct server *server)
{
	struct listener *listener = &server->service.listener;

	server->service.is_stopping = true;
	for (size_t i = 0; i < listener->socket_count; i++)
		shutdown(listener->sockets[i], SHUT_RDWR); /* which also wakes the poll */
	g_thread_join(server->thread);
	clients_destroy(server->clients);
	listener_close(listener);
	g_free(server);
}
