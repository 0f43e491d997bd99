/* Runs a plan's table stages on the nodes that hold its tables' segments. Each of those nodes must
 * answer in full; any other may be down. With an object store, a node that is down has a
 * stand-in, which takes all its segments, so that buckets stay whole. */
#include "control/cluster/cluster.h"
#include "control/cluster/depot.h"
#include "control/cluster/fronts.h"
#include "control/cluster/tap.h"
#include "control/rpc/convert.h"
#include "weir/control/rpc/preamble.h"
#include "weir/dataplane/exec/chore.h"

/* A request of this size fits in a socket's buffer. A larger one goes to each node on a thread of
 * its own, so that a node that is slow to take it holds up no other. */
#define SMALL_REQUEST_SIZE (32 * KIB)
/* Requests may travel as slowly as 1 MB/s. A node that dies meanwhile misses its heartbeats. */
#define REQUEST_BYTE_NS 1000
#define DEPARTURE_WAIT_NS (RPC_SILENCE_NS - STREAM_SILENCE_NS + 2 * RPC_HEARTBEAT_NS)
#define DEPARTURE_LOOK_US 5000

struct holder {
	struct member *member;
	Rpc__Table **tables; /* its part of each of the plan's */
};

struct reading {
	struct remote remote;
	struct cluster *cluster;
	struct table_read *read;
	struct arena arena;
	GPtrArray *members;
	struct holder *holders; /* as many as remote.node_count */
	const char **names;
	struct stage_id query;
	struct buffer plan;
	struct tap tap;
	struct fronts fronts;
};

struct dispatch {
	const struct reading *reading;
	const struct remote_stage *stage;
	struct stage_id id;
	struct buffer preamble;
	struct call *calls;
};

static int send_stage(void *context, unsigned worker, size_t stream, struct error *err)
{
	const struct dispatch *dispatch = context;
	const struct reading *reading = dispatch->reading;
	const struct resources *resources = reading->cluster->resources;
	struct call *call = &dispatch->calls[stream];
	Rpc__RunStage body = RPC__RUN_STAGE__INIT;

	(void)worker;
	body.stage_id = bytes_from_span((struct span){&dispatch->id, sizeof(dispatch->id)});
	body.stream = (uint32_t)stream;
	body.n_tables = reading->read->plan->table_count;
	body.tables = reading->holders[stream].tables;
	body.memory_share = (double)call->job->budget.limit /
			    (double)(resources->budget.limit - resources->set_aside);
	body.has_fetch = fronts_include(&reading->fronts, call->member);
	body.fetch = reading->fronts.id;
	if (stream == 0)
		body.preamble = bytes_from_span(buffer_to_span(&dispatch->preamble));
	return call_send(call, RPC_MESSAGE(call->id, RUN_STAGE, run_stage, &body),
			 dispatch->stage->request, err);
}

static int send_to_all(struct dispatch *dispatch, struct error *err)
{
	const struct remote_stage *stage = dispatch->stage;
	unsigned count = dispatch->reading->remote.node_count;
	struct job senders;

	for (unsigned i = 0; i < count; i++)
		call_open(&dispatch->calls[i], dispatch->reading->holders[i].member, stage->job,
			  stage->progress);
	job_init(&senders, NULL, SIZE_MAX, stage->request.size > SMALL_REQUEST_SIZE ? count : 1,
		 NULL);

	int rc = job_run(&senders, count, send_stage, dispatch, err);

	job_finish(&senders);
	return rc;
}

static bool writes_to_store(const struct reading *reading)
{
	const struct chore *chore = plan_result(reading->read->plan)->chore;

	return reading->cluster->depot && chore && chore->kind != CHORE_CHECK;
}

static int run_on_nodes(struct dispatch *dispatch, struct inflow *inflow, struct error *err)
{
	TRY(send_to_all(dispatch, err));
	TRY(inflow_wait(inflow, err));
	for (unsigned i = 0; i < dispatch->reading->remote.node_count; i++) {
		struct call *call = &dispatch->calls[i];
		struct node_figures *node = &dispatch->stage->nodes[i];

		TRY(call_wait(call, err));
		*node = (struct node_figures){.rows_scanned = call->figures.rows_scanned,
					      .wire_bytes = call->figures.wire_bytes,
					      .spill_bytes = call->figures.spill_bytes,
					      .peak_memory_bytes = call->figures.peak_memory_bytes,
					      .elapsed_ns = call->figures.elapsed_ns};
		g_strlcpy(node->name, call->member->name, sizeof(node->name));
	}
	if (writes_to_store(dispatch->reading))
		TRY(depot_allow_commit(dispatch->reading->cluster->depot, dispatch->stage->job,
				       err));
	return 0;
}

static int run_stage(struct remote *remote, const struct remote_stage *stage, struct error *err)
{
	struct reading *reading = CONTAINER_OF(remote, struct reading, remote);
	struct preamble preamble = {reading->query, stage->index, remote->node_count,
				    buffer_to_span(&reading->plan)};
	struct preamble_filter filter = preamble_filter(&preamble, stage->consumer);
	g_autofree struct call *calls = g_new0(struct call, remote->node_count);
	struct dispatch dispatch = {
		reading, stage, stage_id_random(), {&stage->job->budget}, calls};
	struct inflow_settings settings = {
		.job = stage->job,
		.id = dispatch.id,
		.stream_count = remote->node_count,
		.node_names = reading->names,
		.consumer = &filter.consumer,
		.tap = reading->tap.writer ? tap_packet : NULL,
		.tap_context = &reading->tap,
		.lead_ns = stage->request.size * remote->node_count * REQUEST_BYTE_NS,
	};

	preamble_encode(&preamble, &dispatch.preamble);

	struct inflow *inflow = inflow_open(reading->cluster->intake, &settings);
	int rc = run_on_nodes(&dispatch, inflow, err);

	if (rc < 0)
		job_fail(stage->job, rc, err); /* before the nodes report their cancellation */
	reading->read->last_frame_ns = inflow_last_data_ns(inflow);
	inflow_close(inflow);
	calls_close(calls, remote->node_count);
	tap_flush(&reading->tap);
	buffer_free(&dispatch.preamble);
	return job_check(stage->job, err);
}

static int refuse_absent(struct reading *reading, const struct catalog_table *table, uint32_t id,
			 struct error *err)
{
	struct catalog_node *nodes;
	size_t count;

	TRY(catalog_list_node_states(reading->cluster->catalog, &reading->arena, &nodes, &count,
				     err));
	for (size_t i = 0; i < count; i++)
		if (nodes[i].id == id)
			return error_set(err, -EIO, "node %s is down, and holds rows of \"%s\"",
					 nodes[i].name, table->name);
	return error_set(err, -EIO, "\"%s\" has rows that were loaded outside the cluster",
			 table->name);
}

static int check_holders_are_up(struct reading *reading, struct error *err)
{
	for (size_t t = 0; t < reading->read->plan->table_count; t++) {
		const struct catalog_table *table = reading->read->tables[t];

		for (size_t i = 0; i < table->segment_count; i++)
			if (!members_find(reading->members, table->segments[i].node))
				return refuse_absent(reading, table, table->segments[i].node, err);
	}
	return 0;
}

static const struct member *reader_for(const struct reading *reading, uint32_t node)
{
	const GPtrArray *members = reading->members;

	return members_find(members, node) ?: members->pdata[node % members->len];
}

/* Adds the number of the member's segments to `held`. */
static Rpc__Table *encode_part(struct reading *reading, const struct catalog_table *table,
			       const struct member *member, size_t *held)
{
	struct arena *arena = &reading->arena;
	struct buffer own = {0};
	size_t count = 0;

	for (size_t i = 0; i < table->segment_count; i++)
		if (reader_for(reading, table->segments[i].node) == member) {
			struct segment_info segment = table->segments[i];

			if (!segment.rows_moved && !plan_result(reading->read->plan)->chore)
				segment.portion_count = 0;
			buffer_append(&own, &segment, sizeof(segment));
			count++;
		}

	Rpc__Table *part =
		table_encode(&(struct segment_set){NULL, table->column_count, table->columns, count,
						   (const void *)own.data},
			     arena);

	buffer_free(&own);
	*held += count;
	return part;
}

static void find_holders(struct reading *reading)
{
	size_t table_count = reading->read->plan->table_count;
	struct arena *arena = &reading->arena;

	reading->holders = ARENA_NEW(arena, struct holder, reading->members->len);
	reading->names = ARENA_NEW(arena, const char *, reading->members->len);
	for (unsigned i = 0; i < reading->members->len; i++) {
		struct holder holder = {reading->members->pdata[i],
					ARENA_NEW(arena, Rpc__Table *, table_count)};
		size_t held = fronts_include(&reading->fronts, holder.member);

		for (size_t t = 0; t < table_count; t++)
			holder.tables[t] = encode_part(reading, reading->read->tables[t],
						       holder.member, &held);
		/* Empty tables still need one node to run their stages. */
		if (held || (i + 1 == reading->members->len && !reading->remote.node_count)) {
			reading->names[reading->remote.node_count] = holder.member->name;
			reading->holders[reading->remote.node_count++] = holder;
		}
	}
}

/* A send can fail, and a stream fall silent, a little before the connection is given up. */
static bool has_lost_node(const struct table_read *read, const struct error *failure)
{
	const struct reading *reading = CONTAINER_OF(read->remote, struct reading, remote);
	bool is_connection = strncmp(failure->sqlstate, "08", 2) == 0;
	uint64_t deadline_ns = clock_now_ns() + (is_connection ? DEPARTURE_WAIT_NS : 0);

	for (;; g_usleep(DEPARTURE_LOOK_US)) {
		for (unsigned i = 0; i < reading->remote.node_count; i++)
			if (member_is_gone(reading->holders[i].member))
				return true;
		if (clock_now_ns() >= deadline_ns)
			return false;
	}
}

static int prepare_for_store(struct reading *reading, struct error *err)
{
	if (writes_to_store(reading))
		TRY(depot_allow_write(reading->cluster->depot, reading->read->job, err));
	for (unsigned i = reading->members->len; i-- > 0;)
		if (member_is_gone(reading->members->pdata[i]))
			g_ptr_array_remove_index(reading->members, i);
	reading->read->has_lost_node = has_lost_node;
	return 0;
}

int cluster_begin_read(struct backend *backend, struct table_read *read, struct error *err)
{
	struct cluster *cluster = cluster_of(backend);
	struct reading *reading = g_new(struct reading, 1);
	struct budget *budget = &read->job->budget;

	*reading = (struct reading){.remote.run = run_stage,
				    .cluster = cluster,
				    .read = read,
				    .arena.budget = budget,
				    .members = membership_list(cluster->membership),
				    .query = stage_id_random(),
				    .plan.budget = budget,
				    .tap = {read->job, read->capture}};
	read->remote = &reading->remote;

	int rc = cluster->depot ? prepare_for_store(reading, err)
				: check_holders_are_up(reading, err);

	if (rc == 0 && !reading->members->len)
		rc = error_set(err, -EIO, "no node is up");
	if (rc == 0)
		rc = fronts_open(&reading->fronts, read, reading->members, err);
	if (rc < 0) {
		cluster_end_read(backend, read);
		return rc;
	}
	find_holders(reading);
	plan_encode(read->plan, &reading->plan);
	return 0;
}

void cluster_end_read(struct backend *backend, struct table_read *read)
{
	struct reading *reading = CONTAINER_OF(read->remote, struct reading, remote);

	(void)backend;
	read->remote = NULL;
	fronts_close(&reading->fronts);
	g_ptr_array_unref(reading->members);
	buffer_free(&reading->plan);
	arena_free(&reading->arena);
	g_free(reading);
}
