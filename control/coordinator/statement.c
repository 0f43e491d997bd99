/* A statement is parsed once, and bound anew for each run, to that run's snapshot. */
#include "control/coordinator/run.h"
#include "control/sql/foreign_command.h"

#define LONG_STATEMENT_SIZE (64 * KIB)

enum access {
	READS,
	WRITES,
	WRITES_USERS, /* a read-only user may still change a password */
	ENDS_BLOCK,   /* runs even in a failed transaction */
};

static const struct kind {
	command_runner *run; /* absent if there is nothing to do */
	enum statement_result result;
	enum access access;
} kinds[] = {
	[SQL_EMPTY] = {NULL, RESULT_EMPTY, ENDS_BLOCK},
	[SQL_SELECT] = {run_select, RESULT_ROWS, READS},
	[SQL_EXPLAIN] = {run_explain, RESULT_ROWS, READS},
	[SQL_INSERT] = {run_insert, RESULT_TAG, WRITES},
	[SQL_COPY_FROM] = {run_copy_from, RESULT_COPY_IN, WRITES},
	[SQL_COPY_TO] = {run_copy_to, RESULT_COPY_OUT, READS},
	[SQL_CREATE_TABLE] = {run_create_table, RESULT_TAG, WRITES},
	[SQL_DROP_TABLE] = {run_drop_table, RESULT_TAG, WRITES},
	[SQL_ADD_COLUMN] = {run_add_column, RESULT_TAG, WRITES},
	[SQL_CREATE_VIEW] = {run_create_view, RESULT_TAG, WRITES},
	[SQL_DROP_VIEW] = {run_drop_view, RESULT_TAG, WRITES},
	[SQL_SET_OPTIONS] = {run_set_options, RESULT_TAG, WRITES},
	[SQL_DELETE] = {run_delete, RESULT_TAG, WRITES},
	[SQL_TRUNCATE] = {run_truncate, RESULT_TAG, WRITES},
	[SQL_SET] = {run_set, RESULT_TAG, READS},
	[SQL_SHOW] = {run_show, RESULT_ROWS, READS},
	[SQL_BEGIN] = {run_begin, RESULT_TAG, READS},
	[SQL_SET_TRANSACTION] = {run_set_transaction, RESULT_TAG, READS},
	[SQL_COMMIT] = {run_commit, RESULT_TAG, ENDS_BLOCK},
	[SQL_ROLLBACK] = {run_rollback, RESULT_TAG, ENDS_BLOCK},
	[SQL_CREATE_USER] = {run_create_user, RESULT_TAG, WRITES_USERS},
	[SQL_ALTER_USER] = {run_alter_user, RESULT_TAG, WRITES_USERS},
	[SQL_DROP_USER] = {run_drop_user, RESULT_TAG, WRITES_USERS},
	[SQL_DISCARD_ALL] = {run_discard_all, RESULT_TAG, READS},
	/* Named statements belong to the protocol, so the server forgets them. */
	[SQL_DEALLOCATE] = {NULL, RESULT_TAG, READS},
	[SQL_FOREIGN] = {run_foreign, RESULT_TAG, WRITES},
	[SQL_CALL] = {run_call, RESULT_TAG, READS},
};

/* Counted with g_rc_box: each running cursor holds a reference. */
struct statement {
	struct session *session;
	struct arena arena;
	const struct syntax *syntax;
	const struct kind *kind;
	const char *listed_text; /* what weir.queries shows */
	struct statement_shape shape;
	bool may_join;
};

struct cursor {
	struct statement *statement; /* NULL once the run is over */
	struct run run;
	int rc; /* how it ended */
	struct error failure;
};

/* Parsing takes many times the text's size, and has no grant, so long statements take turns. */
static int parse(struct database *database, struct span text, struct arena *arena,
		 const struct syntax **syntax, struct error *err)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) turn =
		text.size > LONG_STATEMENT_SIZE ? g_mutex_locker_new(&database->long_parse_lock)
						: NULL;

	return sql_parse(text, arena, syntax, err);
}

static int check_syntax(struct database *database, const char *script, struct span statement,
			struct error *err)
{
	struct arena arena = {.budget = database_budget(database)};
	const struct syntax *syntax;
	int rc = parse(database, statement, &arena, &syntax, err);

	if (rc < 0 && err->position)
		err->position += (int)((const char *)statement.data - script);
	arena_free(&arena);
	return rc;
}

int statement_split(struct session *session, const char *script, struct span **statements,
		    size_t *count, struct error *err)
{
	int rc = 0;

	TRY(sql_split(script, statements, count, err));
	for (size_t i = 0; *count > 1 && i < *count && rc >= 0; i++)
		rc = check_syntax(session->database, script, (*statements)[i], err);
	if (rc < 0)
		g_clear_pointer(statements, g_free);
	return rc;
}

static int check_block(const struct session *session, const struct kind *kind, struct error *err)
{
	if (session->status != TRANSACTION_FAILED || (kind && kind->access == ENDS_BLOCK))
		return 0;
	return error_sql(err, "25P02",
			 "current transaction is aborted, commands ignored until end of "
			 "transaction block");
}

static void describe_copy_from(const struct sql_command *command, struct arena *arena,
			       struct statement_shape *shape)
{
	const struct copy_options *copy = &command->copy;
	const struct table_column *all =
		command->table ? command->table->columns : command->columns;
	size_t width = command->table ? command->table->column_count : command->column_count;
	size_t count = copy->fields ? copy->field_count : width;
	struct column *columns = ARENA_NEW(arena, struct column, count);

	for (size_t i = 0; i < count; i++) {
		const struct table_column *column = &all[copy->fields ? copy->fields[i].column : i];

		columns[i] = (struct column){column->name, column->type};
	}
	shape->column_count = count;
	shape->columns = columns;
	shape->copies_binary = copy->format == COPY_WEIR;
}

static int describe_show(struct binding *binding, struct statement_shape *shape, struct error *err)
{
	static const struct column all[] = {
		{"name", TYPE_TEXT}, {"setting", TYPE_TEXT}, {"description", TYPE_TEXT}};
	struct setting_value setting;

	if (g_ascii_strcasecmp(binding->command.name, "all") == 0) {
		shape->column_count = COUNT_OF(all);
		shape->columns = all;
		return 0;
	}
	TRY(settings_find(binding->session->settings, binding->command.name, &setting, err));
	shape->column_count = 1;
	shape->columns = arena_copy(&binding->arena, &(struct column){setting.name, TYPE_TEXT},
				    sizeof(struct column));
	return 0;
}

/* Sets the shape's columns, which live as long as the binding. */
static int describe_columns(struct binding *binding, struct statement_shape *shape,
			    struct error *err)
{
	static const struct column plan_column = {"QUERY PLAN", TYPE_TEXT};
	static const struct column capture_column = {"capture", TYPE_TEXT};
	const struct sql_command *command = &binding->command;

	switch (command->kind) {
	case SQL_SELECT:
	case SQL_COPY_TO:
		shape->column_count = command->query->column_count;
		shape->columns = command->query->columns;
		shape->copies_binary = command->copy.format == COPY_WEIR;
		return 0;
	case SQL_EXPLAIN:
		shape->column_count = 1;
		shape->columns = command->capture ? &capture_column : &plan_column;
		return 0;
	case SQL_COPY_FROM:
		describe_copy_from(command, &binding->arena, shape);
		return 0;
	case SQL_SHOW:
		return describe_show(binding, shape, err);
	default:
		return 0;
	}
}

static void keep_columns(struct statement *statement)
{
	struct statement_shape *shape = &statement->shape;
	struct column *columns = ARENA_NEW(&statement->arena, struct column, shape->column_count);

	for (size_t i = 0; i < shape->column_count; i++)
		columns[i] = (struct column){
			arena_printf(&statement->arena, "%s", shape->columns[i].name),
			shape->columns[i].type};
	shape->columns = columns;
}

/* A password must not be listed, nor a verifier. */
static const char *listed_text(struct arena *arena, const struct sql_command *command,
			       struct span text)
{
	if (command->foreign && command->foreign->server && command->foreign->options.count)
		return arena_printf(arena, "%s ... SERVER %s", command->tag,
				    command->foreign->server);
	if (command->user.sets_password)
		return arena_printf(arena, "%s %s", command->tag, command->name);
	return arena_printf(arena, "%.*s", (int)MIN(text.size, QUERY_TEXT_MAX),
			    text.size ? (const char *)text.data : "");
}

static int describe(struct statement *statement, struct binding *binding, struct span text,
		    const enum type *declared, size_t declared_count, struct error *err)
{
	TRY(parse(statement->session->database, text, &statement->arena, &statement->syntax, err));

	size_t count = MAX(declared_count, syntax_parameter_count(statement->syntax));
	enum type *types = ARENA_NEW(&statement->arena, enum type, count);

	for (size_t i = 0; i < count; i++)
		types[i] = i < declared_count ? declared[i] : TYPE_INFERRED;
	binding->environment.parameter_count = count;
	binding->environment.parameter_types = types;

	int rc = sql_bind(statement->syntax, &binding->environment, &binding->arena,
			  &binding->command, err);

	statement->kind = rc < 0 ? NULL : &kinds[binding->command.kind];
	TRY(check_block(statement->session, statement->kind, err));
	TRY(rc);
	statement->may_join = binding->relation_count > 1;
	statement->listed_text = listed_text(&statement->arena, &binding->command, text);
	statement->shape = (struct statement_shape){.result = statement->kind->result,
						    .parameter_count = count,
						    .parameter_types = types};
	if (binding->command.kind == SQL_DEALLOCATE || binding->command.kind == SQL_DISCARD_ALL)
		statement->shape.deallocates =
			arena_printf(&statement->arena, "%s", binding->command.name ?: "");
	TRY(describe_columns(binding, &statement->shape, err));
	keep_columns(statement);
	return 0;
}

int statement_prepare(struct session *session, struct span text, const enum type *types,
		      size_t type_count, struct statement **statement, struct error *err)
{
	struct budget *budget = database_budget(session->database);
	struct binding binding;

	*statement = g_rc_box_new(struct statement);
	**statement = (struct statement){.session = session, .arena = {.budget = budget}};
	binding_init(&binding, session, budget);

	struct query *preparing = query_begin_unlisted(session->database->roster, session,
						       settings_timeout_ns(session->settings));

	binding.environment.job = &preparing->job;

	int rc = describe(*statement, &binding, text, types, type_count, err);

	binding_finish(&binding);
	query_end_unlisted(preparing);
	if (rc >= 0)
		rc = budget_check(budget, err);
	if (rc < 0) {
		session_fail_transaction(session);
		g_clear_pointer(statement, statement_free);
	}
	return rc;
}

const struct statement_shape *statement_shape(const struct statement *statement)
{
	return &statement->shape;
}

static void statement_clear(void *statement)
{
	arena_free(&((struct statement *)statement)->arena);
}

void statement_free(struct statement *statement)
{
	g_rc_box_release_full(statement, statement_clear);
}

/* A table may have changed since the client was told what the rows would be. */
static int check_shape(struct run *run, struct error *err)
{
	struct statement_shape now = {0};

	TRY(describe_columns(&run->binding, &now, err));

	bool same = now.column_count == run->shape->column_count;

	for (size_t i = 0; same && i < now.column_count; i++)
		same = now.columns[i].type == run->shape->columns[i].type &&
		       strcmp(now.columns[i].name, run->shape->columns[i].name) == 0;
	return same ? 0 : error_set(err, -ENOTSUP, "cached plan must not change result type");
}

static int start(const struct statement *statement, const struct scalar *parameters,
		 struct run *run, struct error *err)
{
	static const struct scalar no_parameters[1];
	const struct kind *kind = statement->kind;
	struct binding *binding = &run->binding;
	size_t count = statement->shape.parameter_count;

	TRY(check_block(run->session, kind, err));
	binding->environment.parameter_count = count;
	binding->environment.parameter_types = arena_copy(
		&binding->arena, statement->shape.parameter_types, count * sizeof(enum type));
	binding->environment.parameters = count ? parameters : no_parameters;
	binding->may_join = statement->may_join;
	binding->syntax = statement->syntax;
	TRY(binding_renew(binding, err));
	/* What ALTER TABLE does depends on the table, which may have been replaced. */
	kind = &kinds[binding->command.kind];
	g_strlcpy(run->tag, binding->command.tag ?: "", sizeof(run->tag));
	TRY(session_authorise(run->session, run->tag,
			      kind->access == WRITES || (kind->access == WRITES_USERS &&
							 run->session->is_administrator),
			      err));
	TRY(check_shape(run, err));
	return kind->run ? kind->run(run, &binding->command, err) : 0;
}

/* `failure` is NULL after a success. */
static void end_run(struct cursor *cursor, const struct error *failure)
{
	struct run *run = &cursor->run;
	size_t length = strlen(run->tag);

	if (run->tag_counts_rows)
		g_snprintf(run->tag + length, sizeof(run->tag) - length, " %" PRIu64, run->rows);
	run_stop_query(run);
	g_clear_pointer(&run->capture, capture_destroy);
	writing_end(&run->writing);
	catalog_turn_end(run->turn);
	binding_finish(&run->binding);
	session_end_query(run->session, run->query, failure);
	g_clear_pointer(&cursor->statement, statement_free);
}

static void conclude(struct cursor *cursor, int rc, const struct error *err)
{
	end_run(cursor, rc < 0 ? err : NULL);
	cursor->rc = rc;
	if (rc < 0) {
		cursor->failure = *err;
		session_fail_transaction(cursor->run.session);
	}
}

int statement_run(struct statement *statement, const struct scalar *parameters,
		  struct copy_channel *channel, struct cursor **cursor, struct error *err)
{
	struct session *session = statement->session;
	struct cursor *own = *cursor = g_new0(struct cursor, 1);
	struct run *run = &own->run;

	own->statement = g_rc_box_acquire(statement);
	run->session = session;
	run->shape = &statement->shape;
	run->channel = channel;
	run->query = session_begin_query(session, statement->listed_text);
	binding_init(&run->binding, session, &run->query->job.budget);
	run->binding.query = run->query;
	run->binding.environment.job = &run->query->job;

	int rc = start(statement, parameters, run, err);

	if (rc < 0 || statement->shape.result != RESULT_ROWS)
		conclude(own, MIN(rc, 0), err);
	if (rc < 0)
		g_clear_pointer(cursor, cursor_close);
	return MIN(rc, 0);
}

int cursor_next(struct cursor *cursor, uint64_t deadline_ns, struct batch *batch, struct error *err)
{
	struct run *run = &cursor->run;

	if (!cursor->statement) {
		*err = cursor->failure;
		return cursor->rc;
	}

	int rc = run->capture ? capture_next(run->capture, batch, err)
			      : run_next(run, deadline_ns, batch, err);

	if (rc == EXECUTION_ROWS)
		run->rows += batch->rows;
	else if (rc != EXECUTION_PENDING)
		conclude(cursor, rc, err);
	return rc;
}

const char *cursor_tag(const struct cursor *cursor)
{
	return cursor->run.tag;
}

void cursor_close(struct cursor *cursor)
{
	static const struct error closed = {"57014",
					    .message = "the client did not read all the rows"};

	if (cursor->statement)
		end_run(cursor, &closed);
	g_free(cursor);
}
