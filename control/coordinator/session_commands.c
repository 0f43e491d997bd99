/* The commands that change no stored data: settings and transaction blocks.
 *
 * A block only groups statements. Each still has a snapshot of its own, and each write is
 * committed as it ends, so a block that has written cannot be rolled back, and says so. */
#include "control/coordinator/run.h"

/* Outside a block, a statement is its own transaction. */
static void settle(struct session *session)
{
	if (session->status == TRANSACTION_IDLE)
		settings_commit(session->settings);
}

static void warn_outside_block(struct session *session, const char *statement)
{
	if (session->status == TRANSACTION_IDLE)
		session_notify(session, "WARNING", "25P01",
			       "%s can only be used in transaction blocks", statement);
}

int run_set(struct run *run, const struct sql_command *command, struct error *err)
{
	struct session *session = run->session;

	if (command->local)
		warn_outside_block(session, "SET LOCAL");
	if (command->name)
		TRY(settings_set(session->settings, command->name, command->value,
				 command->local ? SCOPE_TRANSACTION : SCOPE_SESSION, err));
	else
		settings_reset_all(session->settings);
	settle(session);
	return 0;
}

int run_discard_all(struct run *run, const struct sql_command *command, struct error *err)
{
	if (run->session->status != TRANSACTION_IDLE)
		return error_sql(err, "25001", "DISCARD ALL cannot run inside a transaction block");
	return run_set(run, command, err);
}

int run_show(struct run *run, const struct sql_command *command, struct error *err)
{
	const struct settings *settings = run->session->settings;
	struct setting_value setting;

	if (run->shape->column_count == 1) {
		TRY(settings_find(settings, command->name, &setting, err));
		run_return_text(run, &setting.value, 1);
		return 0;
	}

	g_autoptr(GArray) cells = g_array_new(false, false, sizeof(char *[3]));

	for (size_t i = 0; settings_at(settings, i, &setting); i++) {
		const char *row[] = {setting.name, setting.value, setting.description};

		g_array_append_val(cells, row);
	}
	run_return_text(run, (const char *const *)cells->data, cells->len);
	return 0;
}

static int set_modes(struct settings *settings, const struct sql_modes *modes, bool local,
		     struct error *err)
{
	enum setting_scope scope = local ? SCOPE_TRANSACTION : SCOPE_SESSION;

	if (modes->isolation)
		TRY(settings_set(settings,
				 local ? "transaction_isolation" : "default_transaction_isolation",
				 modes->isolation, scope, err));
	if (modes->read_only != SWITCH_UNSET)
		TRY(settings_set(settings,
				 local ? "transaction_read_only" : "default_transaction_read_only",
				 modes->read_only == SWITCH_ON ? "on" : "off", scope, err));
	return 0;
}

int run_set_transaction(struct run *run, const struct sql_command *command, struct error *err)
{
	if (command->local)
		warn_outside_block(run->session, "SET TRANSACTION");
	TRY(set_modes(run->session->settings, &command->modes, command->local, err));
	settle(run->session);
	return 0;
}

/* Only a block that cannot write may keep one snapshot, since each write is committed as it runs.
 */
static bool asks_for_snapshot(const struct session *session, const struct sql_modes *modes)
{
	return session->status == TRANSACTION_IDLE && modes->read_only == SWITCH_ON &&
	       g_strcmp0(modes->isolation, REPEATABLE_READ) == 0;
}

int run_begin(struct run *run, const struct sql_command *command, struct error *err)
{
	struct session *session = run->session;
	struct sql_modes modes = command->modes;

	if (asks_for_snapshot(session, &modes)) {
		TRY(catalog_snapshot_open(session->database->catalog, &session->block_snapshot,
					  err));
		settings_show_repeatable_read(session->settings);
		modes.isolation = NULL;
	}
	TRY(set_modes(session->settings, &modes, true, err));
	if (session->status != TRANSACTION_IDLE) {
		session_notify(session, "WARNING", "25001",
			       "there is already a transaction in progress");
		return 0;
	}
	session->status = TRANSACTION_OPEN;
	session->block_start = run->binding.environment.now;
	session->block_writes = 0;
	return 0;
}

/* Returns false if there was none. */
static bool leave_block(struct session *session)
{
	bool was_in_block = session->status != TRANSACTION_IDLE;

	if (!was_in_block)
		session_notify(session, "WARNING", "25P01", "there is no transaction in progress");
	session->status = TRANSACTION_IDLE;
	g_clear_pointer(&session->block_snapshot, catalog_snapshot_close);
	return was_in_block;
}

int run_rollback(struct run *run, const struct sql_command *command, struct error *err)
{
	struct session *session = run->session;

	(void)command;
	settings_rollback(session->settings);
	if (leave_block(session) && session->block_writes > 0)
		return error_set(err, -ENOTSUP,
				 "the transaction has ended, but cannot be rolled back: each write "
				 "is committed as it runs, and the %u in this transaction stand%s",
				 session->block_writes, session->block_writes == 1 ? "s" : "");
	g_strlcpy(run->tag, "ROLLBACK", sizeof(run->tag));
	return 0;
}

int run_commit(struct run *run, const struct sql_command *command, struct error *err)
{
	if (run->session->status == TRANSACTION_FAILED)
		return run_rollback(run, command, err);
	leave_block(run->session);
	settings_commit(run->session->settings);
	return 0;
}
