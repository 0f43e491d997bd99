#include "weir/control/coordinator/load.h"

#include "control/coordinator/binding.h"
#include "control/coordinator/writing.h"

struct load {
	struct load_target target;
	struct query *query;
	struct binding binding;
	struct writing writing;
};

static int open_table(struct load *load, struct error *err)
{
	struct session *session = load->binding.session;
	const struct catalog_table *table;

	TRY(session_authorise(session, "a load", true, err));
	TRY(query_admit(load->query, APPETITE_FIXED, err));
	TRY(binding_find_table(&load->binding, load->target.table.name, &table, err));
	if (!table)
		return 0;
	TRY(writing_begin(&load->writing, session, load->query, table, err));
	load->target.table = load->writing.target;
	return 0;
}

int load_begin(struct session *session, const char *table, struct load **load, struct error *err)
{
	g_autofree char *text = g_strconcat("load into ", table, NULL);
	struct load *own = *load = g_new0(struct load, 1);

	own->query = session_begin_query(session, text);
	binding_init(&own->binding, session, &own->query->job.budget);
	own->target.job = &own->query->job;
	own->target.table.name = arena_printf(&own->binding.arena, "%s", table);

	int rc = open_table(own, err);

	if (rc < 0)
		g_clear_pointer(load, load_end);
	return rc;
}

const struct load_target *load_target(const struct load *load)
{
	return &load->target;
}

int load_create_table(struct load *load, const struct table_column *columns, size_t count,
		      struct error *err)
{
	struct arena *arena = &load->binding.arena;
	struct table_column *copies = arena_copy(arena, columns, count * sizeof(*columns));

	for (size_t i = 0; i < count; i++)
		copies[i].name = arena_printf(arena, "%s", columns[i].name);
	catalog_number_columns(copies, count);
	TRY(writing_begin(&load->writing, load->binding.session, load->query,
			  &(struct catalog_table){0, load->target.table.name, count, copies}, err));
	load->target.table = load->writing.target;
	return 0;
}

int load_list_contents(struct load *load, struct buffer *contents, struct error *err)
{
	return catalog_list_contents(load->binding.session->database->catalog,
				     load->writing.table.id, CATALOG_NEWEST, contents, err);
}

int load_commit(struct load *load, uint64_t *rows, struct error *err)
{
	return writing_commit(&load->writing, rows, err);
}

void load_end(struct load *load)
{
	static const struct error abandoned = {"58030", .message = "the load was not committed"};
	bool committed = load->writing.committed;

	writing_end(&load->writing);
	binding_finish(&load->binding);
	session_end_query(load->binding.session, load->query, committed ? NULL : &abandoned);
	g_free(load);
}
