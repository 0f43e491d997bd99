/* The listening sockets, and the thread that accepts clients on them. */
#include "weir/control/server/server.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/server/connection.h"
#include "control/server/tls.h"
#include "weir/storage/base/clock.h"
#include "weir/storage/base/log.h"

#define DEFAULT_CONNECTIONS_MAX 100
#define DEFAULT_PATIENCE_MS 10000
/* Messages and portals may take one part in this many of the memory, and leave queries the rest. */
#define MEMORY_SHARE 4
#define LISTENERS_MAX 8
#define KEEPALIVE_IDLE_S 60
#define KEEPALIVE_INTERVAL_S 10
#define ACCEPT_PAUSE_US 500000

struct server {
	struct service service;
	struct budget budget;
	struct addrinfo *addresses;
	struct pollfd listeners[LISTENERS_MAX];
	size_t listener_count;
	uint16_t port;
	struct clients *clients;
	GThread *thread;
	atomic_bool stopping;
};

static bool is_loopback(const struct sockaddr *address)
{
	if (address->sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
	return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 ==
	       IN_LOOPBACKNET;
}

static in_port_t *port_of(struct sockaddr *address)
{
	if (address->sa_family == AF_INET6)
		return &((struct sockaddr_in6 *)address)->sin6_port;
	return &((struct sockaddr_in *)address)->sin_port;
}

static int configure(struct server *server, const struct server_options *options, struct error *err)
{
	struct service *service = &server->service;
	int failure =
		getaddrinfo(options->host, "0", &(struct addrinfo){.ai_socktype = SOCK_STREAM},
			    &server->addresses);

	if (failure)
		return error_set(err, -EINVAL, "cannot find the address \"%s\": %s", options->host,
				 gai_strerror(failure));
	for (struct addrinfo *next = server->addresses; next; next = next->ai_next)
		service->requires_tls |= !is_loopback(next->ai_addr);
	if (!options->tls_certificate_file != !options->tls_key_file)
		return error_set(err, -EINVAL, "TLS needs both a certificate and a key");
	if (options->tls_key_file)
		return tls_load(options->tls_certificate_file, options->tls_key_file, &service->tls,
				err);
	if (service->requires_tls)
		return error_set(err, -EINVAL,
				 "%s is not a loopback address, so clients need TLS there: give a "
				 "certificate and a key",
				 options->host);
	return 0;
}

static void release(struct server *server)
{
	for (size_t i = 0; i < server->listener_count; i++)
		close(server->listeners[i].fd);
	if (server->addresses)
		freeaddrinfo(server->addresses);
	SSL_CTX_free(server->service.tls);
	g_free(server);
}

int server_check(const struct server_options *options, struct error *err)
{
	struct server *server = g_new0(struct server, 1);
	int rc = configure(server, options, err);

	release(server);
	return rc;
}

static void set_option(int socket, int level, int name, int value)
{
	setsockopt(socket, level, name, &value, sizeof(value));
}

/* Accepted sockets inherit the options. Keepalives free the places of clients whose hosts died. */
static int add_listener(struct server *server, struct addrinfo *address)
{
	int listener = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (listener < 0)
		return -errno;
	set_option(listener, SOL_SOCKET, SO_REUSEADDR, true);
	set_option(listener, SOL_SOCKET, SO_KEEPALIVE, true);
	set_option(listener, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
	set_option(listener, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
	set_option(listener, IPPROTO_TCP, TCP_NODELAY, true);
	*port_of(address->ai_addr) = htons(server->port);
	if (bind(listener, address->ai_addr, address->ai_addrlen) < 0 ||
	    listen(listener, SOMAXCONN) < 0 ||
	    getsockname(listener, address->ai_addr, &address->ai_addrlen) < 0) {
		int rc = -errno;

		close(listener);
		return rc;
	}
	server->port = ntohs(*port_of(address->ai_addr));
	server->listeners[server->listener_count++] = (struct pollfd){listener, POLLIN};
	return 0;
}

/* A name such as localhost may have addresses that this host cannot use. One is enough. */
static int listen_on_addresses(struct server *server, const struct server_options *options,
			       struct error *err)
{
	int rc = 0;

	server->port = options->port;
	for (struct addrinfo *next = server->addresses;
	     next && server->listener_count < LISTENERS_MAX; next = next->ai_next)
		rc = add_listener(server, next);
	if (server->listener_count == 0)
		return error_set(err, rc, "cannot listen on port %u of %s: %s", options->port,
				 options->host, g_strerror(-rc));
	return 0;
}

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

	while (!server->stopping) {
		poll(server->listeners, server->listener_count, -1);
		for (size_t i = 0; i < server->listener_count; i++)
			if (server->listeners[i].revents)
				accept_client(server, server->listeners[i].fd);
	}
	return NULL;
}

int server_start(struct database *database, const struct server_options *options,
		 struct server **server, struct error *err)
{
	struct server *made = g_new0(struct server, 1);
	struct service *service = &made->service;
	int rc = configure(made, options, err);

	if (rc >= 0)
		rc = listen_on_addresses(made, options, err);
	if (rc < 0) {
		release(made);
		return rc;
	}
	service->database = database;
	service->budget = &made->budget;
	budget_init(service->budget, database_budget(database),
		    database_budget(database)->limit / MEMORY_SHARE);
	service->patience_ns = (options->patience_ms ?: DEFAULT_PATIENCE_MS) * NS_PER_MS;
	arc4random_buf(service->decoy_key, sizeof(service->decoy_key));
	made->clients = clients_create(options->connections_max ?: DEFAULT_CONNECTIONS_MAX,
				       connection_serve, service);
	made->thread = g_thread_new("listener", accept_clients, made);
	*server = made;
	return 0;
}

uint16_t server_port(const struct server *server)
{
	return server->port;
}

void server_stop(struct server *server)
{
	server->stopping = true;
	shutdown(server->listeners[0].fd, SHUT_RDWR); /* wakes the poll */
	g_thread_join(server->thread);
	clients_destroy(server->clients);
	release(server);
}
