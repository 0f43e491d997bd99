/* Binds the statements on foreign servers and user mappings, and on the extension that a script for
 * PostgreSQL would need first. */
#include "control/catalog/foreign.h"
#include "control/sql/foreign.h"

#define WRAPPER "postgres_fdw"

struct option_changes bind_option_changes(struct binder *binder, PgQuery__Node *const *nodes,
					  size_t count)
{
	struct option_change *items = ARENA_NEW(binder->arena, struct option_change, count);

	for (size_t i = 0; i < count; i++) {
		const PgQuery__DefElem *option = nodes[i]->def_elem;

		items[i].name = option->defname;
		if (option->defaction == PG_QUERY__DEF_ELEM_ACTION__DEFELEM_DROP)
			items[i].action = OPTION_DROP;
		else
			items[i].value = node_text(option->arg, binder->arena);
		if (option->defaction == PG_QUERY__DEF_ELEM_ACTION__DEFELEM_SET)
			items[i].action = OPTION_SET;
	}
	return (struct option_changes){count, items};
}

int foreign_give(struct binder *binder, const char *tag, struct foreign_command foreign,
		 struct sql_command *command)
{
	*command = (struct sql_command){
		SQL_FOREIGN, tag, .foreign = arena_copy(binder->arena, &foreign, sizeof(foreign))};
	return 1;
}

static int check_extension(struct binder *binder, const char *name)
{
	return strcmp(name, WRAPPER) ? bind_refuse(binder, NO_LOCATION, "extension \"%s\"", name)
				     : 0;
}

static int bind_create_server(struct binder *binder, const PgQuery__CreateForeignServerStmt *node,
			      struct sql_command *command)
{
	if (strcmp(node->fdwname, WRAPPER) != 0)
		return bind_fail(binder, NO_LOCATION, "42704",
				 "foreign-data wrapper \"%s\" does not exist; use " WRAPPER,
				 node->fdwname);
	return foreign_give(
		binder, "CREATE SERVER",
		(struct foreign_command){
			FOREIGN_CREATE_SERVER, node->servername,
			.options = bind_option_changes(binder, node->options, node->n_options),
			.lenient = node->if_not_exists},
		command);
}

static int bind_alter_server(struct binder *binder, const PgQuery__AlterForeignServerStmt *node,
			     struct sql_command *command)
{
	return foreign_give(
		binder, "ALTER SERVER",
		(struct foreign_command){
			FOREIGN_ALTER_SERVER, node->servername,
			.options = bind_option_changes(binder, node->options, node->n_options)},
		command);
}

static int bind_drop_servers(struct binder *binder, const PgQuery__DropStmt *drop,
			     struct sql_command *command)
{
	bool is_extension = drop->remove_type == OBJECT_TYPE(EXTENSION);
	struct foreign_command foreign = {
		is_extension ? FOREIGN_DROP_EXTENSION : FOREIGN_DROP_SERVERS,
		.lenient = drop->missing_ok,
		.cascades = drop->behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE};

	for (size_t i = 0; i < drop->n_objects; i++) {
		const char *name = drop->objects[i]->string->sval;

		if (is_extension)
			TRY(check_extension(binder, name));
		LIST_PUSH(binder->arena, foreign.names, foreign.name_count, name);
	}
	return foreign_give(binder, is_extension ? "DROP EXTENSION" : "DROP SERVER", foreign,
			    command);
}

static struct foreign_command mapping_of(struct binder *binder, enum foreign_action action,
					 const PgQuery__RoleSpec *role, const char *server)
{
	const char *user = binder->environment->user;

	if (role->roletype == PG_QUERY__ROLE_SPEC_TYPE__ROLESPEC_PUBLIC)
		user = LOGIN_PUBLIC;
	else if (role->roletype == PG_QUERY__ROLE_SPEC_TYPE__ROLESPEC_CSTRING)
		user = role->rolename;
	return (struct foreign_command){action, server, user};
}

static int bind_create_mapping(struct binder *binder, const PgQuery__CreateUserMappingStmt *node,
			       struct sql_command *command)
{
	struct foreign_command foreign =
		mapping_of(binder, FOREIGN_CREATE_MAPPING, node->user, node->servername);

	foreign.options = bind_option_changes(binder, node->options, node->n_options);
	foreign.lenient = node->if_not_exists;
	return foreign_give(binder, "CREATE USER MAPPING", foreign, command);
}

static int bind_alter_mapping(struct binder *binder, const PgQuery__AlterUserMappingStmt *node,
			      struct sql_command *command)
{
	struct foreign_command foreign =
		mapping_of(binder, FOREIGN_ALTER_MAPPING, node->user, node->servername);

	foreign.options = bind_option_changes(binder, node->options, node->n_options);
	return foreign_give(binder, "ALTER USER MAPPING", foreign, command);
}

static int bind_drop_mapping(struct binder *binder, const PgQuery__DropUserMappingStmt *node,
			     struct sql_command *command)
{
	struct foreign_command foreign =
		mapping_of(binder, FOREIGN_DROP_MAPPING, node->user, node->servername);

	foreign.lenient = node->missing_ok;
	return foreign_give(binder, "DROP USER MAPPING", foreign, command);
}

static int bind_import(struct binder *binder, const PgQuery__ImportForeignSchemaStmt *node,
		       struct sql_command *command)
{
	struct foreign_command foreign = {
		FOREIGN_IMPORT_SCHEMA, node->server_name, node->remote_schema,
		.options = bind_option_changes(binder, node->options, node->n_options),
		.excepted = node->list_type !=
			    PG_QUERY__IMPORT_FOREIGN_SCHEMA_TYPE__FDW_IMPORT_SCHEMA_LIMIT_TO};

	TRY(bind_schema(binder, node->local_schema, NO_LOCATION));
	for (size_t i = 0; i < node->n_table_list; i++)
		LIST_PUSH(binder->arena, foreign.names, foreign.name_count,
			  node->table_list[i]->range_var->relname);
	return foreign_give(binder, "IMPORT FOREIGN SCHEMA", foreign, command);
}

int bind_foreign_command(struct binder *binder, const PgQuery__Node *node,
			 struct sql_command *command)
{
	switch (node->node_case) {
	case NODE(CREATE_EXTENSION_STMT):
		TRY(check_extension(binder, node->create_extension_stmt->extname));
		return foreign_give(binder, "CREATE EXTENSION", (struct foreign_command){0},
				    command);
	case NODE(CREATE_FOREIGN_SERVER_STMT):
		return bind_create_server(binder, node->create_foreign_server_stmt, command);
	case NODE(ALTER_FOREIGN_SERVER_STMT):
		return bind_alter_server(binder, node->alter_foreign_server_stmt, command);
	case NODE(CREATE_USER_MAPPING_STMT):
		return bind_create_mapping(binder, node->create_user_mapping_stmt, command);
	case NODE(ALTER_USER_MAPPING_STMT):
		return bind_alter_mapping(binder, node->alter_user_mapping_stmt, command);
	case NODE(DROP_USER_MAPPING_STMT):
		return bind_drop_mapping(binder, node->drop_user_mapping_stmt, command);
	case NODE(IMPORT_FOREIGN_SCHEMA_STMT):
		return bind_import(binder, node->import_foreign_schema_stmt, command);
	case NODE(RENAME_STMT):
		if (node->rename_stmt->rename_type != OBJECT_TYPE(FOREIGN_SERVER))
			break;
		return foreign_give(
			binder, "ALTER SERVER",
			(struct foreign_command){FOREIGN_RENAME_SERVER,
						 node->rename_stmt->object->string->sval,
						 node->rename_stmt->newname},
			command);
	case NODE(DROP_STMT):
		if (node->drop_stmt->remove_type != OBJECT_TYPE(FOREIGN_SERVER) &&
		    node->drop_stmt->remove_type != OBJECT_TYPE(EXTENSION))
			break;
		return bind_drop_servers(binder, node->drop_stmt, command);
	default:
		break;
	}
	return bind_foreign_table_command(binder, node, command);
}
