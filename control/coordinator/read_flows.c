/* Grouping needs a column's bounds before it starts, and reads some rows twice. So the files are
 * parsed once, into segments that no commit lists, and the plan scans those as it would a table. */
#include "control/coordinator/read_flows.h"

#include "control/coordinator/writing.h"
#include "weir/storage/ingest/flow_files.h"

struct file_table {
	struct file_table *earlier;
	struct catalog_table table; /* named by its pattern */
	struct writing writing;
};

struct reading {
	struct file_listener listener;
	struct binding *binding;
	struct file_table *result;
	struct flow_files *files;
};

static void notice(struct file_listener *listener, const char *message)
{
	struct binding *binding = CONTAINER_OF(listener, struct reading, listener)->binding;

	if (binding->query)
		session_notify(binding->session, "NOTICE", "00000", "%s", message);
}

static int reject(struct file_listener *listener, struct span header, struct span row,
		  struct error *err)
{
	(void)listener, (void)header, (void)row, (void)err;
	return -EINVAL;
}

static int make_table(struct reading *reading, struct error *err)
{
	struct binding *binding = reading->binding;
	struct catalog_table *table = &reading->result->table;
	struct table_column *columns;

	TRY(flow_files_infer(reading->files, &binding->arena, &columns, &table->column_count, err));
	table->columns = columns;
	if (!binding->query)
		return 0;
	catalog_number_columns(columns, table->column_count);
	return writing_begin(&reading->result->writing, binding->session, binding->query, table,
			     err);
}

static int read_file(struct reading *reading, struct input_file *input, bool was_found,
		     struct error *err)
{
	int has_flows = flow_files_open(reading->files, input, was_found, err);

	if (has_flows <= 0)
		return has_flows;
	if (!reading->result->table.columns)
		TRY(make_table(reading, err));
	return reading->binding->query
		       ? flow_files_read(reading->files, &reading->result->writing.target, err)
		       : 0;
}

static int read_files(struct reading *reading, const struct input_list *list, struct error *err)
{
	struct catalog_table *table = &reading->result->table;
	bool wants_rows = reading->binding->query;

	if (list->has_stream)
		return error_set(err, -ENOTSUP,
				 "read_flows() reads only regular files: weir load takes a pipe");
	for (size_t i = 0; i < list->count && (wants_rows || !table->columns); i++) {
		struct input_file *input;
		int rc = input_file_open(list->items[i].path, reading->binding->arena.budget, NULL,
					 &input, err);

		if (rc == 0)
			rc = read_file(reading, input, list->items[i].was_found, err);
		input_file_close(input);
		TRY(rc);
	}
	if (!table->columns)
		return error_set(err, -EINVAL, "none of the files in %s holds flows", table->name);
	if (!wants_rows)
		return 0;
	TRY(flow_files_finish(reading->files, err));
	return writing_finish_privately(&reading->result->writing, &reading->binding->arena, table,
					err);
}

static int fill(struct binding *binding, struct file_table *result, struct error *err)
{
	static const struct file_options options;
	struct reading reading = {{notice, reject}, binding, result};
	struct input_list list = {0};
	struct job describing;

	if (binding->query)
		TRY(query_admit(binding->query, APPETITE_ANY, err));
	job_init(&describing, binding->arena.budget, SIZE_MAX, 1, NULL);
	reading.files = flow_files_create(binding->query ? &binding->query->job : &describing,
					  &options, &reading.listener);

	int rc = input_list_add_pattern(&list, result->table.name, err);

	if (rc == 0)
		rc = read_files(&reading, &list, err);
	flow_files_destroy(reading.files);
	input_list_free(&list);
	job_finish(&describing);
	return rc;
}

int read_flows(struct sql_environment *environment, const char *pattern,
	       const struct catalog_table **table, struct error *err)
{
	struct binding *binding = CONTAINER_OF(environment, struct binding, environment);
	struct file_table *own = binding->file_tables;

	if (!binding->session->options.may_read_files)
		return error_sql(err, "42501",
				 "read_flows() is embedded only, since a server reads no files for "
				 "its clients: use weir sql without --connect, or weir load");
	while (own && strcmp(own->table.name, pattern) != 0)
		own = own->earlier;
	if (!own) {
		own = ARENA_NEW(&binding->arena, struct file_table, 1);
		*own = (struct file_table){binding->file_tables,
					   {.name = arena_printf(&binding->arena, "%s", pattern)}};
		binding->file_tables = own;
		TRY(fill(binding, own, err));
	}
	*table = &own->table;
	return 0;
}

void read_flows_finish(struct binding *binding)
{
	for (struct file_table *own = binding->file_tables; own; own = own->earlier)
		writing_end(&own->writing);
	binding->file_tables = NULL;
}
