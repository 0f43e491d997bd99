/* The commands that change tables. Each makes one commit. */
#include "control/catalog/foreign.h"
#include "control/coordinator/foreign.h"
#include "control/coordinator/standing_commands.h"
#include "control/coordinator/tender.h"
#include "control/maintain/retention.h"

/* Sets `table` to NULL if it is missing and the command is lenient. */
static int find_table(struct run *run, const char *name, const struct catalog_table **table,
		      struct error *err)
{
	TRY(binding_find_table(&run->binding, name, table, err));
	if (*table)
		return 0;
	error_word_sql(err, "42P01", "table \"%s\" does not exist", name);
	return run_excuse(run, run->binding.command.lenient, err);
}

static int begin_writing(struct run *run, const struct sql_command *command, struct error *err)
{
	struct catalog_table made = command_new_table(command);

	catalog_number_columns(command->columns, command->column_count);
	return writing_begin(&run->writing, run->session, run->query, command->table ?: &made, err);
}

static int write_query(struct run *run, const struct sql_command *command, const char *tag,
		       struct error *err)
{
	TRY(run_start_query(run, err));
	TRY(begin_writing(run, command, err));
	TRY(run_write_rows(run, run->writing.target.sink, err));
	run_stop_query(run);
	TRY(writing_commit(&run->writing, &run->rows, err));
	g_strlcpy(run->tag, tag, sizeof(run->tag));
	run->tag_counts_rows = true;
	return 0;
}

int run_insert(struct run *run, const struct sql_command *command, struct error *err)
{
	TRY(table_check_stored(command->table, "insert into", err));
	return write_query(run, command, "INSERT 0", err);
}

static int create_table(struct run *run, const struct sql_command *command, struct error *err)
{
	const struct catalog_table *table;

	/* The commit would say so too, but only after all the work. */
	TRY(binding_find_any(&run->binding, command->name, &table, err));
	if (table)
		return error_sql(err, "42P07", "relation \"%s\" already exists", command->name);
	if (command->query)
		return write_query(run, command, "SELECT", err);

	struct catalog_table made = command_new_table(command);

	TRY(catalog_create_table(run->session->database->catalog, &made, err));
	run->session->block_writes++;
	return 0;
}

int run_create_table(struct run *run, const struct sql_command *command, struct error *err)
{
	return run_excuse_state(run, command->lenient, create_table(run, command, err), "42P07",
				err);
}

int run_drop_table(struct run *run, const struct sql_command *command, struct error *err)
{
	struct database *database = run->session->database;
	g_autoptr(GPtrArray) tables = g_ptr_array_new();

	for (size_t i = 0; i < command->name_count; i++) {
		const struct catalog_table *table;

		TRY(find_table(run, command->names[i], &table, err));
		if (table && !g_ptr_array_find(tables, table, NULL))
			g_ptr_array_add(tables, (void *)table);
		if (table)
			TRY(foreign_add_dropped(run, table, tables, err));
	}
	if (tables->len == 0)
		return 0;
	if (command->cascades)
		TRY(run_drop_readers(run, (const struct catalog_table **)tables->pdata, tables->len,
				     err));
	TRY(catalog_drop_tables(database->catalog, (const struct catalog_table **)tables->pdata,
				tables->len, err));
	run_note_garbage(run);
	run->session->block_writes++;
	return 0;
}

int run_add_column(struct run *run, const struct sql_command *command, struct error *err)
{
	const struct catalog_table *table;

	TRY(find_table(run, command->name, &table, err));
	if (!table)
		return 0;

	int rc = catalog_add_column(run->session->database->catalog, table, command->columns, err);

	if (rc < 0)
		return run_excuse_state(run, command->column_lenient, rc, "42701", err);
	run->session->block_writes++;
	return 0;
}

static bool changes_retention(const struct sql_command *command)
{
	for (size_t i = 0; i < command->option_count; i++)
		if (strcmp(command->options[i].name, OPTION_RETENTION) == 0 ||
		    strcmp(command->options[i].name, OPTION_RETENTION_BY) == 0)
			return true;
	return false;
}

int run_set_options(struct run *run, const struct sql_command *command, struct error *err)
{
	struct database *database = run->session->database;
	const struct catalog_table *table;

	TRY(find_table(run, command->name, &table, err));
	if (!table)
		return 0;
	TRY(table_check_stored(table, "set the options of", err));
	/* Whoever removes expired rows holds the turn from reading the retention to committing. */
	if (changes_retention(command))
		TRY(run_take_turn(run, table, err));
	TRY(catalog_set_options(database->catalog, table, command->options, command->option_count,
				err));
	run->session->block_writes++;
	tender_note_write(database->tender, table->name);
	return 0;
}

struct client_bytes {
	struct byte_source source;
	struct copy_channel *channel;
	struct job *job;
};

static int read_client(struct byte_source *source, void *bytes, size_t capacity, struct error *err)
{
	struct client_bytes *client = CONTAINER_OF(source, struct client_bytes, source);

	TRY(job_check(client->job, err));
	return (int)client->channel->read(client->channel, bytes, MIN(capacity, INT_MAX), err);
}

int run_copy_from(struct run *run, const struct sql_command *command, struct error *err)
{
	struct job *job = &run->query->job;
	struct client_bytes client = {{read_client}, run->channel, job};

	run->tag_counts_rows = true;
	TRY(query_admit(run->query, APPETITE_FIXED, err));
	TRY(begin_writing(run, command, err));
	TRY(ingest_copy(job, &client.source, &command->copy, session_zone(run->session),
			&run->writing.target, &run->rows, err));
	return writing_commit(&run->writing, &run->rows, err);
}
