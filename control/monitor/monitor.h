/* The appliance's HTTP server, for health checks, metrics and the status page. It has one thread
 * of its own, and changes nothing in the database. */
#pragma once

#include "weir/control/server/server.h"

struct monitor;

/* It speaks HTTP on loopback, and HTTPS elsewhere. server_check() knows what it would refuse. The
 * options are borrowed for the call. The process must ignore SIGPIPE. */
WEIR_MUST_CHECK int monitor_start(const struct server_options *options, struct monitor **monitor,
				  struct error *err);
uint16_t monitor_port(const struct monitor *monitor);
/* Reports on this database from now on, or with NULL, as at first, says that it stands by. The
 * earlier one is no longer in use when this returns. */
void monitor_watch(struct monitor *monitor, struct database *database);
void monitor_stop(struct monitor *monitor);
