#include "control/standing/status.h"

#include <stdlib.h>

#include "control/standing/ledger.h"

static int compare_with_ledger(const void *id, const void *ledger)
{
	uint64_t left = *(const uint64_t *)id, right = ((const struct catalog_ledger *)ledger)->id;

	return (left > right) - (left < right);
}

static int add_bytes(struct catalog_snapshot *snapshot, uint64_t id, uint64_t *bytes,
		     struct error *err)
{
	const struct catalog_table *table;

	TRY(find_table_by_id(snapshot, id, &table, err));
	*bytes += table->bytes;
	return 0;
}

static int measure_ledger(struct catalog_snapshot *snapshot, const struct catalog_ledger *ledger,
			  struct view_status *status, struct error *err)
{
	*status = (struct view_status){.ledger = ledger,
				       .late_rows = ledger->progress.late_rows,
				       .event_time = ledger_event_time(ledger->progress.clocks)};
	for (size_t i = 0; i <= ledger->side_count; i++)
		TRY(add_bytes(snapshot, ledger_table(ledger->id, i),
			      i ? &status->state_bytes : &status->closed_bytes, err));
	return 0;
}

int view_list_statuses(struct catalog_snapshot *snapshot, struct arena *arena,
		       struct view_status **statuses, size_t *count, struct error *err)
{
	struct catalog_ledger *ledgers;
	struct catalog_view *views;
	size_t ledger_count;

	TRY(catalog_list_views(snapshot, 0, arena, &views, count, err));
	TRY(catalog_list_ledgers(snapshot, (struct ledger_filter){0}, arena, &ledgers,
				 &ledger_count, err));

	struct view_status *measured = ARENA_NEW(arena, struct view_status, ledger_count);

	for (size_t i = 0; i < ledger_count; i++)
		TRY(measure_ledger(snapshot, &ledgers[i], &measured[i], err));
	*statuses = ARENA_NEW(arena, struct view_status, *count);
	for (size_t i = 0; i < *count; i++) {
		struct view_status *status = &(*statuses)[i];
		const struct catalog_ledger *ledger =
			bsearch(&views[i].ledger, ledgers, ledger_count, sizeof(*ledgers),
				compare_with_ledger);

		if (!ledger)
			return error_set(err, -EBADMSG,
					 "the catalog's record of view \"%s\" is damaged",
					 views[i].name);
		*status = measured[ledger - ledgers];
		status->view = &views[i];
		status->late_rows += (uint64_t)views[i].late_offset;
		if (views[i].history)
			TRY(add_bytes(snapshot, views[i].history, &status->closed_bytes, err));
	}
	return 0;
}

static void warn_of(struct workshop *workshop, const struct view_trouble *trouble,
		    struct arena *arena)
{
	struct error warning;

	error_word_sql(
		&warning, "01000", "materialized view \"%s\" %s: %s (%ssee weir.standing)",
		trouble->name, trouble->has_stopped ? "has stopped" : "is behind", trouble->error,
		trouble->view_count > 1 ? arena_printf(arena, "and %zu more with the same state; ",
						       trouble->view_count - 1)
					: "");
	workshop->warn(workshop, &warning);
}

int view_warn_of_troubles(struct workshop *workshop, int64_t after_version, struct error *err)
{
	struct arena arena = {workshop->budget};
	struct view_trouble *troubles;
	size_t count = 0;
	int rc = catalog_list_troubles(workshop->catalog, after_version, &arena, &troubles, &count,
				       err);

	for (size_t i = 0; i < count; i++)
		warn_of(workshop, &troubles[i], &arena);
	arena_free(&arena);
	return rc;
}
