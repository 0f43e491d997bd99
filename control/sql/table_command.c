/* Binds the statements that make, change and drop tables. */
#include "control/sql/binder.h"

int bind_schema(struct binder *binder, const char *schema, int location)
{
	if (*schema && strcmp(schema, "public") != 0)
		return bind_refuse(binder, location, "a table outside the schema \"public\"");
	return 0;
}

int bind_table_name(struct binder *binder, const PgQuery__RangeVar *name, const char **result)
{
	if (strcmp(name->relpersistence, "p") != 0)
		return bind_refuse(binder, name->location, "a temporary or unlogged table");
	if (*name->catalogname && strcmp(name->catalogname, binder->environment->database) != 0)
		return bind_refuse(binder, name->location, "a reference to another database");
	*result = name->relname;
	return bind_schema(binder, name->schemaname, name->location);
}

int bind_table(struct binder *binder, const PgQuery__RangeVar *name,
	       const struct catalog_table **table)
{
	struct sql_relation relation;

	TRY(bind_relation(binder, name, &relation));
	if (!relation.table)
		return bind_fail(binder, name->location, "42809", "\"%s\" is not a table",
				 name->relname);
	*table = relation.table;
	return 0;
}

static int fail_repeated_column(struct binder *binder, const char *name, int location)
{
	return bind_fail(binder, location, "42701", "column \"%s\" specified more than once", name);
}

int bind_table_column(struct binder *binder, const struct catalog_table *table, const char *name,
		      int location, bool *listed, uint32_t *index)
{
	for (*index = 0; *index < table->column_count; ++*index) {
		if (strcmp(table->columns[*index].name, name) != 0)
			continue;
		if (listed[*index])
			return fail_repeated_column(binder, name, location);
		listed[*index] = true;
		return 0;
	}
	return bind_fail(binder, location, "42703",
			 "column \"%s\" of relation \"%s\" does not exist", name, table->name);
}

static int add_column(struct binder *binder, struct sql_command *command,
		      struct table_column column)
{
	if (command->column_count == COLUMNS_MAX)
		return bind_fail(binder, NO_LOCATION, "54011", "tables can have at most %d columns",
				 COLUMNS_MAX);
	for (size_t i = 0; i < command->column_count; i++)
		if (strcmp(command->columns[i].name, column.name) == 0)
			return fail_repeated_column(binder, column.name, NO_LOCATION);
	LIST_PUSH(binder->arena, command->columns, command->column_count, column);
	return 0;
}

int bind_column_definition(struct binder *binder, const PgQuery__Node *node,
			   struct sql_command *command)
{
	if (!NODE_IS(node, COLUMN_DEF))
		return bind_refuse(binder, node_location(node), "a table constraint or LIKE");
	const PgQuery__ColumnDef *definition = node->column_def;
	struct table_column column = {.name = definition->colname};
	bool nullable = false;

	if (*definition->compression || definition->coll_clause || definition->n_fdwoptions)
		return bind_refuse(binder, definition->location, "COMPRESSION, COLLATE or OPTIONS");
	TRY(bind_type(binder, definition->type_name, &column.type, &column.modifier));
	for (size_t i = 0; i < definition->n_constraints; i++) {
		const PgQuery__Constraint *constraint = definition->constraints[i]->constraint;

		if (constraint->contype == PG_QUERY__CONSTR_TYPE__CONSTR_NOTNULL)
			column.not_null = true;
		else if (constraint->contype == PG_QUERY__CONSTR_TYPE__CONSTR_NULL)
			nullable = true;
		else
			return bind_refuse(binder, constraint->location,
					   "a default, or a constraint other than NOT NULL,");
		if (nullable && column.not_null)
			return bind_fail(binder, constraint->location, "42601",
					 "conflicting NULL/NOT NULL declarations for column \"%s\"",
					 column.name);
	}
	return add_column(binder, command, column);
}

static int check_storage(struct binder *binder, PgQuery__OnCommitAction on_commit,
			 const char *space, const char *method)
{
	if (on_commit != PG_QUERY__ON_COMMIT_ACTION__ONCOMMIT_NOOP || *space || *method)
		return bind_refuse(binder, NO_LOCATION, "ON COMMIT, TABLESPACE or USING");
	return 0;
}

int bind_create_table(struct binder *binder, const PgQuery__CreateStmt *create,
		      struct sql_command *command)
{
	*command = (struct sql_command){SQL_CREATE_TABLE, "CREATE TABLE",
					.lenient = create->if_not_exists};
	TRY(bind_table_name(binder, create->relation, &command->name));
	if (create->n_inh_relations || create->partspec || create->of_typename)
		return bind_refuse(binder, NO_LOCATION, "an inherited, partitioned or typed table");
	if (!create->n_table_elts)
		return bind_refuse(binder, NO_LOCATION, "a table with no columns");
	TRY(check_storage(binder, create->oncommit, create->tablespacename, create->access_method));
	for (size_t i = 0; i < create->n_table_elts; i++)
		TRY(bind_column_definition(binder, create->table_elts[i], command));
	return bind_table_options(binder, create->options, create->n_options, command);
}

int bind_create_table_as(struct binder *binder, const PgQuery__CreateTableAsStmt *create,
			 struct sql_command *command)
{
	const PgQuery__IntoClause *into = create->into;
	const struct sql_query *query;

	binder->defines_view = create->objtype == PG_QUERY__OBJECT_TYPE__OBJECT_MATVIEW;
	*command = (struct sql_command){SQL_CREATE_TABLE, "CREATE TABLE AS",
					.lenient = create->if_not_exists};
	TRY(bind_table_name(binder, into->rel, &command->name));
	TRY(check_storage(binder, into->on_commit, into->table_space_name, into->access_method));
	TRY(bind_query(binder, create->query, &query));
	if (into->n_col_names > query->column_count)
		return bind_fail(binder, NO_LOCATION, "42601",
				 "too many column names were specified");
	if (!query->column_count)
		return bind_refuse(binder, NO_LOCATION, "a table with no columns");
	for (size_t i = 0; i < query->column_count; i++) {
		const char *name = i < into->n_col_names ? into->col_names[i]->string->sval
							 : query->columns[i].name;

		TRY(add_column(
			binder, command,
			(struct table_column){name, query->columns[i].type, TYPE_NO_MODIFIER}));
	}
	command->query = into->skip_data ? NULL : query;
	if (binder->defines_view)
		return bind_view_options(binder, into, command);
	return bind_table_options(binder, into->options, into->n_options, command);
}

int bind_alter_table(struct binder *binder, const PgQuery__AlterTableStmt *alter,
		     struct sql_command *command)
{
	const PgQuery__AlterTableCmd *change = alter->cmds[0]->alter_table_cmd;
	bool adds = change->subtype == PG_QUERY__ALTER_TABLE_TYPE__AT_AddColumn;
	bool resets = change->subtype == PG_QUERY__ALTER_TABLE_TYPE__AT_ResetRelOptions;

	if (alter->objtype != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE || alter->n_cmds > 1 ||
	    (!adds && !resets && change->subtype != PG_QUERY__ALTER_TABLE_TYPE__AT_SetRelOptions))
		return bind_refuse(binder, NO_LOCATION,
				   "a change other than one ADD COLUMN, SET or RESET");
	*command = (struct sql_command){adds ? SQL_ADD_COLUMN : SQL_SET_OPTIONS, "ALTER TABLE",
					.lenient = alter->missing_ok,
					.column_lenient = change->missing_ok};
	TRY(bind_table_name(binder, alter->relation, &command->name));
	return adds ? bind_column_definition(binder, change->def, command)
		    : bind_option_change(binder, change->def->list, resets, command);
}

int bind_dropped_names(struct binder *binder, const PgQuery__DropStmt *drop, const char ***names)
{
	*names = ARENA_NEW(binder->arena, const char *, drop->n_objects);
	for (size_t i = 0; i < drop->n_objects; i++) {
		const PgQuery__List *parts = drop->objects[i]->list;

		if (parts->n_items > 2)
			return bind_refuse(binder, NO_LOCATION, "a name of more than two parts");
		if (parts->n_items == 2)
			TRY(bind_schema(binder, parts->items[0]->string->sval, NO_LOCATION));
		(*names)[i] = parts->items[parts->n_items - 1]->string->sval;
	}
	return 0;
}

int bind_drop(struct binder *binder, const PgQuery__DropStmt *drop, struct sql_command *command)
{
	bool is_view = drop->remove_type == PG_QUERY__OBJECT_TYPE__OBJECT_MATVIEW;
	const char **names;

	if (!is_view && drop->remove_type != PG_QUERY__OBJECT_TYPE__OBJECT_TABLE)
		return bind_refuse(binder, NO_LOCATION,
				   "DROP of anything but a table, a materialized view or a user");
	TRY(bind_dropped_names(binder, drop, &names));
	*command = (struct sql_command){is_view ? SQL_DROP_VIEW : SQL_DROP_TABLE,
					is_view ? "DROP MATERIALIZED VIEW" : "DROP TABLE",
					.cascades = drop->behavior ==
						    PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE,
					.name_count = drop->n_objects,
					.names = names,
					.lenient = drop->missing_ok};
	return 0;
}

static int bind_column_list(struct binder *binder, const char *columns, struct sql_command *create)
{
	const char *text = arena_printf(binder->arena, "CREATE TABLE t (%s)", columns);
	const struct syntax *syntax;

	TRY(sql_parse((struct span){text, strlen(text)}, binder->arena, &syntax, binder->err));
	if (!NODE_IS(syntax->statement, CREATE_STMT))
		return bind_fail(binder, NO_LOCATION, "42601", "CREATE takes a list of columns");
	return bind_create_table(binder, syntax->statement->create_stmt, create);
}

int bind_new_table(struct binder *binder, const PgQuery__RangeVar *name, const char *columns,
		   struct sql_command *command)
{
	struct sql_command create;
	int rc = bind_column_list(binder, columns, &create);

	if (rc < 0) {
		binder->err->position = 0; /* it is not in the statement's text */
		return rc;
	}
	command->columns = create.columns;
	command->column_count = create.column_count;
	return bind_table_name(binder, name, &command->name);
}
