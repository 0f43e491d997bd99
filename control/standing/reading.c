/* A view's groups are its history, its ledger's closed windows, and the open windows, which are
 * grouped from the stored panes and from any loads that the ledger has yet to take. */
#include "control/standing/reading.h"

#include "control/standing/definition.h"
#include "control/standing/ledger.h"

struct reading {
	struct catalog_snapshot *snapshot;
	struct job *job;
	struct catalog_view *view;
	struct ledger *ledger;
	size_t part_count;
	const struct query **parts;
};

static int open_view(struct reading *reading, const struct catalog_table *table,
		     struct arena *arena, struct error *err)
{
	struct catalog_ledger *entry;
	size_t count;

	TRY(catalog_list_views(reading->snapshot, table->id, arena, &reading->view, &count, err));
	if (count)
		TRY(catalog_list_ledgers(reading->snapshot,
					 (struct ledger_filter){reading->view->ledger}, arena,
					 &entry, &count, err));
	if (!count)
		return error_set(err, -EBADMSG, "the catalog's record of view \"%s\" is damaged",
				 table->name);
	return ledger_open(entry, arena, &reading->ledger, err);
}

static int check_running(const struct reading *reading, struct error *err)
{
	const struct ledger_progress *progress = &reading->ledger->entry.progress;
	struct arena *arena = reading->ledger->build.arena;
	struct definition definition;

	if (!progress->has_failed)
		return 0;
	TRY(definition_bind(reading->snapshot, reading->view, reading->job, arena, &definition,
			    err));
	return error_sql(err, progress->sqlstate, "materialized view \"%s\" has stopped: %s; %s",
			 reading->view->name, progress->error,
			 form_mixes_windows(&definition.form, arena)
				 ? "drop it, and make it again"
				 : "closed_windows() still reads what it had closed");
}

/* Names the table for EXPLAIN and for errors. */
static int find_part(const struct reading *reading, uint64_t id, const char *part,
		     const struct catalog_table **table)
{
	const struct expr_builder *build = &reading->ledger->build;

	TRY(find_table_by_id(reading->snapshot, id, table, build->err));

	struct catalog_table *named = arena_copy(build->arena, *table, sizeof(*named));

	named->name = arena_printf(build->arena, "the %s of %s", part, reading->view->name);
	*table = named;
	return 0;
}

static int add_closed(struct reading *reading, uint64_t id, struct time_range starts)
{
	const struct expr_builder *build = &reading->ledger->build;
	const struct catalog_table *table;
	const struct query *groups;

	TRY(find_part(reading, id, "closed windows", &table));
	TRY(rows_within(build, query_table(build->arena, table), starts, &groups));
	LIST_PUSH(build->arena, reading->parts, reading->part_count, groups);
	return 0;
}

static int untaken_rows(const struct reading *reading, const struct side *side,
			const struct query **rows)
{
	const struct ledger *ledger = reading->ledger;
	struct arena *arena = ledger->build.arena;
	const struct query **branches = ARENA_NEW(arena, const struct query *, side->branch_count);

	for (size_t i = 0; i < side->branch_count; i++) {
		const struct catalog_table *table;

		TRY(find_untaken_rows(reading->snapshot, &ledger->entry.progress,
				      side->branches[i].table, &table, ledger->build.err));
		branches[i] = branch_rows(arena, side, &side->branches[i], table);
	}
	*rows = query_union(arena, branches, side->branch_count);
	return 0;
}

static int add_open(struct reading *reading)
{
	const struct ledger *ledger = reading->ledger;
	struct side_input inputs[LEDGER_SIDES_MAX] = {0};
	const struct query *groups;

	for (size_t i = 0; i < ledger->aggregation.side_count; i++) {
		const struct catalog_table *open;

		if (ledger->entry.is_behind)
			TRY(untaken_rows(reading, &ledger->aggregation.sides[i], &inputs[i].rows));
		TRY(find_part(reading, ledger_table(ledger->entry.id, 1 + i), "open panes", &open));
		side_input_add(ledger->build.arena, &inputs[i], open);
	}
	TRY(panes_group(&ledger->panes, inputs,
			(struct time_range){ledger->entry.progress.closed_until, TIME_END},
			&groups));
	LIST_PUSH(ledger->build.arena, reading->parts, reading->part_count, groups);
	return 0;
}

static int gather_groups(struct reading *reading, const struct time_range *closed)
{
	const struct catalog_view *view = reading->view;
	struct time_range starts = closed ? *closed : (struct time_range){TIME_START, TIME_END};

	if (view->history) {
		TRY(add_closed(reading, view->history, starts));
		starts.first = MAX(starts.first, view->since);
	}
	TRY(add_closed(reading, view->ledger, starts));
	if (closed)
		return 0;
	TRY(check_running(reading, reading->ledger->build.err));
	return add_open(reading);
}

int view_read(struct catalog_snapshot *snapshot, const struct catalog_table *table,
	      const struct time_range *closed, struct job *job, struct arena *arena,
	      struct view_contents *contents, struct error *err)
{
	struct reading reading = {snapshot, job};
	struct definition definition;

	TRY(open_view(&reading, table, arena, err));
	TRY(gather_groups(&reading, closed));
	TRY(definition_bind(snapshot, reading.view, job, arena, &definition, err));
	if (closed && form_mixes_windows(&definition.form, arena))
		return error_set(
			err, -ENOTSUP,
			"the rows of view \"%s\" do not close with its windows, since it has "
			"a LIMIT, an OFFSET or a grouping over several of them; read it "
			"with SELECT, or group its tables' rows by the longer window",
			table->name);

	struct span map = reading.view->columns;
	struct column *columns = ARENA_NEW(arena, struct column, table->column_count);

	if (map.size != aggregation_width(&definition.form.aggregation) * sizeof(uint32_t))
		return error_set(err, -EBADMSG, "view \"%s\" no longer fits its stored windows",
				 table->name);
	for (size_t i = 0; i < table->column_count; i++)
		columns[i] = (struct column){table->columns[i].name, table->columns[i].type};
	*contents = (struct view_contents){*definition.command.query,
					   definition_reads_zone(&definition)};
	contents->query.columns = columns;
	contents->query.root = form_finish(&definition.form, arena,
					   query_union(arena, reading.parts, reading.part_count),
					   arena_copy(arena, map.data, map.size));
	return 0;
}

int view_set_aside(struct workshop *workshop, uint64_t write, struct arena *arena,
		   struct sql_query *query, struct error *err)
{
	struct catalog_table *table = ARENA_NEW(arena, struct catalog_table, 1);

	*table = table_shaped_as(arena, query->root);
	TRY(workshop->write(workshop, query, write, table, arena, err));
	query->root = query_table(arena, table);
	return 0;
}

int view_closed_until(struct catalog_snapshot *snapshot, const struct catalog_table *table,
		      struct arena *arena, datum *until, struct error *err)
{
	struct reading reading = {snapshot};

	TRY(open_view(&reading, table, arena, err));
	*until = reading.ledger->entry.progress.closed_until;
	return check_running(&reading, err);
}
