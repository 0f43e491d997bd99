#include "control/monitor/access.h"

#include <event2/bufferevent.h>
#include <event2/http.h>
#include <glib.h>

#include "control/monitor/peer.h"
#include "weir/control/coordinator/database.h"
#include "weir/storage/base/log.h"

#define SCHEME "Basic "

static const char *header(const struct access *access, const char *name)
{
	return evhttp_find_header(evhttp_request_get_input_headers(access->request), name);
}

static int socket_of(const struct access *access)
{
	return bufferevent_getfd(
		evhttp_connection_get_bufferevent(evhttp_request_get_connection(access->request)));
}

/* A site can point its own name at loopback, and a browser then takes this server for that site. */
static bool names_this_host(const struct access *access)
{
	const char *host = evhttp_request_get_host(access->request);

	return !host || g_hostname_is_ip_address(host) || *host == '[' ||
	       g_ascii_strcasecmp(host, "localhost") == 0 ||
	       g_ascii_strcasecmp(host, access->host) == 0;
}

int access_check_site(const struct access *access, bool is_page, struct error *err)
{
	const char *site = header(access, "Sec-Fetch-Site");
	bool is_foreign = site ? strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0
			       : header(access, "Origin") != NULL;

	if (is_foreign &&
	    !(is_page && g_strcmp0(header(access, "Sec-Fetch-Dest"), "document") == 0))
		return error_set(err, -EXDEV, "another site's page may not ask for this");
	if (!access->listener->requires_tls && !names_this_host(access))
		return error_set(err, -EXDEV, "ask for this host by its address, or as localhost");
	return 0;
}

/* Gives "USER:PASSWORD" for g_free(), or NULL. */
static char *read_credentials(const struct access *access)
{
	const char *text = header(access, "Authorization");
	size_t size;

	if (!text || g_ascii_strncasecmp(text, SCHEME, strlen(SCHEME)) != 0)
		return NULL;

	g_autofree char *bytes = (char *)g_base64_decode(text + strlen(SCHEME), &size);

	return g_utf8_validate_len(bytes, size, NULL) ? g_strndup(bytes, size) : NULL;
}

static int check_password(const struct access *access, const char *user, const char *password,
			  struct error *err)
{
	/* An unknown user takes as long as a wrong password. */
	struct scram_verifier verifier = {SCRAM_ITERATIONS, SCRAM_SALT_SIZE};
	int found = database_find_verifier(access->database, user, &verifier, err);

	TRY(found);
	if (scram_verifier_matches(&verifier, password) && found)
		return 0;
	log_warning(
		"refused the HTTP client at %s: password authentication failed for user \"%.100s\"",
		peer_to_text(socket_of(access)).text, user);
	return error_set(err, -ENOKEY, "the user or the password is wrong");
}

int access_check_user(const struct access *access, enum audience audience, struct error *err)
{
	if (audience == AUDIENCE_ANYONE)
		return 0;
	if (!access->listener->requires_tls &&
	    (audience == AUDIENCE_HOST || peer_is_own_user(socket_of(access))))
		return 0;

	g_autofree char *user = read_credentials(access);
	char *colon = user ? strchr(user, ':') : NULL;

	if (!colon)
		return error_set(err, -ENOKEY, "log in as a user of the database");
	*colon = '\0';
	return check_password(access, user, colon + 1, err);
}
