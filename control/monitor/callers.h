/* Makes the HTTP server's connections, and bounds their number, their age and their memory, none
 * of which libevent does. Only the event loop's thread uses them. */
#pragma once

#include "control/server/listener.h"

/* Past this many, the oldest gives way. */
#define CALLERS_MAX 128
#define REQUEST_SIZE_MAX (32 * KIB)

struct callers;
struct event_base;
struct evhttp;

/* The arguments are borrowed. Destroy the callers after the server, and before the base. */
struct callers *callers_create(struct event_base *base, struct evhttp *http,
			       const struct listener *listener);
void callers_destroy(struct callers *callers);
/* Before a reply: hangs up on the oldest of those who have left too much unread between them. */
void callers_make_room(struct callers *callers);
