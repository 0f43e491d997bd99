/* Decides who may have what from the HTTP server. */
#pragma once

#include "control/server/listener.h"

struct evhttp_request;

/* Who needs no login. Off loopback only the first counts. */
enum audience {
	AUDIENCE_ANYONE,
	AUDIENCE_HOST,	/* the users of this host */
	AUDIENCE_OWNER, /* the one of them that this process runs as */
};

struct access {
	struct evhttp_request *request;
	const struct listener *listener;
	const char *host; /* that the listener was opened with */
	struct database *database;
};

/* Fails with -EXDEV if another site's page may have made a browser ask. Only a page may be reached
 * by a link from there. */
WEIR_MUST_CHECK int access_check_site(const struct access *access, bool is_page, struct error *err);
/* Fails with -ENOKEY if the caller is outside the audience and lacks a database user's password. */
WEIR_MUST_CHECK int access_check_user(const struct access *access, enum audience audience,
				      struct error *err);
