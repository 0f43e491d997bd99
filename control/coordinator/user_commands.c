/* CREATE, ALTER and DROP USER. The administrator manages users; the others may only change their
 * own passwords. */
#include "control/catalog/foreign.h"
#include "control/coordinator/run.h"

static int spare_administrator(const struct run *run, const char *name, struct error *err)
{
	if (g_strcmp0(name, run->session->database->administrator) != 0)
		return 0;
	return error_sql(err, "55006", "the administrator cannot be dropped or made read-only");
}

/* Sets `user` to NULL if there is none and the command is lenient. */
static int find_user(struct run *run, const char *name, struct catalog_user **user,
		     struct error *err)
{
	TRY(catalog_find_user(run->session->database->catalog, name, &run->binding.arena, user,
			      err));
	if (*user)
		return 0;
	error_word_sql(err, "42704", "role \"%s\" does not exist", name);
	return run_excuse(run, run->binding.command.lenient, err);
}

typedef int user_saver(struct catalog *catalog, const struct catalog_user *user, struct error *err);

static int save_user(struct run *run, struct catalog_user user, user_saver *save, struct error *err)
{
	const struct sql_user *change = &run->binding.command.user;
	g_autofree char *verifier = NULL;

	if (change->password)
		TRY(scram_verifier_make(change->password, &verifier, err));
	if (change->sets_password)
		user.verifier = verifier;
	if (change->read_only != SWITCH_UNSET)
		user.read_only = change->read_only == SWITCH_ON;
	if (user.read_only)
		TRY(spare_administrator(run, user.name, err));
	TRY(save(run->session->database->catalog, &user, err));
	run->session->block_writes++;
	return 0;
}

int run_create_user(struct run *run, const struct sql_command *command, struct error *err)
{
	TRY(run_check_administrator(run, "users", err));
	return save_user(run, (struct catalog_user){.name = command->name}, catalog_add_user, err);
}

int run_alter_user(struct run *run, const struct sql_command *command, struct error *err)
{
	struct catalog_user *user;

	if (command->user.read_only != SWITCH_UNSET ||
	    strcmp(command->name, run->session->user) != 0)
		TRY(run_check_administrator(run, "users", err));
	TRY(find_user(run, command->name, &user, err));
	return user ? save_user(run, *user, catalog_update_user, err) : 0;
}

int run_drop_user(struct run *run, const struct sql_command *command, struct error *err)
{
	struct catalog_user *user;

	TRY(run_check_administrator(run, "users", err));
	if (command->name_count != 1)
		return error_set(err, -ENOTSUP, "dropping several users at once is not supported");
	TRY(spare_administrator(run, command->names[0], err));
	TRY(find_user(run, command->names[0], &user, err));
	if (!user)
		return 0;
	TRY(catalog_drop_mappings(run->session->database->catalog, user->name, err));
	TRY(catalog_drop_user(run->session->database->catalog, user->name, err));
	run->session->block_writes++;
	return 0;
}
