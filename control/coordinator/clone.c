/* CALL clone_table. A shallow clone lists its source's files, which stay while any table does. */
#include "control/coordinator/chores.h"
#include "control/coordinator/procedures.h"
#include "control/maintain/retention.h"
#include "weir/storage/types/spelling.h"

static int check_name(struct run *run, const char *name, struct error *err)
{
	const struct catalog_table *table;

	if (!*name || strlen(name) > IDENTIFIER_SIZE_MAX)
		return error_sql(err, "42602", "a table's name takes from 1 to %d bytes",
				 IDENTIFIER_SIZE_MAX);
	TRY(binding_find_table(&run->binding, name, &table, err));
	return table ? error_sql(err, "42P07", "relation \"%s\" already exists", name) : 0;
}

/* A clone is often made to keep rows, so it must not lose them unasked. */
static void drop_retention(struct catalog_table *clone, struct arena *arena)
{
	struct table_option *options = ARENA_NEW(arena, struct table_option, clone->option_count);
	size_t count = 0;

	for (size_t i = 0; i < clone->option_count; i++)
		if (strcmp(clone->options[i].name, OPTION_RETENTION) != 0)
			options[count++] = clone->options[i];
	clone->options = options;
	clone->option_count = count;
}

static int create_clone(struct run *run, const struct catalog_table *source,
			struct catalog_table clone, struct error *err)
{
	struct catalog *catalog = run->session->database->catalog;
	struct buffer contents = {&run->query->job.budget};
	int rc = catalog_list_contents(catalog, source->id,
				       catalog_snapshot_version(run->binding.snapshot), &contents,
				       err);

	clone.content_count = contents_count(&contents);
	clone.contents = (const struct content *)contents.data;
	if (rc == 0)
		rc = catalog_create_table(catalog, &clone, err);
	buffer_free(&contents);
	return rc;
}

int call_clone_table(struct run *run, const char *const *arguments, struct error *err)
{
	LABOUR labour = {{CHORE_COPY}};
	const struct catalog_table *source;
	bool is_deep;

	TRY(flag_parse(arguments[2] ?: "false", &is_deep, err));
	TRY(run_find_stored(run, arguments[0], "clone", &source, err));
	TRY(check_name(run, arguments[1], err));

	struct catalog_table clone = *source;

	clone.name = arguments[1];
	drop_retention(&clone, &run->binding.arena);
	if (is_deep) {
		TRY(labour_perform(&labour, run, source, NULL, err));
		clone.segments = (const struct segment_info *)labour.made->data;
		clone.segment_count = labour.made->len;
	}
	TRY(create_clone(run, source, clone, err));
	run->session->block_writes++;
	if (clone.option_count < source->option_count)
		session_notify(run->session, "NOTICE", "00000",
			       "\"%s\" keeps its rows: the retention of \"%s\" is not cloned",
			       clone.name, source->name);
	return 0;
}
