#include "control/coordinator/embedded.h"

#include <glib.h>

#include "control/shard/fetch.h"
#include "control/shard/read.h"
#include "weir/dataplane/exec/table_writer.h"
#include "weir/storage/io/file.h"

struct embedded {
	struct backend backend;
	struct catalog *catalog;
	char *folder;
	struct store *store;
};

struct embedded_read {
	struct holding *holding; /* of foreign tables */
	struct segment_set sets[];
};

struct embedded_write {
	struct table_write write;
	struct arena arena;
	struct table_writer *writer;
};

static struct embedded *embedded_of(struct backend *backend)
{
	return CONTAINER_OF(backend, struct embedded, backend);
}

static int attach(struct backend *backend, struct catalog *catalog, struct resources *resources,
		  struct error *err)
{
	struct arena arena = {0};
	struct catalog_node *nodes;
	size_t node_count;
	int rc = catalog_list_node_states(catalog, &arena, &nodes, &node_count, err);

	(void)resources;
	arena_free(&arena);
	TRY(rc);
	if (node_count > 0)
		return error_set(err, -EINVAL,
				 "this folder is an appliance's, and its rows are on the nodes; "
				 "use --connect");
	embedded_of(backend)->catalog = catalog;
	return folder_make(embedded_of(backend)->folder, err);
}

static int fetch_shards(const struct table_read *read, struct holding **holding, struct error *err)
{
	struct buffer request = {&read->job->budget}, answer = request;

	shard_read_encode(read->shards, 0, 1, &request);

	int rc = shard_fetch(read->job, (struct span){request.data, request.size}, holding, &answer,
			     err);

	if (rc >= 0)
		rc = shard_read_measure(read->shards, (struct span){answer.data, answer.size}, err);
	if (rc < 0)
		holding_destroy(*holding);
	buffer_free(&request);
	buffer_free(&answer);
	return rc;
}

static int begin_read(struct backend *backend, struct table_read *read, struct error *err)
{
	if (read->capture)
		return error_set(err, -ENOTSUP, "an embedded database has no traffic to capture");

	struct holding *holding = NULL;

	if (read->shards)
		TRY(fetch_shards(read, &holding, err));

	struct embedded_read *own =
		g_malloc(sizeof(*own) + read->plan->table_count * sizeof(*own->sets));
	struct segment_set *sets = own->sets;

	own->holding = holding;
	for (size_t i = 0; i < read->plan->table_count; i++)
		sets[i] = (struct segment_set){.store = embedded_of(backend)->store,
					       .column_count = read->tables[i]->column_count,
					       .columns = read->tables[i]->columns,
					       .segment_count = read->tables[i]->segment_count,
					       .segments = read->tables[i]->segments,
					       .held = holding ? holding_find(holding, i) : NULL};
	read->sets = sets;
	return 0;
}

static void end_read(struct backend *backend, struct table_read *read)
{
	struct embedded_read *own = CONTAINER_OF(read->sets, struct embedded_read, sets);

	(void)backend;
	holding_destroy(own->holding);
	g_free(own);
}

static int finish_write(struct table_write *write, const struct segment_info **segments,
			size_t *count, struct error *err)
{
	return table_writer_finish(CONTAINER_OF(write, struct embedded_write, write)->writer,
				   segments, count, err);
}

static void destroy_write(struct table_write *write)
{
	struct embedded_write *own = CONTAINER_OF(write, struct embedded_write, write);

	table_writer_destroy(own->writer);
	arena_free(&own->arena);
	g_free(own);
}

static int begin_write(struct backend *backend, struct job *job, uint64_t id,
		       const struct catalog_table *table, struct table_write **write,
		       struct error *err)
{
	struct embedded_write *own = g_new0(struct embedded_write, 1);
	struct arrangement arrangement = catalog_arrangement(table, &own->arena);

	(void)err;
	own->writer = table_writer_create(job, embedded_of(backend)->store, id, table->columns,
					  table->column_count, &arrangement, false);
	own->write = (struct table_write){.sink = table_writer_sink(own->writer),
					  .finish = finish_write,
					  .destroy = destroy_write};
	*write = &own->write;
	return 0;
}

static int remove_garbage(struct embedded *embedded, struct arena *arena, struct error *err)
{
	struct segment_id *ids;
	size_t count;

	TRY(segment_folder_list(embedded->store, arena, &ids, &count, err));
	TRY(catalog_keep_garbage(embedded->catalog, ids, &count, err));
	return segment_folder_remove(embedded->store, ids, count, err);
}

static int collect(struct backend *backend, struct error *err)
{
	struct arena arena = {0};
	int rc = remove_garbage(embedded_of(backend), &arena, err);

	arena_free(&arena);
	return rc;
}

static void close_backend(struct backend *backend)
{
	store_close(embedded_of(backend)->store);
	g_free(embedded_of(backend)->folder);
	g_free(embedded_of(backend));
}

struct backend *embedded_backend_create(const char *database_folder)
{
	struct embedded *embedded = g_new0(struct embedded, 1);

	embedded->folder = g_build_filename(database_folder, "segments", NULL);
	embedded->store = store_of_folder(embedded->folder);
	embedded->backend = (struct backend){.attach = attach,
					     .begin_read = begin_read,
					     .end_read = end_read,
					     .begin_write = begin_write,
					     .collect = collect,
					     .close = close_backend};
	return &embedded->backend;
}
