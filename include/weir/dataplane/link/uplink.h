/* A node's end of the link. Any thread may call these. */
#pragma once

#include "weir/dataplane/link/link.h"
#include "weir/dataplane/stream/endpoint.h"
#include "weir/storage/base/job.h"

struct uplink;
struct outflow; /* one stream to the appliance */

/* Waits up to 10 seconds for the port to come up. With memif, call it once the appliance has
 * added the node's port. The link outlives a restart of the appliance. */
WEIR_MUST_CHECK int uplink_open(const struct link_settings *settings, struct uplink **uplink,
				struct error *err);
/* Says that another process may be the appliance from now on, though the last one still lives. */
void uplink_redirect(struct uplink *uplink);
/* Every outflow has been closed. */
void uplink_close(struct uplink *uplink);
struct link_counters uplink_counters(struct uplink *uplink);

/* Starts the heartbeat, which the appliance expects within STREAM_SILENCE_NS of inflow_open().
 * An id and a stream number are opened once, ever. `appliance` is ignored with memif. The send
 * buffer (4 MiB) is charged to the job, and wire_bytes is counted there. */
struct outflow *outflow_open(struct uplink *uplink, struct job *job, const struct stage_id *id,
			     unsigned stream, const struct sockaddr_in *appliance);
/* Writes fail when the job does, and when the appliance falls silent. */
struct stream_writer *outflow_writer(struct outflow *outflow);
/* Ends the stream, and waits until the appliance has all of it. */
WEIR_MUST_CHECK int outflow_finish(struct outflow *outflow, struct error *err);
/* Tells the appliance nothing: report a failure over the control connection. */
void outflow_close(struct outflow *outflow);
