#include "control/server/listener.h"

#include <glib.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include "control/server/tls.h"
#include "weir/storage/base/clock.h"

#define DEFAULT_PATIENCE_MS 10000
#define KEEPALIVE_IDLE_S 60
#define KEEPALIVE_INTERVAL_S 10

typedef struct addrinfo addresses;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addresses, freeaddrinfo)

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

static int configure(struct listener *listener, const struct server_options *options,
		     addresses **found, struct error *err)
{
	int failure =
		getaddrinfo(options->host, "0", &(addresses){.ai_socktype = SOCK_STREAM}, found);

	*listener = (struct listener){.patience_ns = (options->patience_ms ?: DEFAULT_PATIENCE_MS) *
						     NS_PER_MS,
				      .port = options->port};
	if (failure)
		return error_set(err, -EINVAL, "cannot find the address \"%s\": %s", options->host,
				 gai_strerror(failure));
	for (const addresses *next = *found; next; next = next->ai_next)
		listener->requires_tls |= !is_loopback(next->ai_addr);
	if (!options->tls_certificate_file != !options->tls_key_file)
		return error_set(err, -EINVAL, "TLS needs both a certificate and a key");
	if (options->tls_key_file)
		return tls_load(options->tls_certificate_file, options->tls_key_file,
				&listener->tls, err);
	if (listener->requires_tls)
		return error_set(err, -EINVAL,
				 "%s is not a loopback address, so clients need TLS there: give a "
				 "certificate and a key",
				 options->host);
	return 0;
}

int server_check(const struct server_options *options, struct error *err)
{
	g_autoptr(addresses) found = NULL;
	struct listener listener;

	TRY(configure(&listener, options, &found, err));
	listener_close(&listener);
	return 0;
}

static void set_option(int socket, int level, int name, int value)
{
	setsockopt(socket, level, name, &value, sizeof(value));
}

/* Accepted sockets inherit the options. Keepalives free the places of clients whose hosts died. */
static int add_socket(struct listener *listener, addresses *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, true);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, true);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
	set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, true);
	*port_of(address->ai_addr) = htons(listener->port);
	if (bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, address->ai_addr, &address->ai_addrlen) < 0) {
		int rc = -errno;

		close(fd);
		return rc;
	}
	listener->port = ntohs(*port_of(address->ai_addr));
	listener->sockets[listener->socket_count++] = fd;
	return 0;
}

/* A name such as localhost may have addresses that this host cannot use. One is enough. */
int listener_open(struct listener *listener, const struct server_options *options,
		  struct error *err)
{
	g_autoptr(addresses) found = NULL;
	int rc = 0;

	TRY(configure(listener, options, &found, err));
	for (addresses *next = found; next && listener->socket_count < LISTENER_SOCKETS_MAX;
	     next = next->ai_next)
		rc = add_socket(listener, next);
	if (listener->socket_count)
		return 0;
	listener_close(listener);
	return error_set(err, rc, "cannot listen on port %u of %s: %s", options->port,
			 options->host, g_strerror(-rc));
}

void listener_close(struct listener *listener)
{
	while (listener->socket_count)
		close(listener->sockets[--listener->socket_count]);
	g_clear_pointer(&listener->tls, SSL_CTX_free);
}

struct peer_text peer_to_text(int socket)
{
	struct peer_text peer = {"an unknown host"};
	struct sockaddr_storage address;
	socklen_t size = sizeof(address);

	if (getpeername(socket, (struct sockaddr *)&address, &size) == 0)
		getnameinfo((struct sockaddr *)&address, size, peer.text, sizeof(peer.text), NULL,
			    0, NI_NUMERICHOST);
	return peer;
}
