#include "control/server/clients.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "weir/storage/base/log.h"

/* Statements are parsed and planned on the client's thread. Only the pages in use are resident. */
#define STACK_SIZE (16 * MIB)
#define CANCEL_REPEAT_US 100000
/* How long a client that does not read may hold up the end of the server. */
#define FAREWELL_US (2 * G_USEC_PER_SEC)

struct clients {
	unsigned sessions_max;
	client_main *serve;
	void *context;

	GMutex lock;
	GCond emptied;
	GQueue arriving; /* oldest first */
	GQueue attached;
	size_t thread_count;
	uint32_t last_id;
	/* Each thread that ends joins the one that ended before it. */
	pthread_t last_ended;
	bool has_ended;
};

struct clients *clients_create(unsigned sessions_max, client_main *serve, void *context)
{
	struct clients *clients = g_new(struct clients, 1);

	*clients = (struct clients){sessions_max, serve, context};
	g_mutex_init(&clients->lock);
	g_cond_init(&clients->emptied);
	return clients;
}

/* A client that is in no queue has been hung up on, or is leaving. */
static void move_client(struct client *client, GQueue *queue)
{
	if (client->queue)
		g_queue_unlink(client->queue, &client->link);
	if (queue)
		g_queue_push_tail_link(queue, &client->link);
	client->queue = queue;
}

static void turn_away_oldest(struct clients *clients)
{
	struct client *oldest = g_queue_peek_head(&clients->arriving);

	shutdown(oldest->socket, SHUT_RDWR);
	move_client(oldest, NULL);
}

static bool takes_output(const struct client *client)
{
	return poll(&(struct pollfd){client->socket, POLLOUT}, 1, 0) > 0;
}

/* A client that reads hears the end of a commit and the last words, however long those take. */
void clients_destroy(struct clients *clients)
{
	int64_t farewell_us = g_get_monotonic_time() + FAREWELL_US;

	g_mutex_lock(&clients->lock);
	while (clients->arriving.length)
		turn_away_oldest(clients);
	while (clients->thread_count) {
		/* A statement may start just after a cancellation, so repeat it. */
		for (GList *link = clients->attached.head; link; link = link->next) {
			struct client *client = link->data;
			bool may_hear =
				g_get_monotonic_time() < farewell_us || takes_output(client);

			shutdown(client->socket, may_hear ? SHUT_RD : SHUT_RDWR);
			session_cancel(client->session);
		}
		g_cond_wait_until(&clients->emptied, &clients->lock,
				  g_get_monotonic_time() + CANCEL_REPEAT_US);
	}
	g_mutex_unlock(&clients->lock);
	if (clients->has_ended)
		pthread_join(clients->last_ended, NULL);
	g_cond_clear(&clients->emptied);
	g_mutex_clear(&clients->lock);
	g_free(clients);
}

/* Under the lock, so that no one shuts down a descriptor that has been reused. */
static void remove_client(struct client *client)
{
	move_client(client, NULL);
	close(client->socket);
	if (--client->clients->thread_count == 0)
		g_cond_signal(&client->clients->emptied);
	g_free(client);
}

static void *run_client(void *argument)
{
	struct client *client = argument;
	struct clients *clients = client->clients;

	pthread_setname_np(pthread_self(), "client");
	clients->serve(clients->context, client);

	g_mutex_lock(&clients->lock);
	pthread_t previous = clients->last_ended;
	bool has_previous = clients->has_ended;

	clients->last_ended = pthread_self();
	clients->has_ended = true;
	remove_client(client);
	g_mutex_unlock(&clients->lock);
	if (has_previous)
		pthread_join(previous, NULL);
	return NULL;
}

void clients_add(struct clients *clients, int socket)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clients->lock);
	struct client *client = g_new(struct client, 1);
	pthread_attr_t attributes;
	pthread_t thread;

	clients->last_id = clients->last_id % INT32_MAX + 1;
	*client = (struct client){clients, socket, clients->last_id, arc4random(),
				  .link.data = client};
	if (clients->arriving.length == LOGINS_MAX)
		turn_away_oldest(clients);
	move_client(client, &clients->arriving);
	clients->thread_count++;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);

	int failure = pthread_create(&thread, &attributes, run_client, client);

	pthread_attr_destroy(&attributes);
	if (failure) {
		log_error("cannot start a thread for a client: %s", g_strerror(failure));
		remove_client(client);
	}
}

int client_attach(struct client *client, struct session *session, struct error *err)
{
	struct clients *clients = client->clients;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clients->lock);

	if (!client->queue)
		return error_set(err, -ECONNRESET, "the server has hung up");
	if (clients->attached.length >= clients->sessions_max)
		return error_sql(err, "53300", "too many clients already: the limit is %u",
				 clients->sessions_max);
	client->session = session;
	move_client(client, &clients->attached);
	return 0;
}

void client_detach(struct client *client)
{
	g_mutex_lock(&client->clients->lock);
	move_client(client, NULL);
	g_mutex_unlock(&client->clients->lock);
}

void clients_cancel(struct clients *clients, uint32_t id, uint32_t secret)
{
	g_mutex_lock(&clients->lock);
	for (GList *link = clients->attached.head; link; link = link->next) {
		struct client *client = link->data;

		if (client->id == id && client->secret == secret)
			session_cancel(client->session);
	}
	g_mutex_unlock(&clients->lock);
}
