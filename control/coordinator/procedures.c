/* The procedures that CALL runs. Each is an entry in one table, and takes its arguments as text. */
#include "control/coordinator/procedures.h"

#include "control/coordinator/relation_name.h"
#include "control/coordinator/standing_commands.h"

#define PARAMETERS_MAX 3

static int cancel_query(struct run *run, const char *const *arguments, struct error *err)
{
	struct session *session = run->session;
	gint64 id;

	if (!g_ascii_string_to_signed(arguments[0], 10, 1, INT64_MAX, &id, NULL))
		return error_set(err, -EINVAL, "cancel_query() takes one id from weir.queries");
	return roster_cancel(session->database->roster, id,
			     session->is_administrator ? NULL : session->user, err);
}

/* Lets go of the snapshot, which would keep the files that a migration replaces. */
static int rebalance_table(struct run *run, const char *name, const char *reason, struct error *err)
{
	struct backend *backend = run->session->database->backend;
	struct migration_status outcome;

	g_clear_pointer(&run->binding.snapshot, catalog_snapshot_close);
	TRY(backend->rebalance(backend, &run->query->job, name, reason, &outcome, err));
	if (*outcome.note)
		session_notify(run->session, "WARNING", "01000", "in \"%s\", %s", name,
			       outcome.note);
	return 0;
}

static int rebalance(struct run *run, const char *const *arguments, struct error *err)
{
	const struct catalog_table *table;

	TRY(run_find_stored(run, arguments[0], "rebalance", &table, err));
	return run->session->database->backend->rebalance
		       ? rebalance_table(run, arguments[0], "request", err)
		       : 0;
}

static int set_draining(struct run *run, const char *name, bool is_draining, struct error *err)
{
	struct database *database = run->session->database;

	if (!run->session->is_administrator)
		return error_sql(err, "42501", "only the administrator may drain or resume a node");
	TRY(catalog_set_draining(database->catalog, name, is_draining, err));
	database->backend->nodes_changed(database->backend);
	return 0;
}

/* Lists the tables that have rows on a node. */
static int find_tenants(struct run *run, const char *node, GPtrArray *names, struct error *err)
{
	const struct catalog_table *listed, *table;
	struct catalog_snapshot *snapshot;
	struct catalog_node *nodes;
	size_t count;
	uint32_t id = 0;

	TRY(catalog_list_node_states(run->session->database->catalog, &run->binding.arena, &nodes,
				     &count, err));
	for (size_t i = 0; i < count; i++)
		id = strcmp(nodes[i].name, node) == 0 ? nodes[i].id : id;
	TRY(binding_snapshot(&run->binding, &snapshot, err));
	TRY(catalog_list_kinds(snapshot, KINDS_WITH_ROWS, &listed, &count, err));
	for (size_t i = 0; i < count; i++) {
		size_t at = 0;

		TRY(catalog_find_table(snapshot, listed[i].name, &table, err));
		while (at < table->segment_count && table->segments[at].node != id)
			at++;
		if (at < table->segment_count)
			g_ptr_array_add(names, g_strdup(table->name));
	}
	return 0;
}

static int drain_node(struct run *run, const char *const *arguments, struct error *err)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	TRY(set_draining(run, arguments[0], true, err));
	/* The files that a view has yet to take do not move. */
	session_keep_views(run->session);
	TRY(find_tenants(run, arguments[0], names, err));
	for (unsigned i = 0; i < names->len; i++) {
		int rc = rebalance_table(run, names->pdata[i], "drain", err);

		if (rc < 0 && strcmp(err->sqlstate, "42P01") != 0)
			return rc;
	}
	return 0;
}

static int resume_node(struct run *run, const char *const *arguments, struct error *err)
{
	return set_draining(run, arguments[0], false, err);
}

static const struct procedure {
	const char *name;
	procedure_body *run;
	bool writes;
	size_t relation_count; /* so many parameters, from the first, name tables or views */
	struct procedure_parameter {
		const char *name;
		const char *meaning; /* NULL if it may be left out */
	} parameters[PARAMETERS_MAX];
} procedures[] = {
	{"await_windows",
	 run_await_windows,
	 false,
	 1,
	 {{"view_name", "a materialized view's name"},
	  {"after", "the time that the view's closed_until must pass"}}},
	{"cancel_query", cancel_query, false, 0, {{"id", "a query's id in weir.queries"}}},
	{"check_table", call_check_table, false, 1, {{"table_name"}}},
	{"clone_table",
	 call_clone_table,
	 true,
	 2,
	 {{"source", "a table's name"}, {"target", "the new table's name"}, {"deep"}}},
	{"drain_node", drain_node, true, 0, {{"node", "a name in weir.nodes"}}},
	{"optimize",
	 call_optimize,
	 true,
	 1,
	 {{"table_name", "a table's name"}, {"zorder_by"}, {"rewrite"}}},
	{"rebalance", rebalance, true, 1, {{"table_name", "a table's name"}}},
	{"resume_node", resume_node, true, 0, {{"node", "a name in weir.nodes"}}},
};

static size_t find_parameter(const struct procedure *procedure, const char *name)
{
	size_t at = 0;

	while (at < PARAMETERS_MAX && g_strcmp0(procedure->parameters[at].name, name) != 0)
		at++;
	return at;
}

static int match_arguments(const struct procedure *procedure, const struct sql_command *command,
			   const char **values, struct error *err)
{
	for (size_t i = 0; i < command->argument_count; i++) {
		const struct sql_argument *argument = &command->arguments[i];
		size_t at = argument->name ? find_parameter(procedure, argument->name) : i;

		if (at >= PARAMETERS_MAX || !procedure->parameters[at].name || values[at])
			return error_sql(err, "42883", "%s() has no parameter for argument %zu",
					 procedure->name, i + 1);
		values[at] = argument->value;
	}
	for (size_t at = 0; at < PARAMETERS_MAX; at++) {
		const struct procedure_parameter *parameter = &procedure->parameters[at];

		if (parameter->meaning && !values[at])
			return error_sql(err, "22023", "%s() lacks its argument \"%s\": %s",
					 procedure->name, parameter->name, parameter->meaning);
	}
	return 0;
}

int run_call(struct run *run, const struct sql_command *command, struct error *err)
{
	const char *values[PARAMETERS_MAX] = {0};

	for (size_t i = 0; i < COUNT_OF(procedures); i++) {
		if (strcmp(procedures[i].name, command->name) != 0)
			continue;
		TRY(match_arguments(&procedures[i], command, values, err));
		TRY(session_authorise(run->session, "CALL", procedures[i].writes, err));
		for (size_t at = 0; at < procedures[i].relation_count && values[at]; at++)
			TRY(relation_name_resolve(&run->binding, &values[at], err));
		/* A procedure that waits must not keep the snapshot's files. */
		g_clear_pointer(&run->binding.snapshot, catalog_snapshot_close);
		return procedures[i].run(run, values, err);
	}
	return error_set(err, -ENOTSUP, "procedure %s() is not supported", command->name);
}
