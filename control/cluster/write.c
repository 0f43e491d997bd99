/* Spreads a write over the nodes that are up and not draining. Each worker encodes its batches into
 * runs. In a table with buckets it has a run for each node. Otherwise it has one, and each goes to
 * the next node in turn, which keeps rows that were loaded together in one block. */
#include "control/cluster/cluster.h"
#include "control/cluster/depot.h"
#include "control/cluster/router.h"
#include "control/rpc/convert.h"
#include "weir/storage/segment/codec.h"
#include "weir/storage/types/slice.h"

#define RUN_ROWS (16 * (size_t)BATCH_ROWS)
#define RUN_SIZE (1 * MIB)
/* A batch whose blobs take more is sent in halves, to bound what a node must hold. */
#define BOXED_SIZE_MAX (4 * MIB)

struct run {
	_Alignas(64) struct buffer bytes;
	size_t rows;
	unsigned node; /* if the rows are routed */
};

struct writing {
	struct table_write write;
	struct row_sink sink;
	struct cluster *cluster;
	struct job *job;
	struct arena arena;
	Rpc__BeginWrite begin;
	struct router *router; /* absent if the table has no buckets */
	size_t runs_per_worker;
	struct run *runs;
	GPtrArray *members;
	atomic_uint turn;
	_Atomic uint64_t rows_sent;
	uint64_t rows_stored;
	GMutex begin_lock;
	struct call *calls; /* one for each member, opened with its first run */
	struct buffer segments;
};

static int begin_on_node(struct writing *writing, unsigned node, struct error *err)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&writing->begin_lock);
	struct call *call = &writing->calls[node];

	if (call->member)
		return 0;
	call_open(call, writing->members->pdata[node], writing->job, NULL);

	int rc = call_send(call, RPC_MESSAGE(call->id, BEGIN_WRITE, begin_write, &writing->begin),
			   NO_PAYLOAD, err);

	if (rc < 0)
		job_fail(writing->job, rc, err); /* no other worker may take the call for begun */
	return rc;
}

static int send_run(struct writing *writing, struct run *run, struct error *err)
{
	if (!run->rows)
		return 0;
	if (!writing->members->len)
		return error_set(err, -EIO, "no node is up to take the rows");

	unsigned node = writing->router ? run->node : writing->turn++ % writing->members->len;

	TRY(begin_on_node(writing, node, err));
	TRY(call_send_rows(&writing->calls[node], buffer_to_span(&run->bytes), err));
	writing->rows_sent += run->rows;
	run->bytes.size = run->rows = 0;
	return 0;
}

static int add_slice(struct writing *writing, struct run *run, const struct batch *batch,
		     struct error *err)
{
	batch_encode(batch, &run->bytes);
	run->rows += batch->rows;

	bool is_full = run->rows * writing->runs_per_worker >= RUN_ROWS ||
		       run->bytes.size * writing->runs_per_worker >= RUN_SIZE;

	return is_full ? send_run(writing, run, err) : 0;
}

static int add_rows(struct writing *writing, struct run *run, const struct batch *batch,
		    struct error *err)
{
	struct vector *columns = g_new(struct vector, batch->column_count);
	struct batch slice = {0, batch->column_count, columns};
	int rc = 0;

	for (size_t first = 0; rc == 0 && first < batch->rows; first += slice.rows) {
		slice.rows = batch_rows_within(batch, first, BOXED_SIZE_MAX);
		columns_slice(batch->columns, batch->column_count, first, columns);
		rc = add_slice(writing, run, &slice, err);
	}
	g_free(columns);
	return rc;
}

static int add_routed_rows(void *context, unsigned worker, size_t node, const struct batch *batch,
			   struct error *err)
{
	struct writing *writing = context;

	return add_rows(writing, &writing->runs[worker * writing->runs_per_worker + node], batch,
			err);
}

static int push(struct row_sink *sink, unsigned worker, const struct batch *batch,
		struct error *err)
{
	struct writing *writing = CONTAINER_OF(sink, struct writing, sink);

	if (!batch->rows)
		return 0;
	return writing->router ? router_push(writing->router, worker, batch, err)
			       : add_rows(writing, &writing->runs[worker], batch, err);
}

static int gather_segments(struct writing *writing, struct call *call, struct error *err)
{
	struct segment_info *segments;
	size_t count;

	TRY(call_wait(call, err));
	TRY(segment_infos_decode(buffer_to_span(&call->answer), &writing->arena, &segments, &count,
				 err));
	for (size_t i = 0; i < count; i++) {
		segments[i].node = call->member->id;
		writing->rows_stored += segments[i].rows;
	}
	buffer_append(&writing->segments, segments, count * sizeof(*segments));
	return 0;
}

static int finish(struct table_write *write, const struct segment_info **segments, size_t *count,
		  struct error *err)
{
	struct writing *writing = CONTAINER_OF(write, struct writing, write);
	struct call *calls = writing->calls;
	Rpc__Empty body = RPC__EMPTY__INIT;

	if (writing->router)
		TRY(router_finish(writing->router, err));
	for (size_t i = 0; i < writing->job->workers * writing->runs_per_worker; i++)
		TRY(send_run(writing, &writing->runs[i], err));
	for (unsigned i = 0; i < writing->members->len; i++)
		if (calls[i].member)
			TRY(call_send(&calls[i],
				      RPC_MESSAGE(calls[i].id, FINISH_WRITE, finish_write, &body),
				      NO_PAYLOAD, err));
	for (unsigned i = 0; i < writing->members->len; i++)
		if (calls[i].member)
			TRY(gather_segments(writing, &calls[i], err));
	if (writing->rows_stored != writing->rows_sent)
		return error_set(err, -EBADMSG, "the nodes stored %" PRIu64 " of %" PRIu64 " rows",
				 writing->rows_stored, writing->rows_sent);
	if (writing->cluster->depot && writing->segments.size)
		TRY(depot_allow_commit(writing->cluster->depot, writing->job, err));
	*segments = (const struct segment_info *)writing->segments.data;
	*count = writing->segments.size / sizeof(**segments);
	return 0;
}

static void destroy(struct table_write *write)
{
	struct writing *writing = CONTAINER_OF(write, struct writing, write);

	calls_close(writing->calls, writing->members->len);
	writing->cluster->turn = writing->turn;
	router_destroy(writing->router);
	for (size_t i = 0; i < writing->job->workers * writing->runs_per_worker; i++)
		buffer_free(&writing->runs[i].bytes);
	memory_free(&writing->job->budget, writing->runs);
	g_ptr_array_unref(writing->members);
	g_mutex_clear(&writing->begin_lock);
	buffer_free(&writing->segments);
	arena_free(&writing->arena);
	g_free(writing);
}

/* Leaves only the members that may take rows, and routes to them if the table has buckets. */
static int choose_members(struct writing *writing, const struct catalog_table *table,
			  struct error *err)
{
	struct catalog *catalog = writing->cluster->catalog;
	GPtrArray *members = writing->members;
	uint32_t *ids = ARENA_NEW(&writing->arena, uint32_t, members->len);
	struct catalog_node *nodes;
	size_t count;

	TRY(catalog_list_node_states(catalog, &writing->arena, &nodes, &count, err));

	struct node_set in_service = nodes_in_service(nodes, count, &writing->arena);

	for (unsigned i = 0; i < members->len;) {
		ids[i] = ((struct member *)members->pdata[i])->id;
		if (node_set_find(in_service, ids[i]) < in_service.count)
			i++;
		else
			g_ptr_array_remove_index(members, i);
	}
	if (!catalog_distribution(table).bucket_count || !members->len)
		return 0;
	return router_create(&(struct router_settings){writing->job,
						       catalog,
						       table,
						       in_service,
						       {members->len, ids},
						       add_routed_rows,
						       writing},
			     &writing->router, err);
}

static ProtobufCBinaryData encode_arrangement(const struct catalog_table *table,
					      struct arena *arena)
{
	struct arrangement arrangement = catalog_arrangement(table, arena);
	struct buffer bytes = {0};

	arrangement_encode(&arrangement, &bytes);

	ProtobufCBinaryData kept = {bytes.size, arena_copy(arena, bytes.data, bytes.size)};

	buffer_free(&bytes);
	return kept;
}

int cluster_begin_write(struct backend *backend, struct job *job, uint64_t id,
			const struct catalog_table *table, struct table_write **write,
			struct error *err)
{
	struct cluster *cluster = cluster_of(backend);
	struct writing *writing = g_new(struct writing, 1);

	*writing = (struct writing){
		.write = {&writing->sink, finish, destroy},
		.sink = {push},
		.cluster = cluster,
		.job = job,
		.arena.budget = &job->budget,
		.begin = RPC__BEGIN_WRITE__INIT,
		.members = membership_list(cluster->membership),
		.turn = cluster->turn++,
		.segments.budget = &job->budget,
	};
	writing->begin.write = id;
	writing->begin.columns =
		columns_encode(table->columns, table->column_count, &writing->arena);
	writing->begin.arrangement = encode_arrangement(table, &writing->arena);
	writing->calls = ARENA_NEW(&writing->arena, struct call, writing->members->len);
	g_mutex_init(&writing->begin_lock);

	int rc = cluster->depot ? depot_allow_write(cluster->depot, job, err) : 0;

	if (rc == 0)
		rc = choose_members(writing, table, err);

	writing->runs_per_worker = writing->router ? writing->members->len : 1;
	writing->runs = memory_alloc(&job->budget,
				     job->workers * writing->runs_per_worker * sizeof(struct run));
	for (size_t i = 0; i < job->workers * writing->runs_per_worker; i++)
		writing->runs[i] = (struct run){{&job->budget},
						.node = (unsigned)(i % writing->runs_per_worker)};
	if (rc < 0)
		destroy(&writing->write);
	else
		*write = &writing->write;
	return rc;
}
