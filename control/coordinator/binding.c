#include "control/coordinator/binding.h"

#include "control/catalog/foreign.h"
#include "control/coordinator/foreign.h"
#include "control/coordinator/read_flows.h"
#include "control/coordinator/standing_reads.h"
#include "control/coordinator/views.h"

int binding_snapshot(struct binding *binding, struct catalog_snapshot **snapshot, struct error *err)
{
	if (!binding->snapshot && binding->session->block_snapshot)
		TRY(catalog_snapshot_copy(binding->session->block_snapshot, &binding->snapshot,
					  err));
	if (!binding->snapshot)
		TRY(catalog_snapshot_open(binding->session->database->catalog, &binding->snapshot,
					  err));
	*snapshot = binding->snapshot;
	return 0;
}

int binding_find_any(struct binding *binding, const char *name, const struct catalog_table **table,
		     struct error *err)
{
	struct catalog_snapshot *snapshot;

	TRY(binding_snapshot(binding, &snapshot, err));
	return catalog_find_table(snapshot, name, table, err);
}

int binding_find_view(struct binding *binding, const char *name, const struct catalog_table **view,
		      struct error *err)
{
	TRY(binding_find_any(binding, name, view, err));
	if (!*view)
		return error_sql(err, "42P01", "materialized view \"%s\" does not exist", name);
	if ((*view)->kind != TABLE_VIEW)
		return error_sql(err, "42809", "\"%s\" is not a materialized view", name);
	return 0;
}

int binding_find_table(struct binding *binding, const char *name,
		       const struct catalog_table **table, struct error *err)
{
	TRY(binding_find_any(binding, name, table, err));
	if (*table && (*table)->kind != TABLE_PLAIN)
		return error_sql(err, "42809", "\"%s\" is %sa materialized view, not a table", name,
				 (*table)->kind == TABLE_HIDDEN ? "part of " : "");
	return 0;
}

static int find_stored(struct binding *binding, const char *name, struct sql_relation *relation,
		       struct error *err)
{
	const struct catalog_table *table;

	TRY(binding_find_any(binding, name, &table, err));
	if (table && table->kind == TABLE_VIEW)
		return binding_read_view(binding, table, NULL, &relation->query, err);
	relation->table = table && table->kind == TABLE_PLAIN ? table : NULL;
	return 0;
}

static int find_relation(struct sql_environment *environment, const char *schema, const char *name,
			 struct sql_relation *relation, struct error *err)
{
	struct binding *binding = CONTAINER_OF(environment, struct binding, environment);
	const struct system_view *view = system_view_find(schema ?: "pg_catalog", name);
	struct view_rows rows = {.session = binding->session, .arena = &binding->arena};

	if (!view && schema && strcmp(schema, "public") != 0)
		return 0;
	if (!view)
		return find_stored(binding, name, relation, err);
	TRY(binding_snapshot(binding, &rows.snapshot, err));
	return system_view_read(view, &rows, relation, err);
}

static int find_sized_relation(struct sql_environment *environment, const char *schema,
			       const char *name, struct sql_relation *relation, struct error *err)
{
	struct binding *binding = CONTAINER_OF(environment, struct binding, environment);

	binding->relation_count++;
	TRY(find_relation(environment, schema, name, relation, err));
	if (!relation->table || !table_is_foreign(relation->table))
		return 0;
	return foreign_size_table(binding, &relation->table, err);
}

static const char *find_setting(struct sql_environment *environment, const char *name)
{
	struct binding *binding = CONTAINER_OF(environment, struct binding, environment);
	struct setting_value setting;
	struct error err;

	if (settings_find(binding->session->settings, name, &setting, &err) < 0)
		return NULL;
	return arena_printf(&binding->arena, "%s", setting.value);
}

void binding_init(struct binding *binding, struct session *session, struct budget *budget)
{
	*binding = (struct binding){
		.environment = {.find_relation = find_sized_relation,
				.read_flows = read_flows,
				.read_closed_windows = read_closed_windows,
				.find_setting = find_setting,
				.user = session->user,
				.database = DATABASE_NAME,
				.version = "PostgreSQL 15.0 (Weir " WEIR_VERSION ")",
				.zone = session_zone(session),
				.now = session->status == TRANSACTION_IDLE ? timestamp_now()
									   : session->block_start},
		.session = session,
		.arena = {.budget = budget},
	};
}

int binding_renew(struct binding *binding, struct error *err)
{
	foreign_finish(binding);
	g_clear_pointer(&binding->snapshot, catalog_snapshot_close);
	return sql_bind(binding->syntax, &binding->environment, &binding->arena, &binding->command,
			err);
}

void binding_finish(struct binding *binding)
{
	read_flows_finish(binding);
	foreign_finish(binding);
	g_clear_pointer(&binding->view_files, catalog_write_end);
	g_clear_pointer(&binding->snapshot, catalog_snapshot_close);
	arena_free(&binding->arena);
}
