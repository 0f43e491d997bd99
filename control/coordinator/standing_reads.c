/* A view's rows are a query over its stored windows, which becomes part of the statement's. A plan
 * has one time zone, so a view that depends on another is run first, by itself. */
#include "control/coordinator/standing_reads.h"

#include "control/coordinator/relation_name.h"
#include "control/coordinator/workroom.h"
#include "control/standing/reading.h"

static int run_in_own_zone(struct binding *binding, const char *name, struct sql_query *query,
			   struct error *err)
{
	struct session *session = binding->session;
	struct workroom room = workroom_open(
		session, arena_printf(&binding->arena, "reading materialized view %s", name),
		binding->query);

	if (!binding->view_files)
		TRY(catalog_write_begin(session->database->catalog, &binding->view_files, err));
	room.workshop.leaves_garbage = true;
	return workroom_close(&room,
			      view_set_aside(&room.workshop, catalog_write_id(binding->view_files),
					     &binding->arena, query, err),
			      err);
}

static void note_use(struct binding *binding, const char *name)
{
	struct view_use use = {binding->view_uses, name};

	for (const struct view_use *earlier = use.earlier; earlier; earlier = earlier->earlier)
		if (earlier->name == name)
			return;
	binding->view_uses = arena_copy(&binding->arena, &use, sizeof(use));
}

int binding_read_view(struct binding *binding, const struct catalog_table *view,
		      const struct time_range *closed, const struct sql_query **rows,
		      struct error *err)
{
	struct view_contents *contents = ARENA_NEW(&binding->arena, struct view_contents, 1);
	int rc = view_read(binding->snapshot, view, closed, binding->environment.job,
			   &binding->arena, contents, err);

	if (rc < 0) {
		err->position = 0; /* any is in the view's text */
		return rc;
	}
	note_use(binding, view->name);
	*rows = &contents->query;
	if (binding->query && contents->reads_zone &&
	    contents->query.zone != binding->environment.zone)
		return run_in_own_zone(binding, view->name, &contents->query, err);
	return 0;
}

int read_closed_windows(struct sql_environment *environment, const char *name,
			struct time_range starts, const struct sql_query **rows, struct error *err)
{
	struct binding *binding = CONTAINER_OF(environment, struct binding, environment);
	const struct catalog_table *view;

	TRY(relation_name_resolve(binding, &name, err));
	TRY(binding_find_view(binding, name, &view, err));
	return binding_read_view(binding, view, &starts, rows, err);
}
