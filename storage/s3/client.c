#include "storage/s3/client.h"

#include <openssl/sha.h>

#include "storage/s3/settings.h"
#include "weir/storage/base/clock.h"
#include "weir/storage/base/log.h"

#define PAUSE_FIRST_NS (50 * NS_PER_MS)
#define PAUSE_MAX_NS (2 * NS_PER_S)
#define NAP_NS (10 * NS_PER_MS)
#define LOG_INTERVAL_NS (10 * NS_PER_S)
#define RESPONSE_SIZE_MAX (8 * MIB)

struct attempt {
	struct s3 *s3;
	struct s3_call *call;
	struct s3_keys keys;
};

int s3_open(const struct s3_settings *settings, const char *folder, struct s3 **result,
	    struct error *err)
{
	const char *prefix = s3_settings_prefix(settings);
	struct http *http;

	TRY(s3_check_keys(err));
	TRY(http_open(&http, err));
	*result = g_new(struct s3, 1);
	**result = (struct s3){settings, http, s3_settings_bucket_url(settings),
			       g_strconcat(prefix, *prefix ? "/" : "", folder, "/", NULL),
			       g_strconcat(settings->url, "/", folder, NULL)};
	return 0;
}

void s3_stop(struct s3 *s3)
{
	s3->is_stopped = true;
}

void s3_close(struct s3 *s3)
{
	if (!s3)
		return;
	http_close(s3->http);
	g_free(s3->bucket_url);
	g_free(s3->prefix);
	g_free(s3->place);
	g_free(s3);
}

char *s3_query(const char *name, ...)
{
	GString *query = g_string_new(NULL);
	va_list arguments;

	va_start(arguments, name);
	for (; name; name = va_arg(arguments, const char *)) {
		const char *value = va_arg(arguments, const char *);

		if (!value)
			continue;
		g_string_append_printf(query, "%c%s=", query->len ? '&' : '?', name);
		g_string_append_uri_escaped(query, value, NULL, false);
	}
	va_end(arguments);
	return g_string_free(query, false);
}

void sha256_to_text(const uint8_t *digest, char *text)
{
	for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++)
		g_snprintf(text + 2 * i, 3, "%02x", digest[i]);
}

struct http_body s3_body(struct span bytes)
{
	struct http_body body = {bytes.data ?: "", .size = bytes.size};
	uint8_t digest[SHA256_DIGEST_LENGTH];

	sha256_to_text(SHA256(body.bytes, body.size, digest), body.sha256);
	return body;
}

static char *url_of(const struct s3 *s3, const struct s3_call *call)
{
	g_autofree char *key =
		call->name ? g_strconcat(s3->prefix, call->name, NULL) : g_strdup("");
	g_autofree char *path = g_uri_escape_string(key, "/", false);

	return g_strconcat(s3->bucket_url, "/", path, call->query, NULL);
}

static int check_wanted(const struct attempt *attempt, struct error *err)
{
	const struct s3_call *call = attempt->call;

	if (call->job)
		TRY(job_check(call->job, err));
	if (attempt->s3->is_stopped || (call->is_abandoned && *call->is_abandoned))
		return error_set(err, -ECANCELED, "a request to the object store was withdrawn");
	return 0;
}

static bool is_unwanted(const void *attempt)
{
	struct error ignored;

	return check_wanted(attempt, &ignored) < 0;
}

/* An error inside a 200 is one that arose after the status was sent. */
static int errno_of(long status, const char *code)
{
	static const char *const passing[] = {"RequestTimeout",
					      "OperationAborted",
					      "IncompleteBody",
					      "ConditionalRequestConflict",
					      "XAmzContentSHA256Mismatch",
					      NULL};

	if (strcmp(code, "NoSuchKey") == 0 || strcmp(code, "NoSuchUpload") == 0)
		return -ENOENT;
	if (status == 416)
		return -EBADMSG;
	if (status == 200 || status == 408 || status == 429 || (status >= 500 && status != 501) ||
	    g_strv_contains(passing, code))
		return -EAGAIN;
	return -EIO;
}

static int word_refusal(const struct attempt *attempt, struct error *err)
{
	const struct xml *document = &attempt->call->document;
	long status = attempt->call->response.status;
	const char *code = xml_text(document, "Code");
	g_autoptr(GString) said = g_string_new(NULL);

	if (*code)
		g_string_printf(said, " %s: %s", code, xml_text(document, "Message"));
	else if (status == 200)
		g_string_assign(said, " with something other than what S3 sends");
	s3_keys_hide(&attempt->keys, said);
	for (char *at = said->str; *at; at++)
		*at = g_ascii_isprint(*at) ? *at : '?';
	return error_set(err, errno_of(status, code), "it answers %ld%.300s%s", status, said->str,
			 status / 100 == 3 ? " (check the region and the endpoint)" : "");
}

static int exchange(struct attempt *attempt, struct error *err)
{
	struct s3 *s3 = attempt->s3;
	struct s3_call *call = attempt->call;
	g_autofree char *url = url_of(s3, call);
	struct http_body nothing = s3_body((struct span){0});
	struct http_request request = {
		.method = call->method,
		.url = url,
		.region = s3->settings->region,
		.keys = &attempt->keys,
		.header = call->header,
		.body = call->body ?: &nothing,
		.response_size_max = RESPONSE_SIZE_MAX,
		.silence_ns = MAX(s3->settings->timeout_s * NS_PER_S / 2, NS_PER_S),
		.is_unwanted = is_unwanted,
		.context = attempt,
	};

	TRY(http_exchange(s3->http, &request, &call->response, err));

	bool is_accepted = call->response.status / 100 == 2;

	if (is_accepted && !call->root)
		return 0;
	xml_clear(&call->document);
	xml_parse((struct span){call->response.body->data, call->response.body->size},
		  &call->document);
	return is_accepted && g_strcmp0(call->document.root, call->root) == 0
		       ? 0
		       : word_refusal(attempt, err);
}

static int try_once(struct attempt *attempt, struct error *err)
{
	int rc = s3_keys_find(&attempt->keys, err) ?: exchange(attempt, err);

	s3_keys_clear(&attempt->keys);
	return rc;
}

/* In an outage only the first calls wait for the whole timeout, so that the others fail soon. */
static uint64_t note_failure(struct s3 *s3, uint64_t start_ns)
{
	uint64_t timeout_ns = s3->settings->timeout_s * NS_PER_S;
	uint64_t previous_ns = atomic_exchange(&s3->failed_ns, clock_now_ns());
	uint64_t since_ns = s3->failing_since_ns;

	if (!since_ns || previous_ns + timeout_ns < start_ns)
		s3->failing_since_ns = since_ns = start_ns;
	return MIN(since_ns, start_ns) + timeout_ns;
}

static void log_failure(const struct attempt *attempt, const struct error *err)
{
	struct s3 *s3 = attempt->s3;
	uint64_t now_ns = clock_now_ns(), quiet_until_ns = s3->quiet_until_ns;

	if (now_ns >= quiet_until_ns &&
	    atomic_compare_exchange_strong(&s3->quiet_until_ns, &quiet_until_ns,
					   now_ns + LOG_INTERVAL_NS))
		log_warning("an attempt to %s %s/%s failed: %s", attempt->call->action, s3->place,
			    attempt->call->name ?: "", err->message);
}

static int pause_for(const struct attempt *attempt, uint64_t pause_ns, struct error *err)
{
	uint64_t end_ns = clock_now_ns() + pause_ns;

	for (; clock_now_ns() < end_ns; g_usleep(NAP_NS / NS_PER_US))
		TRY(check_wanted(attempt, err));
	return 0;
}

static int persist(struct attempt *attempt, struct error *err)
{
	struct s3 *s3 = attempt->s3;
	uint64_t start_ns = clock_now_ns();

	for (uint64_t pause_ns = PAUSE_FIRST_NS;; pause_ns = MIN(2 * pause_ns, PAUSE_MAX_NS)) {
		int rc = check_wanted(attempt, err) ?: try_once(attempt, err);

		if (rc == 0)
			s3->failing_since_ns = 0;
		if (rc != -EAGAIN)
			return rc;
		log_failure(attempt, err);
		if (clock_now_ns() >= note_failure(s3, start_ns) || attempt->call->is_optional)
			return rc;
		/* Clients that failed together must not return together. */
		TRY(pause_for(attempt,
			      (uint64_t)((double)pause_ns * g_random_double_range(0.25, 1)), err));
	}
}

int s3_call(struct s3 *s3, struct s3_call *call, struct error *err)
{
	struct attempt attempt = {s3, call};
	struct buffer dropped = {0};

	call->response.body = call->response.body ?: &dropped;

	int rc = persist(&attempt, err);

	if (call->response.body == &dropped)
		call->response.body = NULL;
	buffer_free(&dropped);
	if (rc < 0 || !call->root)
		xml_clear(&call->document);
	if (rc == 0)
		return 0;
	TRY(check_wanted(&attempt, err));
	return error_set(err, rc == -EAGAIN ? -EIO : rc, "the object store %s: cannot %s %s/%s: %s",
			 rc == -EAGAIN ? "is unavailable" : "failed", call->action, s3->place,
			 call->name ?: "", err->message);
}
