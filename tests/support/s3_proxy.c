/* Each client has a thread, and each request a connection of its own to the server. Headers pass
 * unchanged, so the server checks the client's signature. */
#include "tests/support/s3_proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#define BLANK_LINE "\r\n\r\n"
#define CLOSE_HEADER "\r\nConnection: close"
#define LOOK_MS 10

struct s3_proxy {
	int listener;
	uint16_t server_port;
	char *endpoint;
	GThread *acceptor;
	GThreadPool *threads;
	atomic_bool is_stopping;
	atomic_uint resets;
	atomic_size_t bytes;

	GMutex lock; /* guards the rest */
	GArray *faults;
	GPtrArray *heads;
};

static bool matches(const char *pattern, const char *head)
{
	return g_regex_match_simple(pattern, head, G_REGEX_DOTALL, 0);
}

static void send_all(int fd, const char *bytes, size_t size)
{
	for (ssize_t sent; size > 0 && (sent = send(fd, bytes, size, MSG_NOSIGNAL)) > 0;) {
		bytes += sent;
		size -= (size_t)sent;
	}
}

/* Returns false at the end of the connection. */
static bool receive(const struct s3_proxy *proxy, int fd, GString *bytes)
{
	char piece[65536];

	while (poll(&(struct pollfd){fd, POLLIN}, 1, LOOK_MS) == 0)
		if (proxy->is_stopping)
			return false;

	ssize_t size = recv(fd, piece, sizeof(piece), 0);

	g_string_append_len(bytes, piece, MAX(size, 0));
	return size > 0;
}

/* Returns the head, without its blank line, or NULL. */
static char *receive_request(const struct s3_proxy *proxy, int client, GString *request)
{
	static const char go_on[] = "HTTP/1.1 100 Continue" BLANK_LINE;

	while (!strstr(request->str, BLANK_LINE))
		if (!receive(proxy, client, request))
			return NULL;

	size_t head_size = (size_t)(strstr(request->str, BLANK_LINE) - request->str);
	g_autofree char *head = g_strndup(request->str, head_size);
	const char *length = strstr(head, "Content-Length:");
	size_t size = head_size + strlen(BLANK_LINE) +
		      (length ? g_ascii_strtoull(strchr(length, ':') + 1, NULL, 10) : 0);

	if (strstr(head, "Expect:"))
		send_all(client, go_on, strlen(go_on));
	while (request->len < size)
		if (!receive(proxy, client, request))
			return NULL;
	g_string_insert(request, (gssize)head_size, CLOSE_HEADER);
	return g_steal_pointer(&head);
}

static void ask_server(struct s3_proxy *proxy, const GString *request, GString *answer)
{
	struct sockaddr_in address = {AF_INET, htons(proxy->server_port), {htonl(INADDR_LOOPBACK)}};
	int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (proxy->server_port && connect(server, &address, sizeof(address)) == 0) {
		send_all(server, request->str, request->len);
		while (receive(proxy, server, answer))
			continue;
	}
	close(server);
	proxy->bytes += answer->len;

	const char *closing = strstr(answer->str, CLOSE_HEADER);

	if (closing)
		g_string_erase(answer, closing - answer->str, strlen(CLOSE_HEADER));
}

/* Gives a fault with no pattern if there is none. */
static struct fault note_request(struct s3_proxy *proxy, const char *head, unsigned *resets)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&proxy->lock);

	g_ptr_array_add(proxy->heads, g_strdup(head));
	*resets = proxy->resets;
	for (unsigned i = 0; i < proxy->faults->len; i++) {
		struct fault *listed = &g_array_index(proxy->faults, struct fault, i);
		struct fault fault = *listed;

		if (!matches(fault.pattern, head))
			continue;
		if (listed->spared) {
			listed->spared--;
			continue;
		}
		if (listed->times && --listed->times == 0)
			g_array_remove_index(proxy->faults, i);
		return fault;
	}
	return (struct fault){0};
}

/* Returns whether the connection goes on. */
static bool relay(struct s3_proxy *proxy, int client)
{
	g_autoptr(GString) request = g_string_new(NULL);
	g_autoptr(GString) answer = g_string_new(NULL);
	g_autofree char *head = receive_request(proxy, client, request);
	unsigned resets;

	if (!head)
		return false;

	struct fault fault = note_request(proxy, head, &resets);

	while (fault.kind == FAULT_HOLD && proxy->resets == resets)
		if (proxy->is_stopping || poll(&(struct pollfd){client, POLLIN}, 1, LOOK_MS) > 0)
			return false;
	if (!fault.pattern || fault.kind != FAULT_ANSWER)
		ask_server(proxy, request, answer);
	if (fault.status)
		g_string_printf(answer, "HTTP/1.1 %d Fault\r\nContent-Length: %zu" BLANK_LINE "%s",
				fault.status, strlen(fault.body ?: ""), fault.body ?: "");
	if (fault.kind == FAULT_DROP || !answer->len)
		return false;
	if (fault.kind == FAULT_CUT)
		answer->len -=
			(size_t)(answer->str + answer->len - strstr(answer->str, BLANK_LINE)) / 2;
	send_all(client, answer->str, answer->len);
	return fault.kind != FAULT_CUT;
}

static void serve(void *pointer, void *proxy)
{
	g_autofree int *client = pointer;

	setsockopt(*client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	while (relay(proxy, *client))
		continue;
	close(*client);
}

static void *accept_clients(void *context)
{
	struct s3_proxy *proxy = context;

	for (int client; (client = accept4(proxy->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
		g_thread_pool_push(proxy->threads, g_memdup2(&client, sizeof(client)), NULL);
	return NULL;
}

struct s3_proxy *s3_proxy_start(uint16_t server_port)
{
	struct s3_proxy *proxy = g_new(struct s3_proxy, 1);
	struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_int_equal(bind(listener, &address, sizeof(address)), 0);
	assert_int_equal(listen(listener, SOMAXCONN), 0);
	assert_int_equal(getsockname(listener, &address, &(socklen_t){sizeof(address)}), 0);
	*proxy = (struct s3_proxy){
		listener,
		server_port,
		g_strdup_printf("http://127.0.0.1:%u", ntohs(address.sin_port)),
		.threads = g_thread_pool_new(serve, proxy, -1, false, NULL),
		.faults = g_array_new(false, false, sizeof(struct fault)),
		.heads = g_ptr_array_new_with_free_func(g_free),
	};
	g_mutex_init(&proxy->lock);
	proxy->acceptor = g_thread_new("proxy", accept_clients, proxy);
	return proxy;
}

void s3_proxy_stop(struct s3_proxy *proxy)
{
	proxy->is_stopping = true;
	shutdown(proxy->listener, SHUT_RDWR);
	g_thread_join(proxy->acceptor);
	g_thread_pool_free(proxy->threads, false, true);
	close(proxy->listener);
	g_mutex_clear(&proxy->lock);
	g_array_unref(proxy->faults);
	g_ptr_array_unref(proxy->heads);
	g_free(proxy->endpoint);
	g_free(proxy);
}

const char *s3_proxy_endpoint(const struct s3_proxy *proxy)
{
	return proxy->endpoint;
}

void s3_proxy_add_fault(struct s3_proxy *proxy, struct fault fault)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&proxy->lock);

	g_array_append_val(proxy->faults, fault);
}

void s3_proxy_reset(struct s3_proxy *proxy)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&proxy->lock);

	g_array_set_size(proxy->faults, 0);
	g_ptr_array_set_size(proxy->heads, 0);
	proxy->bytes = 0;
	proxy->resets++;
}

unsigned s3_proxy_count(struct s3_proxy *proxy, const char *pattern)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&proxy->lock);
	unsigned count = 0;

	for (unsigned i = 0; i < proxy->heads->len; i++)
		count += matches(pattern, proxy->heads->pdata[i]);
	return count;
}

size_t s3_proxy_bytes(struct s3_proxy *proxy)
{
	return proxy->bytes;
}
