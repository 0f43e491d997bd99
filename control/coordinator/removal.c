#include "control/coordinator/removal.h"

#include "control/catalog/foreign.h"
#include "control/coordinator/chores.h"
#include "control/coordinator/tender.h"

/* With the turn, only a TRUNCATE or the loss of a node can get in a DELETE's way. */
#define ATTEMPTS_MAX 3

static int delete_rows(struct run *run, const struct sql_command *command, struct error *err)
{
	const struct catalog_table *table = command->table;
	LABOUR labour = {chore_for(CHORE_DELETE, table, false, &run->binding.arena)};

	if (command->query)
		TRY(labour_perform(&labour, run, table, command->query, err));
	run->rows = command->query ? labour.source_rows - labour.made_rows : table->rows;
	if (run->rows < table->rows)
		return labour_commit(&labour, run, table, err);
	TRY(catalog_empty_table(run->session->database->catalog, table,
				catalog_snapshot_version(run->binding.snapshot), err));
	run_note_garbage(run);
	return 0;
}

int run_delete(struct run *run, const struct sql_command *command, struct error *err)
{
	int rc = -EAGAIN;

	TRY(table_check_stored(command->table, "delete from", err));
	TRY(run_take_turn(run, command->table, err));
	for (int attempt = 0; rc == -EAGAIN && attempt < ATTEMPTS_MAX; attempt++)
		rc = binding_renew(&run->binding, err) ?: delete_rows(run, command, err);
	TRY(rc);
	run->tag_counts_rows = true;
	run->session->block_writes += run->rows > 0;
	tender_note_write(run->session->database->tender, command->table->name);
	return 0;
}

int run_truncate(struct run *run, const struct sql_command *command, struct error *err)
{
	const struct catalog_table **tables =
		ARENA_NEW(&run->binding.arena, const struct catalog_table *, command->name_count);

	for (size_t i = 0; i < command->name_count; i++)
		TRY(run_find_stored(run, command->names[i], "truncate", &tables[i], err));
	TRY(catalog_truncate_tables(run->session->database->catalog, tables, command->name_count,
				    err));
	run_note_garbage(run);
	run->session->block_writes++;
	return 0;
}

int remove_expired_rows(struct run *run, const struct catalog_table *table,
			const struct retention *retention, struct error *err)
{
	struct arena *arena = &run->binding.arena;
	struct catalog_table whole = retention_select(table, retention, true, arena);
	struct catalog_table boundary = retention_select(table, retention, false, arena);
	LABOUR labour = {chore_for(CHORE_DELETE, table, false, arena)};
	struct sql_query sifting;

	/* These go first, since that needs no room on a disk that may be full. */
	if (whole.segment_count) {
		TRY(catalog_replace_segments(run->session->database->catalog, table, whole.segments,
					     whole.segment_count, NULL, 0, err));
		run_note_garbage(run);
	}
	TRY(sql_sift_earlier(&boundary, retention->column, retention->cutoff, arena, &sifting,
			     err));
	TRY(labour_perform(&labour, run, &boundary, &sifting, err));
	return labour_commit(&labour, run, table, err);
}
