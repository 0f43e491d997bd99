/* The commands that make, drop, explain and wait for standing views, and their upkeep. */
#include "control/coordinator/standing_commands.h"

#include "control/coordinator/workroom.h"
#include "control/standing/reading.h"
#include "control/standing/standing.h"
#include "control/standing/status.h"
#include "weir/storage/types/calendar.h"

#define AWAIT_CHECK_US (100 * G_TIME_SPAN_MILLISECOND)
/* How often a wait tries to bring on a view that is behind, in checks. */
#define AWAIT_UPKEEP_CHECKS 50

void session_keep_views(struct session *session)
{
	struct workroom room = workroom_open(session, "upkeep of materialized views", NULL);
	struct error err;
	int rc = standing_keep_up(session->database->standing, &room.workshop, &err);

	if (rc >= 0 && session->version_before_load)
		rc = view_warn_of_troubles(&room.workshop, session->version_before_load, &err);
	session->version_before_load = 0;
	if (workroom_close(&room, rc, &err) < 0)
		session_notify(session, "WARNING", "01000",
			       "materialized views will take the new rows later: %s", err.message);
}

static struct workroom open_for(struct run *run, const char *text)
{
	return workroom_open(run->session, text, run->query);
}

static int create_view(struct run *run, const struct sql_command *command, struct error *err)
{
	const struct sql_environment *environment = &run->binding.environment;
	struct workroom room =
		open_for(run, arena_printf(&run->binding.arena, "filling materialized view %s",
					   command->name));
	struct catalog_view view = {.name = command->name,
				    .definition = command->value,
				    .zone = zone_name(environment->zone),
				    .now = environment->now};

	g_clear_pointer(&run->binding.snapshot, catalog_snapshot_close);
	TRY(workroom_close(
		&room,
		standing_add_view(run->session->database->standing, &room.workshop, &view, err),
		err));
	run->session->block_writes++;
	/* Loads that came meanwhile have passed the view by. */
	run->session->owes_upkeep = true;
	return 0;
}

int run_create_view(struct run *run, const struct sql_command *command, struct error *err)
{
	return run_excuse_state(run, command->lenient, create_view(run, command, err), "42P07",
				err);
}

/* One that is missing is left out if the command is lenient. */
static int list_view(struct run *run, const char *name, GPtrArray *views, struct error *err)
{
	const struct catalog_table *view;
	int rc = binding_find_view(&run->binding, name, &view, err);

	if (rc < 0)
		return run_excuse_state(run, run->binding.command.lenient, rc, "42P01", err);
	if (!g_ptr_array_find(views, view, NULL))
		g_ptr_array_add(views, (void *)view);
	return 0;
}

static int drop_views(struct run *run, const char *const *names, size_t count, struct error *err)
{
	g_autoptr(GPtrArray) views = g_ptr_array_new();

	for (size_t i = 0; i < count; i++)
		TRY(list_view(run, names[i], views, err));
	if (views->len == 0)
		return 0;

	struct workroom room = open_for(run, "dropping materialized views");
	int rc = standing_drop_views(run->session->database->standing, &room.workshop,
				     (const struct catalog_table **)views->pdata, views->len, err);

	run->session->block_writes += rc >= 0;
	return workroom_close(&room, rc, err);
}

int run_drop_view(struct run *run, const struct sql_command *command, struct error *err)
{
	return drop_views(run, command->names, command->name_count, err);
}

int run_drop_readers(struct run *run, const struct catalog_table *const *tables, size_t count,
		     struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		const char **names;
		size_t name_count;

		TRY(catalog_list_readers(run->session->database->catalog, tables[i]->id,
					 &run->binding.arena, &names, &name_count, err));
		TRY(drop_views(run, names, name_count, err));
		for (size_t at = 0; at < name_count; at++)
			session_notify(run->session, "NOTICE", "00000",
				       "drop cascades to materialized view %s", names[at]);
	}
	return 0;
}

int run_explain_views(struct run *run, const char **lines, struct error *err)
{
	struct workroom room = open_for(run, "explaining materialized views");
	struct buffer text = {0};
	int rc = 0;

	for (const struct view_use *use = run->binding.view_uses; use && rc >= 0;
	     use = use->earlier)
		rc = standing_explain(run->session->database->standing, &room.workshop, use->name,
				      &text, err);
	buffer_append(&text, "", 1);
	*lines = arena_copy(&run->binding.arena, text.data, text.size);
	buffer_free(&text);
	return workroom_close(&room, rc, err);
}

/* Pins no version afterwards. */
static int read_closed_until(struct session *session, const char *name, datum *until,
			     struct error *err)
{
	const struct catalog_table *view;
	struct binding binding;

	binding_init(&binding, session, database_budget(session->database));

	int rc = binding_find_view(&binding, name, &view, err);

	if (rc >= 0)
		rc = view_closed_until(binding.snapshot, view, &binding.arena, until, err);
	binding_finish(&binding);
	return rc;
}

int run_await_windows(struct run *run, const char *const *arguments, struct error *err)
{
	const struct sql_environment *environment = &run->binding.environment;
	datum after, until;

	TRY(datetime_parse(TYPE_TIMESTAMPTZ, (struct span){arguments[1], strlen(arguments[1])},
			   environment->zone, environment->now, &after, err));
	for (unsigned checks = 0;; checks++) {
		TRY(read_closed_until(run->session, arguments[0], &until, err));
		if (until > after)
			return 0;
		if (checks % AWAIT_UPKEEP_CHECKS == 0)
			session_keep_views(run->session);
		g_usleep(AWAIT_CHECK_US);
		TRY(job_check(&run->query->job, err));
	}
}
