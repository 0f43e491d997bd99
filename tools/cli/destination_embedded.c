/* Loads into a database in this process. */
#include <glib.h>

#include "tools/cli/destination.h"
#include "weir/control/coordinator/load.h"

struct embedded {
	struct destination destination;
	struct database *database;
	struct session *session;
	struct load *load;
};

static int create(struct destination *destination, const struct table_column *columns, size_t count,
		  struct error *err)
{
	struct load *load = CONTAINER_OF(destination, struct embedded, destination)->load;

	TRY(load_create_table(load, columns, count, err));
	destination->table = load_target(load)->table;
	return 0;
}

static int commit(struct destination *destination, uint64_t *rows, struct error *err)
{
	return load_commit(CONTAINER_OF(destination, struct embedded, destination)->load, rows,
			   err);
}

static void close_embedded(struct destination *destination)
{
	struct embedded *embedded = CONTAINER_OF(destination, struct embedded, destination);

	g_clear_pointer(&embedded->load, load_end);
	g_clear_pointer(&embedded->session, session_close);
	g_clear_pointer(&embedded->database, database_close);
	g_free(embedded);
}

int destination_open_embedded(const char *folder, const char *table,
			      const struct resource_options *resources, struct buffer *loaded,
			      struct destination **destination, struct error *err)
{
	struct embedded *embedded = g_new(struct embedded, 1);

	*embedded = (struct embedded){{.create = create, commit, close_embedded}};
	*destination = &embedded->destination;
	TRY(database_open(&(struct database_options){folder, *resources}, &embedded->database,
			  err));
	TRY(session_open(embedded->database, &(struct session_options){0}, &embedded->session,
			 err));
	TRY(load_begin(embedded->session, table, &embedded->load, err));
	embedded->destination.job = load_target(embedded->load)->job;
	embedded->destination.table = load_target(embedded->load)->table;
	return loaded ? load_list_contents(embedded->load, loaded, err) : 0;
}
