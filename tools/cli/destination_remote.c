/* Loads into a server. The text is parsed here, and the rows go as encoded batches in one COPY. */
#include <glib.h>

#include "tools/cli/destination.h"
#include "tools/cli/remote.h"
#include "weir/storage/segment/codec.h"
#include "weir/storage/types/spelling.h"
#include "weir/storage/types/value.h"

#define COLUMNS_QUERY                                                                              \
	"SELECT attname, atttypid, atttypmod, attnotnull FROM pg_catalog.pg_attribute"             \
	" WHERE attrelid IN (SELECT oid FROM pg_catalog.pg_class"                                  \
	" WHERE relname = $1 AND relkind = 'r') ORDER BY attnum"
#define CONTENTS_QUERY                                                                             \
	"SELECT head, digest, source, bytes, follows FROM weir.loads WHERE table_name = $1"

struct remote_load {
	struct destination destination;
	struct row_sink sink;
	struct job job;
	struct arena arena;
	struct buffer *encoded; /* for each worker */
	struct buffer contents;
	pthread_mutex_t lock; /* for the connection */
	PGconn *connection;
	bool answered; /* the server has ended the COPY */
};

/* Ends the COPY, and takes the server's verdict. */
static int finish(struct remote_load *load, uint64_t *rows, struct error *err)
{
	PQputCopyEnd(load->connection, rows ? NULL : "the load has failed");
	load->answered = true;

	PGresult *result = PQgetResult(load->connection);
	int rc = 0;

	if (rows && PQresultStatus(result) == PGRES_COMMAND_OK)
		*rows = strtoull(PQcmdTuples(result), NULL, 10);
	else
		rc = remote_error(load->connection, result, err);
	PQclear(result);
	return rc;
}

static int send_bytes(struct remote_load *load, struct buffer *bytes, struct error *err)
{
	int rc = 0;

	pthread_mutex_lock(&load->lock);
	if (load->answered) {
		rc = job_check(&load->job, err);
	} else if (PQputCopyData(load->connection, (char *)bytes->data, (int)bytes->size) < 0) {
		rc = finish(load, NULL, err);
		job_fail(&load->job, rc, err);
	}
	pthread_mutex_unlock(&load->lock);
	bytes->size = 0;
	return rc;
}

static int push(struct row_sink *sink, unsigned worker, const struct batch *batch,
		struct error *err)
{
	struct remote_load *load = CONTAINER_OF(sink, struct remote_load, sink);

	batch_encode(batch, &load->encoded[worker]);
	return send_bytes(load, &load->encoded[worker], err);
}

/* `definition` is that of a table to make, or NULL. */
static int begin_copy(struct remote_load *load, const struct table_column *columns, size_t count,
		      const char *definition, struct error *err)
{
	struct ingest_target *table = &load->destination.table;
	struct arena *arena = &load->arena;
	PGresult *result =
		PQexec(load->connection,
		       arena_printf(arena, "COPY %s FROM STDIN (FORMAT weir%s%s)",
				    quote_name(arena, table->name), definition ? ", CREATE " : "",
				    definition ? quote_text(arena, definition) : ""));
	int rc = PQresultStatus(result) == PGRES_COPY_IN
			 ? 0
			 : remote_error(load->connection, result, err);

	PQclear(result);
	TRY(rc);
	*table = (struct ingest_target){table->name, count, columns, &load->sink, &load->contents};
	copy_weir_begin(columns, count, &load->encoded[0]);
	return send_bytes(load, &load->encoded[0], err);
}

static int create(struct destination *destination, const struct table_column *columns, size_t count,
		  struct error *err)
{
	g_autofree char *definition = destination_describe(columns, count, true);

	return begin_copy(CONTAINER_OF(destination, struct remote_load, destination), columns,
			  count, definition, err);
}

static int commit(struct destination *destination, uint64_t *rows, struct error *err)
{
	struct remote_load *load = CONTAINER_OF(destination, struct remote_load, destination);

	copy_weir_end(&load->contents, &load->encoded[0]);
	TRY(send_bytes(load, &load->encoded[0], err));

	int rc = finish(load, rows, err);

	if (rc == -ECONNRESET)
		error_prefix(err, "the server did not say whether the load was committed");
	return rc;
}

static void close_remote(struct destination *destination)
{
	struct remote_load *load = CONTAINER_OF(destination, struct remote_load, destination);

	PQfinish(load->connection);
	for (unsigned worker = 0; worker < load->job.workers; worker++)
		buffer_free(&load->encoded[worker]);
	buffer_free(&load->contents);
	arena_free(&load->arena);
	job_finish(&load->job);
	g_free(load);
}

static int begin_existing(struct remote_load *load, const PGresult *result, struct error *err)
{
	int count = PQntuples(result);
	struct table_column *columns = ARENA_NEW(&load->arena, struct table_column, count);

	for (int i = 0; i < count; i++) {
		columns[i] = (struct table_column){
			.name = arena_printf(&load->arena, "%s", PQgetvalue(result, i, 0)),
			.modifier = (int32_t)strtol(PQgetvalue(result, i, 2), NULL, 10),
			.not_null = *PQgetvalue(result, i, 3) == 't',
		};
		if (!type_from_oid((uint32_t)strtoul(PQgetvalue(result, i, 1), NULL, 10),
				   &columns[i].type))
			return error_set(err, -ENOTSUP,
					 "column \"%s\" has a type that this Weir does not know",
					 columns[i].name);
	}
	return begin_copy(load, columns, (size_t)count, NULL, err);
}

static int list_contents(struct remote_load *load, struct buffer *loaded, struct error *err)
{
	PGresult *result;

	TRY(remote_query(load->connection, CONTENTS_QUERY, 1, &load->destination.table.name,
			 &result, err));
	for (int i = 0; i < PQntuples(result); i++)
		content_set_growth(contents_add(loaded, PQgetvalue(result, i, 0),
						PQgetvalue(result, i, 1), PQgetvalue(result, i, 2)),
				   strtoull(PQgetvalue(result, i, 3), NULL, 10),
				   PQgetvalue(result, i, 4));
	PQclear(result);
	return 0;
}

int destination_open_remote(const char *url, const char *table,
			    const struct resource_options *resources, struct buffer *loaded,
			    struct destination **destination, struct error *err)
{
	struct remote_load *load = g_new(struct remote_load, 1);
	PGresult *result;

	*load = (struct remote_load){{&load->job, {table}, create, commit, close_remote},
				     {push},
				     .lock = PTHREAD_MUTEX_INITIALIZER};
	job_init(&load->job, NULL, resources->memory_limit ? resources->memory_limit : SIZE_MAX,
		 resources->threads ? resources->threads : cpu_count(), NULL);
	load->encoded = ARENA_NEW(&load->arena, struct buffer, load->job.workers);
	*destination = &load->destination;
	TRY(remote_try_connect(url, &load->connection, err));
	if (loaded)
		TRY(list_contents(load, loaded, err));
	TRY(remote_query(load->connection, COLUMNS_QUERY, 1, &table, &result, err));

	int rc = PQntuples(result) > 0 ? begin_existing(load, result, err) : 0;

	PQclear(result);
	return rc;
}
