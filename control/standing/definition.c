#include "control/standing/definition.h"

#include <glib.h>

#include "control/catalog/foreign.h"

/* Sees the tables without the columns that were added later, so that * keeps its meaning. */
struct past_environment {
	struct sql_environment environment;
	struct catalog_snapshot *snapshot;
	int64_t version;
	GHashTable *tables; /* by name: one table is one pointer */
};

static int find_relation(struct sql_environment *environment, const char *schema, const char *name,
			 struct sql_relation *relation, struct error *err)
{
	struct past_environment *past =
		CONTAINER_OF(environment, struct past_environment, environment);
	const struct catalog_table *table = g_hash_table_lookup(past->tables, name);

	if (!table)
		TRY(catalog_describe_table(past->snapshot, name, 0, past->version, &table, err));
	if (!table || table->kind != TABLE_PLAIN || (schema && strcmp(schema, "public") != 0))
		return error_set(err, -ENOTSUP,
				 "a materialized view reads only tables, and \"%s\" is not one",
				 name);
	TRY(table_check_stored(table, "keep a materialized view of", err));
	g_hash_table_insert(past->tables, (char *)table->name, (void *)table);
	relation->table = table;
	return 0;
}

int definition_bind(struct catalog_snapshot *snapshot, const struct catalog_view *view,
		    struct job *job, struct arena *arena, struct definition *definition,
		    struct error *err)
{
	g_autoptr(GHashTable) tables = g_hash_table_new(g_str_hash, g_str_equal);
	struct past_environment past = {
		{find_relation, .database = DATABASE_NAME, .now = view->now, .job = job},
		snapshot,
		view->bound_version,
		tables,
	};
	const struct syntax *syntax;

	TRY(zone_find(view->zone, &past.environment.zone, err));
	TRY(sql_parse((struct span){view->definition, strlen(view->definition)}, arena, &syntax,
		      err));
	TRY(sql_bind(syntax, &past.environment, arena, &definition->command, err));
	return form_make(definition->command.query, arena, &definition->form, err);
}

/* Whether a call does to instants only what means the same everywhere. */
static bool call_ignores_zone(const struct expr *call)
{
	static const char *const plain[] = {
		"=",	       "<>",	   "<",	       "<=",	">", ">=", "is null",
		"is not null", "date_bin", "greatest", "least", "+", "-",  NULL};
	const char *name = expr_call_name(call);
	bool has_instant = call->type == TYPE_TIMESTAMPTZ, is_plain = g_strv_contains(plain, name);

	for (size_t i = 0; i < call->argument_count; i++) {
		const struct expr *argument = call->arguments[i];
		bool is_duration = argument->type == TYPE_INTERVAL &&
				   argument->kind == EXPR_CONSTANT &&
				   !datum_is_boxed(TYPE_INTERVAL, argument->value);

		has_instant |= argument->type == TYPE_TIMESTAMPTZ;
		is_plain &= argument->type == TYPE_TIMESTAMPTZ || is_duration;
	}
	return is_plain || !has_instant;
}

static bool exprs_read_zone(const struct expr *const *exprs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (exprs[i] && ((exprs[i]->kind == EXPR_CALL && !call_ignores_zone(exprs[i])) ||
				 exprs_read_zone(exprs[i]->arguments, exprs[i]->argument_count)))
			return true;
	return false;
}

static bool query_reads_zone(const struct query *query)
{
	bool reads = exprs_read_zone(&query->condition, 1) ||
		     exprs_read_zone(query->exprs, query->expr_count);

	for (size_t i = 0; i < query->aggregate_count; i++)
		reads |= exprs_read_zone(query->aggregates[i].arguments,
					 query->aggregates[i].argument_count);
	for (size_t i = 0; !reads && i < query->input_count; i++)
		reads = query_reads_zone(query->inputs[i]);
	return reads;
}

bool definition_reads_zone(const struct definition *definition)
{
	return query_reads_zone(definition->command.query->root);
}
