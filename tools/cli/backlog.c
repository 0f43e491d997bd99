/* Batches wait encoded, in a queue. A commit takes the oldest, and is tried again with just the
 * same batches until it succeeds. It carries a receipt, so that one whose answer was lost is not
 * applied twice. */
#include "tools/cli/backlog.h"

#include <glib.h>
#include <libpq-fe.h>
#include <sys/resource.h>

#include "tools/cli/destination.h"
#include "weir/storage/base/log.h"
#include "weir/storage/capture/netflow.h"
#include "weir/storage/ingest/adapter.h"
#include "weir/storage/segment/codec.h"

#define COMMIT_SIZE_MAX (32 * MIB)
#define RETRY_US (G_USEC_PER_SEC / 2)
/* Flows can wait in the backlog, but not in the socket, so receiving comes first. */
#define COMMIT_NICENESS 5
#define STOP_US (15 * (gint64)G_USEC_PER_SEC)

struct parcel {
	size_t rows;
	size_t size;
	uint8_t bytes[];
};

struct backlog {
	struct row_sink sink;
	const struct backlog_options *options;
	struct buffer encoded;
	GThread *thread;

	GMutex lock;
	GCond changed;
	GQueue queue;
	size_t size; /* of the queue and the commit */
	struct backlog_counts counts;
	bool is_due;
	bool is_stopping;

	/* The committing thread's own. */
	GPtrArray *commit;
	uint64_t identity;
	uint64_t serial;
	struct arena arena;
	struct table_column *columns;
	struct batch_decoder *decoder;
	struct error last_failure;
	bool is_retry; /* the commit has failed before */
};

static int push(struct row_sink *sink, unsigned worker, const struct batch *batch,
		struct error *err)
{
	struct backlog *backlog = CONTAINER_OF(sink, struct backlog, sink);
	struct buffer *encoded = &backlog->encoded;

	(void)worker, (void)err;
	encoded->size = 0;
	batch_encode(batch, encoded);

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&backlog->lock);

	if (backlog->size + encoded->size > backlog->options->limit_bytes) {
		backlog->counts.dropped += batch->rows;
		return 0;
	}

	struct parcel *parcel = g_malloc(sizeof(*parcel) + encoded->size);

	*parcel = (struct parcel){batch->rows, encoded->size};
	memcpy(parcel->bytes, encoded->data, encoded->size);
	g_queue_push_tail(&backlog->queue, parcel);
	backlog->size += parcel->size;
	backlog->counts.waiting += parcel->rows;
	return 0;
}

static int send_commit(struct backlog *backlog, struct destination *destination,
		       struct adapter *adapter, struct error *err)
{
	struct batch batch;
	uint64_t rows;

	if (!destination->table.sink)
		TRY(destination->create(destination, backlog->columns, netflow_column_count, err));
	TRY(adapter_init(adapter, netflow_columns, netflow_column_count, &destination->table, err));
	if (backlog->serial == 0 && adapter->left_out)
		log_info("left out what the table has no column for: %s", adapter->left_out);
	for (size_t i = 0; i < backlog->commit->len; i++) {
		const struct parcel *parcel = backlog->commit->pdata[i];

		TRY(batch_decode(backlog->decoder, (struct span){parcel->bytes, parcel->size},
				 &batch, err));
		TRY(adapter->sink.push(&adapter->sink, 0, &batch, err));
		if (!backlog->is_retry)
			g_cond_broadcast(&backlog->changed);
	}

	g_autofree char *source = g_strdup_printf("%016" PRIx64, backlog->identity);
	g_autofree char *digest = g_strdup_printf("%s%016" PRIx64, source, backlog->serial);

	contents_add(destination->table.contents, "", digest, source);
	return destination->commit(destination, &rows, err);
}

static int try_commit(struct backlog *backlog, struct error *err)
{
	const struct backlog_options *options = backlog->options;
	struct destination *destination;
	struct adapter adapter = {0};
	int rc = destination_open(&options->target, options->table, &options->resources, NULL,
				  &destination, err);

	if (rc == 0)
		rc = send_commit(backlog, destination, &adapter, err);
	adapter_free(&adapter);
	destination->close(destination);
	return rc < 0 && strcmp(err->sqlstate, SQLSTATE_ALREADY_LOADED) == 0 ? 0 : rc;
}

/* Returns the count that the commit's flows go to, or NULL if they are to be tried again. */
static uint64_t *attempt(struct backlog *backlog)
{
	struct error err;

	if (try_commit(backlog, &err) == 0) {
		if (*backlog->last_failure.message)
			log_info("the database takes flows again");
		backlog->last_failure = (struct error){0};
		backlog->is_retry = false;
		return &backlog->counts.committed;
	}

	bool is_final =
		g_str_has_prefix(err.sqlstate, "22") || g_str_has_prefix(err.sqlstate, "23");

	if (strcmp(err.message, backlog->last_failure.message) != 0)
		log_warning("%s: %s", is_final ? "flows were refused" : "flows wait", err.message);
	backlog->last_failure = err;
	backlog->is_retry = !is_final;
	return is_final ? &backlog->counts.refused : NULL;
}

/* These two are called with the lock held. */
static void gather(struct backlog *backlog)
{
	for (size_t size = 0; backlog->queue.length > 0 && size < COMMIT_SIZE_MAX;) {
		struct parcel *parcel = g_queue_pop_head(&backlog->queue);

		g_ptr_array_add(backlog->commit, parcel);
		size += parcel->size;
	}
	backlog->is_due = backlog->queue.length > 0;
	backlog->serial++;
}

static void settle(struct backlog *backlog, uint64_t *count)
{
	for (size_t i = 0; i < backlog->commit->len; i++) {
		const struct parcel *parcel = backlog->commit->pdata[i];

		*count += parcel->rows;
		backlog->counts.waiting -= parcel->rows;
		backlog->size -= parcel->size;
	}
	g_ptr_array_set_size(backlog->commit, 0);
	g_cond_broadcast(&backlog->changed);
}

static void *run(void *context)
{
	struct backlog *backlog = context;

	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + COMMIT_NICENESS);
	g_mutex_lock(&backlog->lock);
	while (!backlog->is_stopping || backlog->counts.waiting > 0) {
		if (backlog->commit->len == 0 && backlog->is_due)
			gather(backlog);
		if (backlog->commit->len == 0) {
			g_cond_wait(&backlog->changed, &backlog->lock);
			continue;
		}
		g_mutex_unlock(&backlog->lock);

		uint64_t *count = attempt(backlog);

		if (!count)
			g_usleep(RETRY_US);
		g_mutex_lock(&backlog->lock);
		if (count)
			settle(backlog, count);
	}
	g_mutex_unlock(&backlog->lock);
	return NULL;
}

static void destroy(struct backlog *backlog)
{
	batch_decoder_destroy(backlog->decoder);
	g_ptr_array_unref(backlog->commit);
	buffer_free(&backlog->encoded);
	arena_free(&backlog->arena);
	g_mutex_clear(&backlog->lock);
	g_cond_clear(&backlog->changed);
	g_free(backlog);
}

int backlog_start(const struct backlog_options *options, struct backlog **backlog,
		  struct error *err)
{
	struct backlog *own = g_new(struct backlog, 1);

	*own = (struct backlog){{push},
				options,
				.commit = g_ptr_array_new_with_free_func(g_free),
				.identity = (uint64_t)g_random_int() << 32 | g_random_int()};
	own->columns = table_columns_of(netflow_columns, netflow_column_count, &own->arena);

	enum type *types = ARENA_NEW(&own->arena, enum type, netflow_column_count);

	for (size_t i = 0; i < netflow_column_count; i++)
		types[i] = netflow_columns[i].type;
	own->decoder = batch_decoder_create(NULL, types, netflow_column_count);
	g_mutex_init(&own->lock);
	g_cond_init(&own->changed);

	int rc = try_commit(own, err);

	if (rc < 0 && (!options->target.url || PQping(options->target.url) == PQPING_OK)) {
		destroy(own);
		return rc;
	}
	if (rc < 0) {
		log_warning("flows wait: %s", err->message);
		own->last_failure = *err;
		own->is_retry = true;
	}
	own->thread = g_thread_new("commit", run, own);
	*backlog = own;
	return 0;
}

struct row_sink *backlog_sink(struct backlog *backlog)
{
	return &backlog->sink;
}

void backlog_commit(struct backlog *backlog)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&backlog->lock);

	backlog->is_due = true;
	g_cond_broadcast(&backlog->changed);
}

struct backlog_counts backlog_counts(struct backlog *backlog)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&backlog->lock);

	return backlog->counts;
}

struct backlog_counts backlog_stop(struct backlog *backlog)
{
	g_mutex_lock(&backlog->lock);
	backlog->is_due = backlog->is_stopping = true;
	g_cond_broadcast(&backlog->changed);
	/* The time is renewed by each commit that ends, and each batch that a first try sends. */
	while (backlog->counts.waiting > 0 && g_cond_wait_until(&backlog->changed, &backlog->lock,
								g_get_monotonic_time() + STOP_US))
		;

	struct backlog_counts counts = backlog->counts;

	g_mutex_unlock(&backlog->lock);
	if (counts.waiting == 0) {
		g_thread_join(backlog->thread);
		destroy(backlog);
	}
	return counts;
}
