/* An appliance that is paused, or whose host has vanished, closes no connection, and its clients
 * would wait for ever. A lookout ends the connection once another host of the URL lets the user in
 * while this one does not answer. */
#pragma once

#include <libpq-fe.h>

/* It lasts until PQfinish(), across PQreset(). */
void lookout_post(PGconn *connection);
