/* libcurl and what it needs take longer to load than most commands take to run, so it is loaded
 * only when a store is opened. */
#include "storage/s3/http.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include "storage/s3/settings.h"
#include "weir/storage/base/clock.h"

#define LIBRARY "libcurl.so.4"
#define IDLE_CONNECTIONS_MAX 40

#define LOOK_UP(name) ((curl.name = dlsym(library, "curl_" #name)) != NULL)

static struct {
	typeof(curl_global_init) *global_init;
	typeof(curl_easy_init) *easy_init;
	typeof(curl_easy_cleanup) *easy_cleanup;
	typeof(curl_easy_reset) *easy_reset;
	typeof(curl_easy_setopt) *easy_setopt;
	typeof(curl_easy_perform) *easy_perform;
	typeof(curl_easy_getinfo) *easy_getinfo;
	typeof(curl_easy_header) *easy_header;
	typeof(curl_easy_strerror) *easy_strerror;
	typeof(curl_slist_append) *slist_append;
	typeof(curl_slist_free_all) *slist_free_all;
} curl;

struct http {
	GAsyncQueue *idle; /* handles, each with its connection; the latest first */
};

struct exchange {
	const struct http_request *request;
	struct buffer *received;
	size_t sent;
	curl_off_t moved;
	uint64_t moved_ns;
	int rc; /* why a callback ended it */
	struct error *err;
	char detail[CURL_ERROR_SIZE];
};

/* Returns NULL, or why the library cannot be used. */
static void *load_library(void *unused)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);

	(void)unused;
	if (!library)
		return g_strdup(dlerror());
	if (!(LOOK_UP(global_init) && LOOK_UP(easy_init) && LOOK_UP(easy_cleanup) &&
	      LOOK_UP(easy_reset) && LOOK_UP(easy_setopt) && LOOK_UP(easy_perform) &&
	      LOOK_UP(easy_getinfo) && LOOK_UP(easy_header) && LOOK_UP(easy_strerror) &&
	      LOOK_UP(slist_append) && LOOK_UP(slist_free_all)))
		return "it is too old";
	return curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? NULL : "it does not start";
}

int http_open(struct http **http, struct error *err)
{
	static GOnce loading = G_ONCE_INIT;
	const char *failure = g_once(&loading, load_library, NULL);

	if (failure)
		return error_set(err, -ENOTSUP, "an object store needs " LIBRARY ": %s", failure);
	*http = g_new(struct http, 1);
	(*http)->idle = g_async_queue_new_full(curl.easy_cleanup);
	return 0;
}

void http_close(struct http *http)
{
	g_async_queue_unref(http->idle);
	g_free(http);
}

static size_t give_body(char *bytes, size_t unit, size_t count, void *context)
{
	struct exchange *exchange = context;
	const struct http_body *body = exchange->request->body;
	size_t size = MIN(unit * count, body->size - exchange->sent);

	if (body->bytes)
		memcpy(bytes, (const char *)body->bytes + exchange->sent, size);
	else
		exchange->rc = file_read(body->file, exchange->sent, bytes, size, exchange->err);
	exchange->sent += size;
	return exchange->rc < 0 ? CURL_READFUNC_ABORT : size;
}

/* libcurl starts again by itself if a kept connection turns out to be closed. */
static int rewind_body(void *context, curl_off_t offset, int origin)
{
	(void)origin;
	((struct exchange *)context)->sent = (size_t)offset;
	return CURL_SEEKFUNC_OK;
}

static size_t take_body(const char *bytes, size_t unit, size_t count, void *context)
{
	struct exchange *exchange = context;

	if (exchange->received->size + unit * count > exchange->request->response_size_max) {
		exchange->rc = error_set(exchange->err, -EIO, "it sent more than was asked for");
		return 0;
	}
	buffer_append(exchange->received, bytes, unit * count);
	return unit * count;
}

static int watch(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
		 curl_off_t sent)
{
	struct exchange *exchange = context;
	const struct http_request *request = exchange->request;
	uint64_t now_ns = clock_now_ns();

	(void)to_receive, (void)to_send;
	if (received + sent != exchange->moved) {
		exchange->moved = received + sent;
		exchange->moved_ns = now_ns;
	}
	if (request->is_unwanted(request->context))
		exchange->rc = error_set(exchange->err, -ECANCELED, "the request was withdrawn");
	else if (now_ns - exchange->moved_ns > request->silence_ns)
		exchange->rc = error_set(exchange->err, -EAGAIN, "it does not answer");
	return exchange->rc < 0;
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *name,
				     const char *value)
{
	g_autofree char *line = g_strconcat(name, ": ", value, NULL);

	return curl.slist_append(headers, line);
}

static struct curl_slist *headers_of(const struct http_request *request)
{
	struct curl_slist *headers =
		add_header(NULL, "x-amz-content-sha256", request->body->sha256);

	if (request->keys->token)
		headers = add_header(headers, "x-amz-security-token", request->keys->token);
	return request->header ? curl.slist_append(headers, request->header) : headers;
}

static void set_request(CURL *handle, const struct http_request *request)
{
	g_autofree char *signing = g_strdup_printf("aws:amz:%s:s3", request->region);

	curl.easy_setopt(handle, CURLOPT_URL, request->url);
	curl.easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
	curl.easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl.easy_setopt(handle, CURLOPT_USERAGENT, "weir/" WEIR_VERSION);
	curl.easy_setopt(handle, CURLOPT_AWS_SIGV4, signing);
	curl.easy_setopt(handle, CURLOPT_USERNAME, request->keys->id);
	curl.easy_setopt(handle, CURLOPT_PASSWORD, request->keys->secret);
	if (aws_variable("AWS_CA_BUNDLE"))
		curl.easy_setopt(handle, CURLOPT_CAINFO, aws_variable("AWS_CA_BUNDLE"));
	if (request->method[0] == 'P') { /* PUT and POST */
		curl.easy_setopt(handle, CURLOPT_UPLOAD, 1L);
		curl.easy_setopt(handle, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->body->size);
	}
}

static void set_callbacks(CURL *handle, struct exchange *exchange)
{
	curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
	curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, exchange->detail);
	curl.easy_setopt(handle, CURLOPT_BUFFERSIZE, (long)(128 * KIB));
	curl.easy_setopt(handle, CURLOPT_READFUNCTION, give_body);
	curl.easy_setopt(handle, CURLOPT_READDATA, exchange);
	curl.easy_setopt(handle, CURLOPT_SEEKFUNCTION, rewind_body);
	curl.easy_setopt(handle, CURLOPT_SEEKDATA, exchange);
	curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_body);
	curl.easy_setopt(handle, CURLOPT_WRITEDATA, exchange);
	curl.easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, watch);
	curl.easy_setopt(handle, CURLOPT_XFERINFODATA, exchange);
	curl.easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
}

static void copy_header(CURL *handle, const char *name, char *value, size_t capacity)
{
	struct curl_header *header;
	bool is_found = curl.easy_header(handle, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK;

	g_strlcpy(value, is_found ? header->value : "", capacity);
}

static bool is_lasting(CURLcode code)
{
	return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
	       code == CURLE_URL_MALFORMAT;
}

int http_exchange(struct http *http, const struct http_request *request,
		  struct http_response *response, struct error *err)
{
	struct exchange exchange = {request, response->body, .moved_ns = clock_now_ns(),
				    .err = err};
	CURL *handle = g_async_queue_try_pop(http->idle) ?: curl.easy_init();
	struct curl_slist *headers = headers_of(request);

	response->body->size = 0;
	set_request(handle, request);
	set_callbacks(handle, &exchange);
	curl.easy_setopt(handle, CURLOPT_HTTPHEADER, headers);

	CURLcode code = curl.easy_perform(handle);

	curl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response->status);
	copy_header(handle, "ETag", response->etag, sizeof(response->etag));
	copy_header(handle, "Content-Range", response->content_range,
		    sizeof(response->content_range));
	curl.easy_reset(handle);
	curl.slist_free_all(headers);
	if (g_async_queue_length(http->idle) < IDLE_CONNECTIONS_MAX)
		g_async_queue_push_front(http->idle, handle);
	else
		curl.easy_cleanup(handle);
	if (exchange.rc < 0 || code == CURLE_OK)
		return exchange.rc;
	return error_set(err, is_lasting(code) ? -EIO : -EAGAIN, "%s",
			 *exchange.detail ? exchange.detail : curl.easy_strerror(code));
}
