#include "control/server/roster.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "weir/storage/base/log.h"

/* Statements are parsed and planned on the client's thread. Only the pages in use are resident. */
#define STACK_SIZE (16 * MIB)
#define CANCEL_REPEAT_US 100000

struct roster {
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

struct roster *roster_create(unsigned sessions_max, client_main *serve, void *context)
{
	struct roster *roster = g_new(struct roster, 1);

	*roster = (struct roster){sessions_max, serve, context};
	g_mutex_init(&roster->lock);
	g_cond_init(&roster->emptied);
	return roster;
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

static void turn_away_oldest(struct roster *roster)
{
	struct client *oldest = g_queue_peek_head(&roster->arriving);

	shutdown(oldest->socket, SHUT_RDWR);
	move_client(oldest, NULL);
}

void roster_destroy(struct roster *roster)
{
	g_mutex_lock(&roster->lock);
	while (roster->arriving.length)
		turn_away_oldest(roster);
	while (roster->thread_count) {
		/* A statement may start just after a cancellation, so repeat it. */
		for (GList *link = roster->attached.head; link; link = link->next) {
			struct client *client = link->data;

			shutdown(client->socket, SHUT_RDWR);
			session_cancel(client->session);
		}
		g_cond_wait_until(&roster->emptied, &roster->lock,
				  g_get_monotonic_time() + CANCEL_REPEAT_US);
	}
	g_mutex_unlock(&roster->lock);
	if (roster->has_ended)
		pthread_join(roster->last_ended, NULL);
	g_cond_clear(&roster->emptied);
	g_mutex_clear(&roster->lock);
	g_free(roster);
}

/* Under the lock, so that no one shuts down a descriptor that has been reused. */
static void remove_client(struct client *client)
{
	move_client(client, NULL);
	close(client->socket);
	if (--client->roster->thread_count == 0)
		g_cond_signal(&client->roster->emptied);
	g_free(client);
}

static void *run_client(void *argument)
{
	struct client *client = argument;
	struct roster *roster = client->roster;

	pthread_setname_np(pthread_self(), "client");
	roster->serve(roster->context, client);

	g_mutex_lock(&roster->lock);
	pthread_t previous = roster->last_ended;
	bool has_previous = roster->has_ended;

	roster->last_ended = pthread_self();
	roster->has_ended = true;
	remove_client(client);
	g_mutex_unlock(&roster->lock);
	if (has_previous)
		pthread_join(previous, NULL);
	return NULL;
}

void roster_add(struct roster *roster, int socket)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);
	struct client *client = g_new(struct client, 1);
	pthread_attr_t attributes;
	pthread_t thread;

	roster->last_id = roster->last_id % INT32_MAX + 1;
	*client =
		(struct client){roster, socket, roster->last_id, arc4random(), .link.data = client};
	if (roster->arriving.length == LOGINS_MAX)
		turn_away_oldest(roster);
	move_client(client, &roster->arriving);
	roster->thread_count++;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);

	int failure = pthread_create(&thread, &attributes, run_client, client);

	pthread_attr_destroy(&attributes);
	if (failure) {
		log_error("cannot start a thread for a client: %s", g_strerror(failure));
		remove_client(client);
	}
}

int roster_attach(struct client *client, struct session *session, struct error *err)
{
	struct roster *roster = client->roster;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);

	if (!client->queue)
		return error_set(err, -ECONNRESET, "the server has hung up");
	if (roster->attached.length >= roster->sessions_max)
		return error_sql(err, "53300", "too many clients already: the limit is %u",
				 roster->sessions_max);
	client->session = session;
	move_client(client, &roster->attached);
	return 0;
}

void roster_detach(struct client *client)
{
	g_mutex_lock(&client->roster->lock);
	move_client(client, NULL);
	g_mutex_unlock(&client->roster->lock);
}

void roster_cancel(struct roster *roster, uint32_t id, uint32_t secret)
{
	g_mutex_lock(&roster->lock);
	for (GList *link = roster->attached.head; link; link = link->next) {
		struct client *client = link->data;

		if (client->id == id && client->secret == secret)
			session_cancel(client->session);
	}
	g_mutex_unlock(&roster->lock);
}
