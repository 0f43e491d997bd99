/* The catalog has the global plan as records. This keeps a copy, and restores it whenever another
 * process has changed those, or a change of its own was not committed. */
#include "control/standing/standing.h"

#include <glib.h>

#include "control/sharing/encoding.h"
#include "control/standing/definition.h"
#include "control/standing/merging.h"
#include "control/standing/upkeep.h"
#include "control/standing/wanted.h"

/* No table has this id. */
#define STANDING_TURN 0

struct standing {
	GMutex lock; /* within the turn, which orders no memory */
	struct global_plan *plan;
	int64_t edition;
	struct backoff backoff;
};

struct turn {
	struct standing *standing;
	struct workshop *workshop;
	struct catalog_turn *held;
	struct catalog_snapshot *snapshot;
	struct arena arena;
	bool has_changed_plan; /* and not committed it */
};

struct standing *standing_create(void)
{
	struct standing *standing = g_new0(struct standing, 1);

	g_mutex_init(&standing->lock);
	return standing;
}

void standing_destroy(struct standing *standing)
{
	if (!standing)
		return;
	global_plan_destroy(standing->plan);
	backoff_clear(&standing->backoff);
	g_mutex_clear(&standing->lock);
	g_free(standing);
}

static int restore_plan(struct turn *turn, struct error *err)
{
	struct standing *standing = turn->standing;
	struct catalog_record *stored;
	size_t count;

	turn->has_changed_plan = true;
	global_plan_destroy(standing->plan);
	standing->plan = global_plan_create(turn->workshop->budget);
	TRY(catalog_list_records(turn->workshop->catalog, &turn->arena, &stored, &count, err));

	struct plan_record *records = ARENA_NEW(&turn->arena, struct plan_record, count);

	for (size_t i = 0; i < count; i++)
		records[i] = (struct plan_record){stored[i].id, stored[i].bytes};
	TRY(global_plan_restore(standing->plan, records, count, err));
	turn->has_changed_plan = false;
	arena_free(&turn->arena);
	return 0;
}

/* Call end_turn() even if it fails. */
static int begin_turn(struct turn *turn, struct standing *standing, struct workshop *workshop,
		      struct error *err)
{
	int64_t edition;

	*turn = (struct turn){standing, workshop, .arena = {workshop->budget}};
	TRY(catalog_turn_take(workshop->catalog, STANDING_TURN, workshop->idle_job(workshop),
			      &turn->held, err));
	g_mutex_lock(&standing->lock);
	TRY(catalog_plan_edition(workshop->catalog, &edition, err));
	if (!standing->plan || standing->edition != edition)
		TRY(restore_plan(turn, err));
	standing->edition = edition;
	return 0;
}

static int end_turn(struct turn *turn, int rc)
{
	if (turn->has_changed_plan)
		g_clear_pointer(&turn->standing->plan, global_plan_destroy);
	if (turn->held)
		g_mutex_unlock(&turn->standing->lock);
	catalog_snapshot_close(turn->snapshot);
	catalog_turn_end(turn->held);
	arena_free(&turn->arena);
	return MIN(rc, 0);
}

static struct plan_change take_change(struct turn *turn)
{
	struct plan_record *changed;
	size_t count = global_plan_take_changes(turn->standing->plan, &turn->arena, &changed);
	struct catalog_record *records = ARENA_NEW(&turn->arena, struct catalog_record, count);

	for (size_t i = 0; i < count; i++)
		records[i] = (struct catalog_record){changed[i].id, changed[i].bytes};
	return (struct plan_change){turn->standing->edition, count, records};
}

static void note_commit(struct turn *turn)
{
	turn->has_changed_plan = false;
	turn->standing->edition++;
}

static int describe_ledger(struct turn *turn, const struct state *state, struct new_ledger *made,
			   struct error *err)
{
	struct arena *arena = &turn->arena;
	struct panes panes = panes_lay_out(&(struct expr_builder){arena}, &state->aggregation);
	struct buffer bytes = {0};
	uint64_t *ids;
	size_t count = list_sources(&state->aggregation, arena, &ids);
	const struct catalog_table **sources =
		ARENA_NEW(arena, const struct catalog_table *, count);

	aggregation_encode(&state->aggregation, &bytes);
	*made = (struct new_ledger){
		.ledger = {.state = state->id,
			   .zone = state->zone,
			   .lateness_us = state->lateness_us,
			   .aggregation = {arena_copy(arena, bytes.data, bytes.size), bytes.size},
			   .side_count = state->aggregation.side_count},
		.tables = {table_shaped_as(arena, panes.groups)},
		.source_count = count,
		.sources = sources,
	};
	buffer_free(&bytes);
	for (size_t i = 0; i < state->aggregation.side_count; i++)
		made->tables[1 + i] = table_shaped_as(arena, panes.shapes[i]);
	for (size_t i = 0; i < count; i++)
		TRY(find_table_by_id(turn->snapshot, ids[i], &sources[i], err));
	return 0;
}

/* Returns 1 if the view has a new ledger. */
static int commit_view(struct turn *turn, const struct definition *definition,
		       struct catalog_view *view, struct error *err)
{
	const struct shared_view *shared = global_plan_find(turn->standing->plan, view->name);
	struct catalog_table table = command_new_table(&definition->command);
	struct plan_change change = take_change(turn);
	struct new_ledger made;

	view->shared_plan = shared->shared_plan;
	view->columns =
		(struct span){shared->columns,
			      aggregation_width(&definition->form.aggregation) * sizeof(uint32_t)};
	if (!definition_reads_zone(definition) || strcmp(view->zone, shared->state->zone) == 0)
		view->wanted =
			wanted_encode(definition->form.having, shared->columns, &turn->arena);
	TRY(merging_choose_ledger(turn->workshop->catalog, turn->snapshot, shared->state,
				  &turn->arena, view, err));

	bool is_new = !view->ledger;

	if (is_new)
		TRY(describe_ledger(turn, shared->state, &made, err));
	TRY(catalog_create_view(turn->workshop->catalog, &table, view, is_new ? &made : NULL,
				&change, err));
	note_commit(turn);
	return is_new;
}

/* If the view has a ledger to fill, sets `filling` to that one's turn. */
static int add_view(struct turn *turn, struct catalog_view *view, struct catalog_turn **filling,
		    struct error *err)
{
	struct workshop *workshop = turn->workshop;
	struct definition definition;

	if (global_plan_find(turn->standing->plan, view->name))
		return error_sql(err, "42P07", "relation \"%s\" already exists", view->name);
	TRY(catalog_snapshot_open(workshop->catalog, &turn->snapshot, err));
	view->bound_version = catalog_snapshot_version(turn->snapshot);
	TRY(definition_bind(turn->snapshot, view, workshop->idle_job(workshop), &turn->arena,
			    &definition, err));
	TRY(global_plan_add(turn->standing->plan, view->name, &definition.form,
			    &(struct view_settings){view->zone, definition.command.lateness_us},
			    err));
	turn->has_changed_plan = true;

	int is_new = commit_view(turn, &definition, view, err);

	if (is_new <= 0)
		return is_new;
	return catalog_turn_take(workshop->catalog, view->ledger, workshop->idle_job(workshop),
				 filling, err);
}

/* The turn is not held while the ledger is filled, so that loads go on. */
int standing_add_view(struct standing *standing, struct workshop *workshop,
		      const struct catalog_view *view, struct error *err)
{
	struct catalog_view made = *view;
	struct catalog_turn *filling = NULL;
	struct turn turn;
	int rc = begin_turn(&turn, standing, workshop, err);

	rc = end_turn(&turn, rc < 0 ? rc : add_view(&turn, &made, &filling, err));
	if (!filling)
		return rc;
	rc = upkeep_fill(workshop, made.ledger, err);
	if (rc < 0) {
		const struct catalog_table *table = &(struct catalog_table){made.id, made.name};
		struct error warning;

		if (standing_drop_views(standing, workshop, &table, 1, &warning) < 0) {
			error_prefix(&warning, "the unfilled view \"%s\" was not dropped",
				     made.name);
			workshop->warn(workshop, &warning);
		}
	}
	catalog_turn_end(filling);
	return rc;
}

static int drop_views(struct turn *turn, const struct catalog_table *const *views, size_t count,
		      struct error *err)
{
	turn->has_changed_plan = true;
	for (size_t i = 0; i < count; i++)
		if (global_plan_find(turn->standing->plan, views[i]->name))
			global_plan_drop(turn->standing->plan, views[i]->name);

	struct plan_change change = take_change(turn);

	TRY(catalog_drop_views(turn->workshop->catalog, views, count, &change, err));
	note_commit(turn);
	turn->workshop->leaves_garbage = true;
	return 0;
}

int standing_drop_views(struct standing *standing, struct workshop *workshop,
			const struct catalog_table *const *views, size_t count, struct error *err)
{
	struct turn turn;
	int rc = begin_turn(&turn, standing, workshop, err);

	return end_turn(&turn, rc < 0 ? rc : drop_views(&turn, views, count, err));
}

int standing_keep_up(struct standing *standing, struct workshop *workshop, struct error *err)
{
	struct turn turn;
	int rc = catalog_has_ledger_behind(workshop->catalog, err);

	if (rc <= 0)
		return rc;
	rc = begin_turn(&turn, standing, workshop, err);
	return end_turn(
		&turn, rc < 0 ? rc : upkeep_run(workshop, standing->plan, &standing->backoff, err));
}

static int explain(struct turn *turn, const char *view, struct buffer *text, struct error *err)
{
	const struct catalog_table *tables;
	size_t count;

	TRY(catalog_snapshot_open(turn->workshop->catalog, &turn->snapshot, err));
	TRY(catalog_list_tables(turn->snapshot, &tables, &count, err));
	if (global_plan_find(turn->standing->plan, view))
		global_plan_explain(turn->standing->plan, view, tables, count, text);
	return 0;
}

int standing_explain(struct standing *standing, struct workshop *workshop, const char *view,
		     struct buffer *text, struct error *err)
{
	struct turn turn;
	int rc = begin_turn(&turn, standing, workshop, err);

	return end_turn(&turn, rc < 0 ? rc : explain(&turn, view, text, err));
}
