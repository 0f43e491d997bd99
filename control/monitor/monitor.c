/* The event loop, and the table of what it serves. */
#include "control/monitor/monitor.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <glib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "control/monitor/access.h"
#include "control/monitor/callers.h"
#include "control/monitor/reports.h"
#include "weir/storage/base/log.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define ACCEPT_PAUSE_US 100000

struct monitor {
	struct listener listener;
	char *host;
	struct event_base *base;
	struct evhttp *http;
	struct callers *callers;
	int stop;
	struct event *stop_event;
	GThread *thread;
	GMutex lock; /* held while the database is used */
	struct database *database;
};

static const struct route {
	const char *path;
	const char *content_type;
	report_writer *write;
	enum audience audience;
} routes[] = {
	{"/", "text/html; charset=utf-8", report_page, AUDIENCE_OWNER},
	{"/page.css", "text/css; charset=utf-8", report_style, AUDIENCE_HOST},
	{"/page.js", "text/javascript; charset=utf-8", report_script, AUDIENCE_HOST},
	{"/status.json", "application/json", report_status, AUDIENCE_OWNER},
	{"/metrics", "text/plain; version=0.0.4; charset=utf-8", report_metrics, AUDIENCE_HOST},
	{"/health", PLAIN_TEXT, report_health, AUDIENCE_ANYONE},
	{"/leader", PLAIN_TEXT, report_leader, AUDIENCE_ANYONE},
};

/* A browser then runs only the page's own script, and lets no other site frame or read a reply. */
static const char *const common_headers[][2] = {
	{"Content-Security-Policy",
	 "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
	 "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
	 "require-trusted-types-for 'script'"},
	{"Cross-Origin-Opener-Policy", "same-origin"},
	{"Cross-Origin-Resource-Policy", "same-origin"},
	{"X-Content-Type-Options", "nosniff"},
	{"Cache-Control", "no-store"},
	{"Connection", "close"},
};

static const struct route *find_route(struct evhttp_request *request)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));

	for (size_t i = 0; i < COUNT_OF(routes); i++)
		if (g_strcmp0(routes[i].path, path) == 0)
			return &routes[i];
	return NULL;
}

static int write_report(struct monitor *monitor, struct evhttp_request *request,
			const struct route *route, struct buffer *body, struct error *err)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&monitor->lock);
	struct access access = {request, &monitor->listener, monitor->host, monitor->database};
	struct sample *sample;

	if (!route)
		return error_set(err, -ENOENT, "there is only /, /metrics, /health and /leader");
	TRY(access_check_site(&access, route->write == report_page, err));
	if (!monitor->database)
		return error_set(err, -EAGAIN, "standby");
	TRY(access_check_user(&access, route->audience, err));
	TRY(sample_open(monitor->database, &sample, err));

	int rc = route->write(sample, body, err);

	sample_close(sample);
	return rc;
}

static int status_of_failure(int rc, struct evkeyvalq *headers, struct error *err)
{
	switch (rc) {
	case -ENOKEY:
		evhttp_add_header(headers, "WWW-Authenticate",
				  "Basic realm=\"Weir\", charset=\"UTF-8\"");
		return 401;
	case -EXDEV:
		return 403;
	case -ENOENT:
		return HTTP_NOTFOUND;
	case -EAGAIN:
		return HTTP_SERVUNAVAIL;
	default:
		/* The cause may name hosts and files, and the caller may be anyone. */
		log_warning("cannot report on the database: %s", err->message);
		error_word(err, rc, "the database cannot be read; the log says why");
		return HTTP_SERVUNAVAIL;
	}
}

static void on_request(struct evhttp_request *request, void *context)
{
	struct monitor *monitor = context;
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	const struct route *route = find_route(request);
	struct buffer body = {0};
	struct error err;
	int rc = write_report(monitor, request, route, &body, &err);
	int status = rc < 0 ? status_of_failure(rc, headers, &err) : HTTP_OK;

	if (rc < 0) {
		body.size = 0;
		buffer_printf(&body, "%s\n", err.message);
	}
	evhttp_add_header(headers, "Content-Type", rc < 0 ? PLAIN_TEXT : route->content_type);
	for (size_t i = 0; i < COUNT_OF(common_headers); i++)
		evhttp_add_header(headers, common_headers[i][0], common_headers[i][1]);
	callers_make_room(monitor->callers);
	if (evhttp_request_get_command(request) == EVHTTP_REQ_GET)
		evbuffer_add(evhttp_request_get_output_buffer(request), body.data, body.size);
	evhttp_send_reply(request, status, NULL, NULL);
	buffer_free(&body);
}

/* Out of descriptors, most likely, which would otherwise make the loop spin. */
static void on_accept_failure(struct evconnlistener *listener, void *context)
{
	(void)listener, (void)context;
	g_usleep(ACCEPT_PAUSE_US);
}

static void on_stop(int descriptor, short events, void *base)
{
	(void)descriptor, (void)events;
	event_base_loopbreak(base);
}

static void *run_loop(void *base)
{
	event_base_dispatch(base);
	return NULL;
}

static void serve_http(struct monitor *monitor)
{
	struct evhttp *http = monitor->http = evhttp_new(monitor->base);

	monitor->callers = callers_create(monitor->base, http, &monitor->listener);
	evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_gencb(http, on_request, monitor);
	for (size_t i = 0; i < monitor->listener.socket_count; i++) {
		struct evconnlistener *acceptor =
			evconnlistener_new(monitor->base, NULL, NULL, LEV_OPT_CLOSE_ON_EXEC, 0,
					   monitor->listener.sockets[i]);

		evconnlistener_set_error_cb(acceptor, on_accept_failure);
		evhttp_bind_listener(http, acceptor);
	}
}

int monitor_start(const struct server_options *options, struct monitor **result, struct error *err)
{
	struct listener listener;

	TRY(listener_open(&listener, options, err));

	int stop = eventfd(0, EFD_CLOEXEC);
	struct event_base *base = stop < 0 ? NULL : event_base_new();

	if (!base) {
		int rc = error_set(err, -errno, "cannot start the HTTP server: %m");

		close(stop);
		listener_close(&listener);
		return rc;
	}

	struct monitor *monitor = *result = g_new(struct monitor, 1);

	*monitor = (struct monitor){listener, g_strdup(options->host), base, .stop = stop};
	g_mutex_init(&monitor->lock);
	serve_http(monitor);
	monitor->stop_event = event_new(base, stop, EV_READ, on_stop, base);
	event_add(monitor->stop_event, NULL);
	monitor->thread = g_thread_new("monitor", run_loop, base);
	log_info("the status page is at %s://%s:%u/", listener.requires_tls ? "https" : "http",
		 options->host, listener.port);
	return 0;
}

uint16_t monitor_port(const struct monitor *monitor)
{
	return monitor->listener.port;
}

void monitor_watch(struct monitor *monitor, struct database *database)
{
	g_mutex_lock(&monitor->lock);
	monitor->database = database;
	g_mutex_unlock(&monitor->lock);
}

void monitor_stop(struct monitor *monitor)
{
	eventfd_write(monitor->stop, 1);
	g_thread_join(monitor->thread);
	evhttp_free(monitor->http);
	callers_destroy(monitor->callers);
	event_free(monitor->stop_event);
	event_base_free(monitor->base);
	close(monitor->stop);
	listener_close(&monitor->listener);
	g_mutex_clear(&monitor->lock);
	g_free(monitor->host);
	g_free(monitor);
}
