/* libevent does not say when it is done with a connection. So each is held here too, which keeps
 * its descriptor from being reused, and it is known to be over when its callbacks are gone. */
#include "control/monitor/callers.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <event2/http.h>
#include <glib.h>
#include <openssl/ssl.h>

#include "weir/storage/base/clock.h"

#define UNREAD_SIZE_MAX (2 * MIB)
#define SWEEP_US 250000

struct caller {
	struct bufferevent *stream;
	uint64_t deadline_ns;
};

struct callers {
	const struct listener *listener;
	struct event *sweeper; /* pending while there are any */
	size_t count;
	struct caller list[CALLERS_MAX]; /* oldest first */
};

static bool is_over(const struct caller *caller)
{
	bufferevent_event_cb on_event;

	bufferevent_getcb(caller->stream, NULL, NULL, &on_event, NULL);
	return !on_event;
}

static void hang_up(struct callers *callers, size_t index)
{
	struct caller *caller = &callers->list[index];

	/* The server frees a connection that reports an error. */
	if (!is_over(caller))
		bufferevent_trigger_event(caller->stream, BEV_EVENT_READING | BEV_EVENT_ERROR, 0);
	bufferevent_decref(caller->stream);
	memmove(caller, caller + 1, (--callers->count - index) * sizeof(*caller));
}

static void sweep(struct callers *callers)
{
	uint64_t now_ns = clock_now_ns();

	for (size_t i = callers->count; i--;)
		if (is_over(&callers->list[i]) || now_ns >= callers->list[i].deadline_ns)
			hang_up(callers, i);
}

static void on_timer(int descriptor, short events, void *context)
{
	struct callers *callers = context;

	(void)descriptor, (void)events;
	sweep(callers);
	if (!callers->count)
		event_del(callers->sweeper);
}

static struct bufferevent *add_caller(struct event_base *base, void *context)
{
	struct callers *callers = context;
	const struct listener *listener = callers->listener;
	struct bufferevent *stream =
		listener->requires_tls
			? bufferevent_openssl_socket_new(base, -1, SSL_new(listener->tls),
							 BUFFEREVENT_SSL_ACCEPTING,
							 BEV_OPT_CLOSE_ON_FREE)
			: bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);

	/* Given none, the server would go on without TLS. */
	if (!stream)
		g_error("there is no memory for an HTTP connection");
	sweep(callers);
	if (callers->count == CALLERS_MAX)
		hang_up(callers, 0);
	if (!callers->count)
		event_add(callers->sweeper, &(struct timeval){.tv_usec = SWEEP_US});
	bufferevent_setwatermark(stream, EV_READ, 0, REQUEST_SIZE_MAX + 1);
	bufferevent_incref(stream);
	callers->list[callers->count++] =
		(struct caller){stream, clock_now_ns() + listener->patience_ns};
	return stream;
}

struct callers *callers_create(struct event_base *base, struct evhttp *http,
			       const struct listener *listener)
{
	struct callers *callers = g_new0(struct callers, 1);

	callers->listener = listener;
	callers->sweeper = event_new(base, -1, EV_PERSIST, on_timer, callers);
	evhttp_set_bevcb(http, add_caller, callers);
	evhttp_set_max_headers_size(http, REQUEST_SIZE_MAX);
	evhttp_set_max_body_size(http, 0);
	return callers;
}

void callers_destroy(struct callers *callers)
{
	sweep(callers);
	event_free(callers->sweeper);
	g_free(callers);
}

void callers_make_room(struct callers *callers)
{
	size_t unread = 0;

	for (size_t i = callers->count; i--;) {
		size_t size = evbuffer_get_length(bufferevent_get_output(callers->list[i].stream));

		if (size && unread > UNREAD_SIZE_MAX)
			hang_up(callers, i);
		unread += size;
	}
}
