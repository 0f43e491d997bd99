/* Binds the statements on foreign tables, and on the partitioned tables that join them. */
#include <glib.h>

#include "control/catalog/foreign.h"
#include "control/sql/foreign.h"

#define CHANGE(name) PG_QUERY__ALTER_TABLE_TYPE__AT_##name
#define CONSTRAINT(name) PG_QUERY__CONSTR_TYPE__CONSTR_##name

/* A default serves only writes, and PostgreSQL itself checks no constraint of a foreign table. */
static bool is_idle_constraint(const PgQuery__Node *node)
{
	return NODE_IS(node, CONSTRAINT) && (node->constraint->contype == CONSTRAINT(DEFAULT) ||
					     node->constraint->contype == CONSTRAINT(CHECK));
}

static int bind_foreign_column(struct binder *binder, const PgQuery__Node *node,
			       struct alteration *alteration)
{
	struct sql_command holder = {0};
	PgQuery__Node plain = *node;
	PgQuery__ColumnDef definition;

	if (NODE_IS(node, COLUMN_DEF)) {
		const PgQuery__ColumnDef *written = node->column_def;

		if (!written->type_name)
			return bind_refuse(binder, written->location,
					   "a list of columns for a partition");
		definition = *written;
		definition.n_fdwoptions = definition.n_constraints = 0;
		for (size_t i = 0; i < written->n_constraints; i++)
			if (!is_idle_constraint(written->constraints[i]))
				LIST_PUSH(binder->arena, definition.constraints,
					  definition.n_constraints, written->constraints[i]);
		plain.column_def = &definition;
		alteration->options =
			bind_option_changes(binder, written->fdwoptions, written->n_fdwoptions);
	}
	TRY(bind_column_definition(binder, &plain, &holder));
	alteration->kind = ALTER_ADD_COLUMN;
	alteration->column = holder.columns[0];
	return 0;
}

static int bind_partition_value(struct binder *binder, const PgQuery__Node *node, bool is_range,
				struct partition_value *value)
{
	struct scope outer = scope_within(NULL), scope = scope_for(&outer, "partition bound");
	const char *name = is_range ? bare_column_name(node) : NULL;

	if (g_strcmp0(name, "minvalue") == 0)
		value->word = "MINVALUE";
	else if (g_strcmp0(name, "maxvalue") == 0)
		value->word = "MAXVALUE";
	if (value->word)
		return 0;
	TRY(bind_expr(binder, &scope, node, &value->constant));
	if (value->constant->kind != EXPR_CONSTANT)
		return bind_fail(binder, node_location(node), "42P17",
				 "a partition's bound must be a constant");
	return 0;
}

static int bind_partition_values(struct binder *binder, PgQuery__Node *const *nodes, size_t count,
				 bool is_range, struct partition_values *values)
{
	struct partition_value *items = ARENA_NEW(binder->arena, struct partition_value, count);

	for (size_t i = 0; i < count; i++)
		TRY(bind_partition_value(binder, nodes[i], is_range, &items[i]));
	*values = (struct partition_values){count, items};
	return 0;
}

static int bind_partition_bound(struct binder *binder, const PgQuery__PartitionBoundSpec *node,
				struct partition_bound *bound)
{
	*bound = (struct partition_bound){node->is_default ? PARTITION_DEFAULT : *node->strategy,
					  .modulus = node->modulus, .remainder = node->remainder};
	if (bound->strategy == PARTITION_LIST)
		return bind_partition_values(binder, node->listdatums, node->n_listdatums, false,
					     &bound->values);
	TRY(bind_partition_values(binder, node->lowerdatums, node->n_lowerdatums, true,
				  &bound->values));
	return bind_partition_values(binder, node->upperdatums, node->n_upperdatums, true,
				     &bound->upper);
}

/* The clause is kept as it was written. Nothing that may follow it is accepted. */
static int bind_partition_key(struct binder *binder, const PgQuery__PartitionSpec *node,
			      struct partition_key *key)
{
	static const char *const strategies[] = {"hash", "list", "range", NULL};
	const char *column = node->part_params[0]->partition_elem->name;
	g_autofree struct span *spans = NULL;
	size_t count;

	if (!g_strv_contains(strategies, node->strategy))
		return bind_fail(binder, NO_LOCATION, "22023",
				 "unrecognized partitioning strategy \"%s\"", node->strategy);
	TRY(sql_split(binder->text + node->location, &spans, &count, binder->err));
	*key = (struct partition_key){
		*node->strategy,
		g_strchomp(arena_printf(binder->arena, "%.*s", (int)spans->size,
					(const char *)spans->data)),
		node->n_part_params, *column ? column : NULL};
	return 0;
}

static int bind_new_foreign_table(struct binder *binder, const PgQuery__CreateStmt *create,
				  struct foreign_command *foreign)
{
	foreign->action = FOREIGN_CREATE_TABLE;
	foreign->lenient = create->if_not_exists;
	TRY(bind_table_name(binder, create->relation, &foreign->name));
	if ((create->n_inh_relations && !create->partbound) || create->of_typename)
		return bind_refuse(binder, NO_LOCATION, "an inherited or typed table");
	if (create->n_options || *create->tablespacename || *create->access_method ||
	    create->oncommit != PG_QUERY__ON_COMMIT_ACTION__ONCOMMIT_NOOP)
		return bind_refuse(binder, NO_LOCATION,
				   "WITH, ON COMMIT, TABLESPACE or USING on a partitioned table");
	for (size_t i = 0; i < create->n_table_elts; i++) {
		struct alteration column = {0};

		if (is_idle_constraint(create->table_elts[i]))
			continue;
		TRY(bind_foreign_column(binder, create->table_elts[i], &column));
		LIST_PUSH(binder->arena, foreign->alterations, foreign->alteration_count, column);
	}
	if (create->partspec)
		TRY(bind_partition_key(binder, create->partspec, &foreign->key));
	if (!create->partbound)
		return 0;
	TRY(bind_table_name(binder, create->inh_relations[0]->range_var, &foreign->parent));
	return bind_partition_bound(binder, create->partbound, &foreign->bound);
}

static int bind_create_foreign(struct binder *binder, const PgQuery__CreateForeignTableStmt *node,
			       struct sql_command *command)
{
	struct foreign_command foreign = {
		.server = node->servername,
		.options = bind_option_changes(binder, node->options, node->n_options)};

	TRY(bind_new_foreign_table(binder, node->base_stmt, &foreign));
	return foreign_give(binder, "CREATE FOREIGN TABLE", foreign, command);
}

static int bind_create_partitioned(struct binder *binder, const PgQuery__CreateStmt *create,
				   struct sql_command *command)
{
	struct foreign_command foreign = {0};

	if (!create->partspec && create->partbound)
		return bind_refuse(binder, NO_LOCATION, "a partition that is not a foreign table");
	if (!create->partspec)
		return 0;
	TRY(bind_new_foreign_table(binder, create, &foreign));
	return foreign_give(binder, "CREATE TABLE", foreign, command);
}

static int bind_column_type(struct binder *binder, const PgQuery__ColumnDef *definition,
			    struct table_column *column)
{
	if (definition->raw_default || definition->coll_clause)
		return bind_refuse(binder, definition->location, "USING or COLLATE");
	return bind_type(binder, definition->type_name, &column->type, &column->modifier);
}

static int bind_alteration(struct binder *binder, const PgQuery__AlterTableCmd *change,
			   struct alteration *result)
{
	*result = (struct alteration){.column.name = change->name, .lenient = change->missing_ok};
	switch (change->subtype) {
	case CHANGE(GenericOptions):
	case CHANGE(AlterColumnGenericOptions):
		result->kind = *change->name ? ALTER_COLUMN_OPTIONS : ALTER_OPTIONS;
		result->options = bind_option_changes(binder, change->def->list->items,
						      change->def->list->n_items);
		return 0;
	case CHANGE(AddColumn):
		return bind_foreign_column(binder, change->def, result);
	case CHANGE(DropColumn):
		result->kind = ALTER_DROP_COLUMN;
		return 0;
	case CHANGE(AlterColumnType):
		result->kind = ALTER_COLUMN_TYPE;
		return bind_column_type(binder, change->def->column_def, &result->column);
	case CHANGE(SetNotNull):
	case CHANGE(DropNotNull):
		result->kind = ALTER_NOT_NULL;
		result->column.not_null = change->subtype == CHANGE(SetNotNull);
		return 0;
	case CHANGE(AttachPartition):
		result->kind = ALTER_ATTACH;
		TRY(bind_table_name(binder, change->def->partition_cmd->name, &result->name));
		return bind_partition_bound(binder, change->def->partition_cmd->bound,
					    &result->bound);
	case CHANGE(DetachPartition):
		result->kind = ALTER_DETACH;
		return bind_table_name(binder, change->def->partition_cmd->name, &result->name);
	default:
		return bind_refuse(binder, NO_LOCATION, "this change to a foreign table");
	}
}

/* Returns whether the statement is for a foreign table, which ALTER TABLE can be too. */
static int begin_alter(struct binder *binder, PgQuery__ObjectType type,
		       const PgQuery__RangeVar *name, struct foreign_command *foreign)
{
	struct sql_relation relation = {0};

	if (type != OBJECT_TYPE(TABLE) && type != OBJECT_TYPE(FOREIGN_TABLE))
		return 0;
	foreign->action = FOREIGN_ALTER_TABLE;
	TRY(bind_table_name(binder, name, &foreign->name));
	if (type == OBJECT_TYPE(FOREIGN_TABLE))
		return 1;
	TRY(binder->environment->find_relation(binder->environment, "public", foreign->name,
					       &relation, binder->err));
	return relation.table && table_is_foreign(relation.table);
}

static const char *alter_tag(PgQuery__ObjectType type)
{
	return type == OBJECT_TYPE(TABLE) ? "ALTER TABLE" : "ALTER FOREIGN TABLE";
}

static int bind_alter(struct binder *binder, const PgQuery__AlterTableStmt *alter,
		      struct sql_command *command)
{
	struct foreign_command foreign = {.lenient = alter->missing_ok};
	int is_foreign = begin_alter(binder, alter->objtype, alter->relation, &foreign);

	if (is_foreign <= 0)
		return is_foreign;
	foreign.alteration_count = alter->n_cmds;
	foreign.alterations = ARENA_NEW(binder->arena, struct alteration, alter->n_cmds);
	for (size_t i = 0; i < alter->n_cmds; i++)
		TRY(bind_alteration(binder, alter->cmds[i]->alter_table_cmd,
				    &foreign.alterations[i]));
	return foreign_give(binder, alter_tag(alter->objtype), foreign, command);
}

static int bind_rename(struct binder *binder, const PgQuery__RenameStmt *rename,
		       struct sql_command *command)
{
	bool is_column = rename->rename_type == OBJECT_TYPE(COLUMN);
	PgQuery__ObjectType type = is_column ? rename->relation_type : rename->rename_type;
	struct foreign_command foreign = {.lenient = rename->missing_ok};
	int is_foreign = begin_alter(binder, type, rename->relation, &foreign);

	if (is_foreign <= 0)
		return is_foreign;
	LIST_PUSH(binder->arena, foreign.alterations, foreign.alteration_count,
		  {is_column ? ALTER_RENAME_COLUMN : ALTER_RENAME, .column.name = rename->subname,
		   .name = rename->newname});
	return foreign_give(binder, alter_tag(type), foreign, command);
}

static int bind_drop_foreign(struct binder *binder, const PgQuery__DropStmt *drop,
			     struct sql_command *command)
{
	struct foreign_command foreign = {FOREIGN_DROP_TABLES, .name_count = drop->n_objects,
					  .lenient = drop->missing_ok};

	if (drop->remove_type != OBJECT_TYPE(FOREIGN_TABLE))
		return 0;
	TRY(bind_dropped_names(binder, drop, &foreign.names));
	return foreign_give(binder, "DROP FOREIGN TABLE", foreign, command);
}

/* Sizes are asked of the servers when a plan needs them, so there is nothing to bring up to date.
 */
static int bind_analyze(struct binder *binder, const PgQuery__VacuumStmt *analyze,
			struct sql_command *command)
{
	if (analyze->is_vacuumcmd)
		return 0;
	for (size_t i = 0; i < analyze->n_rels; i++) {
		const struct catalog_table *table;

		TRY(bind_table(binder, analyze->rels[i]->vacuum_relation->relation, &table));
	}
	return foreign_give(binder, "ANALYZE", (struct foreign_command){0}, command);
}

int bind_foreign_table_command(struct binder *binder, const PgQuery__Node *node,
			       struct sql_command *command)
{
	switch (node->node_case) {
	case NODE(CREATE_FOREIGN_TABLE_STMT):
		return bind_create_foreign(binder, node->create_foreign_table_stmt, command);
	case NODE(CREATE_STMT):
		return bind_create_partitioned(binder, node->create_stmt, command);
	case NODE(ALTER_TABLE_STMT):
		return bind_alter(binder, node->alter_table_stmt, command);
	case NODE(RENAME_STMT):
		return bind_rename(binder, node->rename_stmt, command);
	case NODE(DROP_STMT):
		return bind_drop_foreign(binder, node->drop_stmt, command);
	case NODE(VACUUM_STMT):
		return bind_analyze(binder, node->vacuum_stmt, command);
	default:
		return 0;
	}
}
