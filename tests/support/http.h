/* Asks a test's own HTTP server for things, with curl. */
#pragma once

#include "tests/support/process.h"

/* Gives the reply, with its status line and headers, for g_free(); "" if there was none. `options`
 * are more for curl, from ARGUMENTS(), or NULL. */
char *http_ask(const char *url, const char *const *options);
/* The reply has this status, and `fragment` in its headers or body. */
void assert_reply(const char *reply, int status, const char *fragment);
