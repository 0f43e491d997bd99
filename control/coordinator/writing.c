#include "control/coordinator/writing.h"

#include "control/catalog/foreign.h"
#include "control/coordinator/tender.h"

static int check_and_push(struct row_sink *sink, unsigned worker, const struct batch *batch,
			  struct error *err)
{
	struct writing *writing = CONTAINER_OF(sink, struct writing, checker);

	for (size_t i = 0; i < batch->column_count; i++) {
		const struct table_column *column = &writing->target.columns[i];
		const uint8_t *nulls = batch->columns[i].nulls;

		if (column->not_null && nulls && memchr(nulls, 1, batch->rows))
			return error_sql(err, "23502",
					 "null value in column \"%s\" of relation \"%s\" violates "
					 "not-null constraint",
					 column->name, writing->target.name);
	}
	return writing->write->sink->push(writing->write->sink, worker, batch, err);
}

int writing_begin(struct writing *writing, struct session *session, struct query *query,
		  const struct catalog_table *table, struct error *err)
{
	struct database *database = session->database;
	struct table_write *write;

	TRY(table_check_stored(table, "write to", err));
	writing->table = *table;
	writing->target = (struct ingest_target){table->name, table->column_count, table->columns,
						 &writing->checker, &writing->contents};
	writing->contents.budget = &query->job.budget;
	writing->checker.push = check_and_push;
	writing->session = session;
	writing->query = query;
	TRY(catalog_write_begin(database->catalog, &writing->hold, err));
	TRY(database->backend->begin_write(database->backend, &query->job,
					   catalog_write_id(writing->hold), &writing->table, &write,
					   err));
	writing->write = write;
	return 0;
}

static int finish(struct writing *writing, struct catalog_table *table, struct error *err)
{
	*table = writing->table;
	TRY(writing->write->finish(writing->write, &table->segments, &table->segment_count, err));
	table->rows = 0;
	for (size_t i = 0; i < table->segment_count; i++)
		table->rows += table->segments[i].rows;
	/* The last moment at which a cancellation counts. */
	return job_check(&writing->query->job, err);
}

static int add_rows(struct session *session, const struct catalog_table *table, struct error *err)
{
	struct catalog *catalog = session->database->catalog;
	int64_t version;

	TRY(catalog_newest_version(catalog, &version, err));
	TRY(catalog_add_segments(catalog, table, table->segments, table->segment_count, err));
	session->owes_upkeep = true;
	session->version_before_load = version;
	return 0;
}

int writing_commit(struct writing *writing, uint64_t *rows, struct error *err)
{
	struct catalog *catalog = writing->session->database->catalog;
	struct catalog_table table;

	TRY(finish(writing, &table, err));
	table.content_count = contents_count(&writing->contents);
	table.contents = (const struct content *)writing->contents.data;
	if (!table.id)
		TRY(catalog_create_table(catalog, &table, err));
	else if (table.segment_count > 0)
		TRY(add_rows(writing->session, &table, err));
	writing->committed = true;
	tender_note_write(writing->session->database->tender, table.name);
	writing->session->block_writes += !table.id || table.segment_count > 0;
	*rows = table.rows;
	return 0;
}

int writing_finish_privately(struct writing *writing, struct arena *arena,
			     struct catalog_table *table, struct error *err)
{
	TRY(finish(writing, table, err));
	catalog_table_set_segments(table, table->segments, table->segment_count, arena);
	return 0;
}

void writing_end(struct writing *writing)
{
	if (writing->write)
		writing->write->destroy(writing->write);
	catalog_write_end(writing->hold);
	if (writing->write && !writing->committed)
		database_collect(writing->session->database);
	buffer_free(&writing->contents);
	*writing = (struct writing){0};
}
