/* Binds the statements that concern no table: settings, transactions, users and CALL. */
#include <glib.h>

#include "control/sql/binder.h"

#define SET_KIND(name) PG_QUERY__VARIABLE_SET_KIND__VAR_##name
#define TRANSACTION(name) PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_##name

static enum sql_switch switch_of(bool on)
{
	return on ? SWITCH_ON : SWITCH_OFF;
}

/* DEFERRABLE is accepted: no statement can fail to serialise, so there is nothing to wait for. */
static void bind_modes(struct binder *binder, PgQuery__Node *const *options, size_t count,
		       struct sql_modes *modes)
{
	for (size_t i = 0; i < count; i++) {
		const PgQuery__DefElem *option = options[i]->def_elem;
		const char *value = node_text(option->arg, binder->arena);

		if (strcmp(option->defname, "transaction_isolation") == 0)
			modes->isolation = value;
		else if (strcmp(option->defname, "transaction_read_only") == 0)
			modes->read_only = switch_of(strcmp(value, "1") == 0);
	}
}

static int bind_transaction(struct binder *binder, const PgQuery__TransactionStmt *node,
			    struct sql_command *command)
{
	if (node->chain)
		return bind_refuse(binder, NO_LOCATION, "AND CHAIN");
	switch (node->kind) {
	case TRANSACTION(BEGIN):
	case TRANSACTION(START):
		*command = (struct sql_command){SQL_BEGIN, node->kind == TRANSACTION(BEGIN)
								   ? "BEGIN"
								   : "START TRANSACTION"};
		bind_modes(binder, node->options, node->n_options, &command->modes);
		return 0;
	case TRANSACTION(COMMIT):
		*command = (struct sql_command){SQL_COMMIT, "COMMIT"};
		return 0;
	case TRANSACTION(ROLLBACK):
		*command = (struct sql_command){SQL_ROLLBACK, "ROLLBACK"};
		return 0;
	default:
		return bind_refuse(binder, NO_LOCATION, "a savepoint or prepared transaction");
	}
}

static int bind_setting_value(struct binder *binder, const PgQuery__VariableSetStmt *set,
			      const char **value)
{
	struct buffer text = {0};

	for (size_t i = 0; i < set->n_args; i++)
		if (!node_text(set->args[i], binder->arena))
			return bind_refuse(binder, node_location(set->args[i]),
					   "this kind of value");
	for (size_t i = 0; i < set->n_args; i++)
		buffer_printf(&text, "%s%s", i ? ", " : "", node_text(set->args[i], binder->arena));
	*value = set->n_args ? arena_copy(binder->arena, text.data, text.size + 1) : NULL;
	buffer_free(&text);
	return 0;
}

static int bind_set(struct binder *binder, const PgQuery__VariableSetStmt *set,
		    struct sql_command *command)
{
	bool resets = set->kind == SET_KIND(RESET) || set->kind == SET_KIND(RESET_ALL);

	if (set->kind == SET_KIND(SET_CURRENT) || strcmp(set->name, "TRANSACTION SNAPSHOT") == 0)
		return bind_refuse(binder, NO_LOCATION, "this form of SET");
	if (set->kind == SET_KIND(SET_MULTI)) {
		*command = (struct sql_command){SQL_SET_TRANSACTION, "SET",
						.local = strcmp(set->name, "TRANSACTION") == 0};
		bind_modes(binder, set->args, set->n_args, &command->modes);
		return 0;
	}
	*command =
		(struct sql_command){SQL_SET, resets ? "RESET" : "SET",
				     .name = *set->name ? set->name : NULL, .local = set->is_local};
	return bind_setting_value(binder, set, &command->value);
}

static int bind_user_name(struct binder *binder, const PgQuery__RoleSpec *role, const char **name)
{
	if (!role || role->roletype == PG_QUERY__ROLE_SPEC_TYPE__ROLESPEC_PUBLIC)
		return bind_refuse(binder, NO_LOCATION, "a change to all users");
	*name = role->roletype == PG_QUERY__ROLE_SPEC_TYPE__ROLESPEC_CSTRING
			? role->rolename
			: binder->environment->user;
	return 0;
}

static bool option_is_on(const PgQuery__DefElem *option)
{
	return option->arg && NODE_IS(option->arg, BOOLEAN) && option->arg->boolean->boolval;
}

/* Sets `logs_in` if LOGIN is given. */
static int bind_user_options(struct binder *binder, PgQuery__Node *const *options, size_t count,
			     struct sql_user *user, bool *logs_in)
{
	for (size_t i = 0; i < count; i++) {
		const PgQuery__DefElem *option = options[i]->def_elem;

		if (strcmp(option->defname, "password") == 0 && !user->sets_password) {
			user->sets_password = true;
			user->password = option->arg ? node_text(option->arg, binder->arena) : NULL;
		} else if (strcmp(option->defname, "superuser") == 0 && !user->read_only) {
			user->read_only = switch_of(!option_is_on(option));
		} else if (strcmp(option->defname, "canlogin") == 0 && option_is_on(option)) {
			*logs_in = true;
		} else {
			return bind_fail(binder, option->location, SQLSTATE_UNSUPPORTED,
					 "a user's options are PASSWORD, LOGIN, and SUPERUSER or "
					 "NOSUPERUSER, each given once");
		}
	}
	return 0;
}

static int bind_create_user(struct binder *binder, const PgQuery__CreateRoleStmt *create,
			    struct sql_command *command)
{
	bool logs_in = create->stmt_type == PG_QUERY__ROLE_STMT_TYPE__ROLESTMT_USER;

	*command = (struct sql_command){SQL_CREATE_USER, "CREATE ROLE", .name = create->role};
	TRY(bind_user_options(binder, create->options, create->n_options, &command->user,
			      &logs_in));
	return logs_in ? 0 : bind_refuse(binder, NO_LOCATION, "a role that cannot log in");
}

static int bind_alter_user(struct binder *binder, const PgQuery__AlterRoleStmt *alter,
			   struct sql_command *command)
{
	bool logs_in;

	*command = (struct sql_command){SQL_ALTER_USER, "ALTER ROLE"};
	TRY(bind_user_name(binder, alter->role, &command->name));
	return bind_user_options(binder, alter->options, alter->n_options, &command->user,
				 &logs_in);
}

static int bind_user_setting(struct binder *binder, const PgQuery__AlterRoleSetStmt *alter,
			     struct sql_command *command)
{
	const PgQuery__VariableSetStmt *set = alter->setstmt;
	PgQuery__DefElem option = {.defname = set->name, .arg = set->n_args ? set->args[0] : NULL};
	bool read_only = false;

	if (*alter->database || set->kind == SET_KIND(SET_CURRENT) || set->n_args > 1 ||
	    strcmp(set->name, "default_transaction_read_only") != 0)
		return bind_refuse(binder, NO_LOCATION,
				   "a user's setting other than default_transaction_read_only");
	if (option.arg)
		TRY(bind_flag(binder, &option, &read_only));
	*command = (struct sql_command){SQL_ALTER_USER, "ALTER ROLE",
					.user.read_only = switch_of(read_only)};
	return bind_user_name(binder, alter->role, &command->name);
}

static int bind_drop_user(struct binder *binder, const PgQuery__DropRoleStmt *drop,
			  struct sql_command *command)
{
	const char **names = ARENA_NEW(binder->arena, const char *, drop->n_roles);

	for (size_t i = 0; i < drop->n_roles; i++)
		TRY(bind_user_name(binder, drop->roles[i]->role_spec, &names[i]));
	*command = (struct sql_command){SQL_DROP_USER, "DROP ROLE", .name_count = drop->n_roles,
					.names = names, .lenient = drop->missing_ok};
	return 0;
}

static int bind_procedure_call(struct binder *binder, const PgQuery__FuncCall *call,
			       struct sql_command *command)
{
	struct sql_argument *arguments =
		ARENA_NEW(binder->arena, struct sql_argument, call->n_args);

	if (call->n_funcname > 1 || call->agg_star || call->agg_distinct || call->n_agg_order ||
	    call->func_variadic)
		return bind_refuse(binder, call->location, "this form of CALL");
	for (size_t i = 0; i < call->n_args; i++) {
		const PgQuery__Node *node = call->args[i];

		if (NODE_IS(node, NAMED_ARG_EXPR)) {
			arguments[i].name = node->named_arg_expr->name;
			node = node->named_arg_expr->arg;
		}
		arguments[i].value = node_text(node, binder->arena);
		if (!NODE_IS(node, A_CONST) || (!arguments[i].value && !node->a_const->isnull))
			return bind_refuse(binder, node_location(node),
					   "an argument of CALL that is not a constant");
	}
	*command = (struct sql_command){SQL_CALL, "CALL", .name = call->funcname[0]->string->sval,
					.argument_count = call->n_args, .arguments = arguments};
	return 0;
}

/* Names the statement after its node: "UpdateStmt" is UPDATE, and "CreateSeqStmt" CREATE SEQ. */
static int refuse_statement(struct binder *binder, const PgQuery__Node *node)
{
	const char *kind = node_kind_name(node);
	size_t length = strlen(kind) - strlen("Stmt");
	char *words = arena_zalloc(binder->arena, 2 * length + 1), *end = words;

	for (size_t i = 0; i < length; i++) {
		if (i && g_ascii_isupper(kind[i]) && g_ascii_islower(kind[i - 1]))
			*end++ = ' ';
		*end++ = g_ascii_toupper(kind[i]);
	}
	return bind_refuse(binder, NO_LOCATION, "this kind of statement (%s)", words);
}

int bind_session_command(struct binder *binder, const PgQuery__Node *node,
			 struct sql_command *command)
{
	switch (node->node_case) {
	case NODE(TRANSACTION_STMT):
		return bind_transaction(binder, node->transaction_stmt, command);
	case NODE(VARIABLE_SET_STMT):
		return bind_set(binder, node->variable_set_stmt, command);
	case NODE(VARIABLE_SHOW_STMT):
		*command = (struct sql_command){SQL_SHOW, "SHOW",
						.name = node->variable_show_stmt->name};
		return 0;
	case NODE(DISCARD_STMT):
		if (node->discard_stmt->target != PG_QUERY__DISCARD_MODE__DISCARD_ALL)
			return bind_refuse(binder, NO_LOCATION, "DISCARD of less than ALL");
		*command = (struct sql_command){SQL_DISCARD_ALL, "DISCARD ALL"};
		return 0;
	case NODE(DEALLOCATE_STMT):
		*command = (struct sql_command){SQL_DEALLOCATE, "DEALLOCATE ALL"};
		if (*node->deallocate_stmt->name)
			*command = (struct sql_command){SQL_DEALLOCATE, "DEALLOCATE",
							.name = node->deallocate_stmt->name};
		return 0;
	case NODE(CREATE_ROLE_STMT):
		return bind_create_user(binder, node->create_role_stmt, command);
	case NODE(ALTER_ROLE_STMT):
		return bind_alter_user(binder, node->alter_role_stmt, command);
	case NODE(ALTER_ROLE_SET_STMT):
		return bind_user_setting(binder, node->alter_role_set_stmt, command);
	case NODE(DROP_ROLE_STMT):
		return bind_drop_user(binder, node->drop_role_stmt, command);
	case NODE(CALL_STMT):
		return bind_procedure_call(binder, node->call_stmt->funccall, command);
	default:
		return refuse_statement(binder, node);
	}
}
