/* The procedures that CALL runs. Each is an entry in one table, and takes its arguments as text. */
#include "control/coordinator/procedures.h"

#include "control/coordinator/standing_commands.h"

#define PARAMETERS_MAX 3
#define IDENTIFIER "(\"(?:[^\"]|\"\")++\"|[^\".\\s]++)"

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
	const char *parameters[PARAMETERS_MAX];
	size_t first_optional;
	size_t relation_count; /* so many parameters, from the first, name tables or views */
} procedures[] = {
	{"await_windows", run_await_windows, false, {"view_name", "after"}, 2, 1},
	{"cancel_query", cancel_query, false, {"id"}, 1},
	{"check_table", call_check_table, false, {"table_name"}, 0, 1},
	{"clone_table", call_clone_table, true, {"source", "target", "deep"}, 2, 2},
	{"drain_node", drain_node, true, {"node"}, 1},
	{"optimize", call_optimize, true, {"table_name", "zorder_by", "rewrite"}, 1, 1},
	{"rebalance", rebalance, true, {"table_name"}, 1, 1},
	{"resume_node", resume_node, true, {"node"}, 1},
};

static size_t find_parameter(const struct procedure *procedure, const char *name)
{
	size_t at = 0;

	while (at < PARAMETERS_MAX && g_strcmp0(procedure->parameters[at], name) != 0)
		at++;
	return at;
}

static int match_arguments(const struct procedure *procedure, const struct sql_command *command,
			   const char **values, struct error *err)
{
	for (size_t i = 0; i < command->argument_count; i++) {
		const struct sql_argument *argument = &command->arguments[i];
		size_t at = argument->name ? find_parameter(procedure, argument->name) : i;

		if (at >= PARAMETERS_MAX || !procedure->parameters[at] || values[at])
			return error_sql(err, "42883", "%s() has no parameter for argument %zu",
					 procedure->name, i + 1);
		values[at] = argument->value;
	}
	for (size_t at = 0; at < procedure->first_optional; at++)
		if (!values[at])
			return error_sql(err, "22023", "%s() needs its %s", procedure->name,
					 procedure->parameters[at]);
	return 0;
}

static const char *read_identifier(const GMatchInfo *match, int group, struct arena *arena)
{
	g_autofree char *spelled = g_match_info_fetch(match, group);
	char *name = arena_zalloc(arena, strlen(spelled) + 1), *end = name;
	bool is_quoted = *spelled == '"';

	for (const char *at = spelled + is_quoted; *at; at++) {
		if (*at == '"' && !*++at)
			break;
		*end++ = (char)(is_quoted ? *at : g_ascii_tolower(*at));
	}
	return name;
}

/* A name as the system views give it stands for itself. Any other is read as in a statement. */
static int resolve_relation(struct run *run, const char **name, struct error *err)
{
	g_autoptr(GRegex) form =
		g_regex_new("^(?:" IDENTIFIER "\\.)?" IDENTIFIER "\\z", G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	const struct catalog_table *table;

	TRY(binding_find_any(&run->binding, *name, &table, err));

	bool exists = table != NULL;

	/* A procedure that waits must not keep the snapshot's files. */
	g_clear_pointer(&run->binding.snapshot, catalog_snapshot_close);
	if (exists || !g_regex_match(form, *name, 0, &match))
		return 0;

	const char *schema = read_identifier(match, 1, &run->binding.arena);

	if (*schema && strcmp(schema, "public") != 0)
		return error_sql(err, "0A000",
				 "a table outside the schema \"public\" is not supported");
	*name = read_identifier(match, 2, &run->binding.arena);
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
			TRY(resolve_relation(run, &values[at], err));
		return procedures[i].run(run, values, err);
	}
	return error_set(err, -ENOTSUP, "procedure %s() is not supported", command->name);
}
