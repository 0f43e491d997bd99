/* Sends each kind of statement to its binder. */
#include <glib.h>

#include "control/sql/foreign.h"

int bind_query(struct binder *binder, const PgQuery__Node *node, const struct sql_query **query)
{
	struct selection selection;

	TRY(bind_select_node(binder, NULL, node, &selection));
	return selection_finish(binder, &selection, query);
}

static int bind_explain_option(struct binder *binder, const PgQuery__DefElem *option,
			       struct sql_command *command)
{
	static const char *const missing[] = {"buffers", "costs",   "format", "settings", "summary",
					      "timing",	 "verbose", "wal",    NULL};
	const char *name = option->defname;
	const char *text = option->arg ? node_text(option->arg, binder->arena) : NULL;

	if (strcmp(name, "analyze") == 0)
		return bind_flag(binder, option, &command->analyze);
	if (strcmp(name, "capture") == 0)
		return bind_flag(binder, option, &command->capture);
	if (strcmp(name, "format") == 0 && g_strcmp0(text, "text") == 0)
		return 0;
	if (g_strv_contains(missing, name))
		return bind_refuse(binder, option->location,
				   "an option of EXPLAIN other than ANALYZE");
	return bind_fail(binder, option->location, "42601", "unrecognized EXPLAIN option \"%s\"",
			 name);
}

static int bind_explain(struct binder *binder, const PgQuery__ExplainStmt *explain,
			struct sql_command *command)
{
	*command = (struct sql_command){SQL_EXPLAIN, "EXPLAIN"};
	for (size_t i = 0; i < explain->n_options; i++)
		TRY(bind_explain_option(binder, explain->options[i]->def_elem, command));
	return bind_query(binder, explain->query, &command->query);
}

static int bind_statement(struct binder *binder, const PgQuery__Node *node,
			  struct sql_command *command)
{
	int is_foreign = bind_foreign_command(binder, node, command);

	if (is_foreign)
		return MIN(is_foreign, 0);
	switch (node->node_case) {
	case NODE(SELECT_STMT):
		*command = (struct sql_command){SQL_SELECT, "SELECT"};
		return bind_query(binder, node, &command->query);
	case NODE(EXPLAIN_STMT):
		return bind_explain(binder, node->explain_stmt, command);
	case NODE(INSERT_STMT):
		return bind_insert(binder, node->insert_stmt, command);
	case NODE(DELETE_STMT):
		return bind_delete(binder, node->delete_stmt, command);
	case NODE(TRUNCATE_STMT):
		return bind_truncate(binder, node->truncate_stmt, command);
	case NODE(COPY_STMT):
		return bind_copy(binder, node->copy_stmt, command);
	case NODE(CREATE_STMT):
		return bind_create_table(binder, node->create_stmt, command);
	case NODE(CREATE_TABLE_AS_STMT):
		return bind_create_table_as(binder, node->create_table_as_stmt, command);
	case NODE(ALTER_TABLE_STMT):
		return bind_alter_table(binder, node->alter_table_stmt, command);
	case NODE(DROP_STMT):
		return bind_drop(binder, node->drop_stmt, command);
	default:
		return bind_session_command(binder, node, command);
	}
}

int sql_bind(const struct syntax *syntax, struct sql_environment *environment, struct arena *arena,
	     struct sql_command *command, struct error *err)
{
	struct binder binder = {
		.arena = arena,
		.err = err,
		.build = {arena,
			  {environment->zone, environment->now, .job = environment->job},
			  err,
			  environment->parameter_types},
		.environment = environment,
		.text = syntax->text,
	};

	*command = (struct sql_command){SQL_EMPTY, ""};
	if (syntax->statement)
		TRY(bind_statement(&binder, syntax->statement, command));
	/* No use gave these a type. */
	for (size_t i = 0; i < environment->parameter_count; i++)
		if (environment->parameter_types[i] == TYPE_COUNT)
			environment->parameter_types[i] = TYPE_TEXT;
	return 0;
}
