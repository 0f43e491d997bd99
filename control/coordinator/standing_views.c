/* The system view of standing views. docs/system-views.md describes its columns. */
#include "control/coordinator/views.h"
#include "control/standing/status.h"

static const struct column standing_columns[] = {
	{"name", TYPE_TEXT},
	{"shared_plan", TYPE_INT8},
	{"late_rows", TYPE_INT8},
	{"state_bytes", TYPE_INT8},
	{"closed_bytes", TYPE_INT8},
	{"lateness", TYPE_INTERVAL},
	{"event_time", TYPE_TIMESTAMPTZ},
	{"closed_until", TYPE_TIMESTAMPTZ},
	{"state", TYPE_TEXT},
	{"error", TYPE_TEXT},
	{"definition", TYPE_TEXT},
};

static void add_time(struct view_rows *rows, datum time)
{
	if (time == TIME_START)
		view_add_null(rows);
	else
		view_add_datum(rows, time);
}

static const char *state_of(const struct catalog_ledger *ledger)
{
	if (ledger->progress.has_failed)
		return "stopped";
	if (!ledger->progress.is_filled)
		return "filling";
	return ledger->is_behind ? "behind" : "current";
}

static int fill_standing(struct view_rows *rows, struct error *err)
{
	struct view_status *statuses;
	size_t count;

	TRY(view_list_statuses(rows->snapshot, rows->arena, &statuses, &count, err));
	for (const struct view_status *status = statuses; count--; status++) {
		view_add_text(rows, status->view->name);
		view_add_datum(rows, (datum)status->view->shared_plan);
		view_add_datum(rows, (datum)status->late_rows);
		view_add_datum(rows, (datum)status->state_bytes);
		view_add_datum(rows, (datum)status->closed_bytes);
		view_add_datum(rows, status->ledger->lateness_us);
		add_time(rows, status->event_time);
		add_time(rows, status->ledger->progress.closed_until);
		view_add_text(rows, state_of(status->ledger));
		view_add_text(rows, status->ledger->progress.error);
		view_add_text(rows, status->view->definition);
	}
	return 0;
}

const struct system_view standing_views[] = {
	{"weir", "standing", VIEW_COLUMNS(standing_columns), fill_standing},
	{0},
};
