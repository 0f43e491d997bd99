/* `weir backup`: writes one snapshot's definitions and rows to a folder. It holds nothing of how
 * the rows were stored, so it can be restored anywhere. */
#include "tools/cli/archive.h"
#include "tools/cli/command.h"
#include "tools/cli/visit.h"
#include "weir/storage/types/spelling.h"

#define BEGIN "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"

/* How much of a view can be read. */
enum extent {
	EXTENT_WHOLE,
	EXTENT_CLOSED,
	EXTENT_NONE,
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct visit *visit = state->input;

	(void)argument;
	if (key == ARGP_KEY_END && visit->argument_count != 1)
		argp_error(state, "give one folder");
	return visit_parse_option(visit, key, state);
}

static const struct argp backup_argp = {
	.parser = parse_option,
	.args_doc = "FOLDER",
	.doc = "Writes one snapshot of a database to FOLDER, which is new or empty, while loads "
	       "and queries go on.",
	.children = visit_children,
};

static int list_entries(struct visit *visit, struct archive *archive, struct error *err)
{
	g_autoptr(GPtrArray) rows = visit_rows_new();
	struct arena *arena = &visit->arena;

	TRY(visit_select(visit,
			 "SELECT kind, name, statement FROM weir.definitions ORDER BY number", rows,
			 err));
	archive->entries = ARENA_NEW(arena, struct archive_entry, rows->len);
	for (; archive->count < rows->len; archive->count++) {
		char **row = rows->pdata[archive->count];

		if (g_strv_length(row) != 3)
			return error_set(err, -EPROTO,
					 "the server's list of definitions is malformed");
		archive->entries[archive->count] = (struct archive_entry){
			arena_printf(arena, "%s", row[0]), arena_printf(arena, "%s", row[1]),
			arena_printf(arena, "%s", row[2])};
	}
	return 0;
}

static int warn_unless_administrator(struct visit *visit, struct error *err)
{
	g_autoptr(GPtrArray) rows = visit_rows_new();

	TRY(visit_select(visit, "SELECT 1 WHERE current_setting('is_superuser') = 'on'", rows,
			 err));
	if (!rows->len)
		command_note("WARNING:  users and foreign servers are left out: only the "
			     "administrator can back them up");
	return 0;
}

static int describe_view(struct visit *visit, struct archive_entry *entry, struct error *err)
{
	g_autoptr(GPtrArray) rows = visit_rows_new();
	g_autoptr(GString) columns = g_string_new(NULL);
	struct arena *arena = &visit->arena;

	TRY(visit_select(visit,
			 arena_printf(arena,
				      "SELECT column_name, udt_name FROM information_schema.columns"
				      " WHERE table_schema = 'public' AND table_name = %s"
				      " ORDER BY ordinal_position",
				      quote_text(arena, entry->name)),
			 rows, err));
	for (unsigned i = 0; i < rows->len; i++) {
		char **row = rows->pdata[i];

		if (g_strv_length(row) != 2)
			return error_set(err, -EPROTO, "the server's list of columns is malformed");
		g_string_append_printf(columns, "%s%s %s", i ? ", " : "", quote_name(arena, row[0]),
				       row[1]);
	}
	entry->columns = arena_printf(arena, "%s", columns->str);
	return 0;
}

static int save_rows(struct visit *visit, struct archive *archive, size_t index, enum extent extent,
		     struct error *err)
{
	struct archive_entry *entry = &archive->entries[index];
	const char *source =
		arena_printf(&visit->arena, "public.%s", quote_name(&visit->arena, entry->name));
	struct row_file rows;
	int rc = row_file_create(&rows, archive, index, err);

	if (extent == EXTENT_CLOSED)
		source = arena_printf(&visit->arena, "closed_windows(%s)",
				      quote_text(&visit->arena, entry->name));
	if (entry_is(entry, "view"))
		source = arena_printf(&visit->arena, "(SELECT * FROM %s)", source);
	if (rc == 0) {
		entry->checksum = ""; /* the file is this backup's, to discard */
		rc = visit_execute(visit, &rows.console, err, "COPY %s TO STDOUT (FORMAT weir)",
				   source)
			     ?: row_file_finish(&rows, &visit->arena, &entry->checksum, err);
	}
	if (rc == 0)
		command_note("%s: %s rows", entry->name, rows.console.tag + strlen("COPY "));
	else
		error_prefix(err, "cannot back up \"%s\"", entry->name);
	row_file_close(&rows);
	return rc;
}

/* Returns 1 if it found that less of the view can be read. That error has cost the snapshot and
 * what was saved of it. `extents` has what is known of each, by name. */
static int save_view(struct visit *visit, struct archive *archive, size_t index,
		     GHashTable *extents, struct error *err)
{
	const char *name = archive->entries[index].name;
	enum extent *extent = g_hash_table_lookup(extents, name);

	if (!extent) {
		extent = ARENA_NEW(&visit->arena, enum extent, 1);
		g_hash_table_insert(extents, (char *)name, extent);
	}
	int has_failed = 0;

	TRY(describe_view(visit, &archive->entries[index], err));
	for (; *extent != EXTENT_NONE; ++*extent, has_failed = 1) {
		int rc = save_rows(visit, archive, index, *extent, err);

		if (!view_is_at_fault(rc, err))
			return rc ?: has_failed;
		command_note("WARNING:  %s; %s", err->message,
			     *extent == EXTENT_WHOLE ? "trying its closed windows alone"
						     : "saving its statement alone");
		archive_discard(archive);
		TRY(visit_execute(visit, NULL, err, "ROLLBACK"));
		TRY(visit_execute(visit, NULL, err, BEGIN));
	}
	return has_failed;
}

/* Lists the entries and saves the views, again and again until it has done so in one snapshot. */
static int save_views(struct visit *visit, struct archive *archive, struct error *err)
{
	g_autoptr(GHashTable) extents = g_hash_table_new(g_str_hash, g_str_equal);

	for (bool must_repeat = true; must_repeat;) {
		must_repeat = false;
		archive_discard(archive);
		archive->count = 0;
		TRY(list_entries(visit, archive, err));
		for (size_t i = 0; i < archive->count; i++) {
			int rc = entry_is(&archive->entries[i], "view")
					 ? save_view(visit, archive, i, extents, err)
					 : 0;

			TRY(rc);
			must_repeat |= rc;
		}
	}
	return 0;
}

static int save_all(struct visit *visit, struct archive *archive, struct error *err)
{
	TRY(visit_execute(visit, NULL, err, BEGIN));
	TRY(warn_unless_administrator(visit, err));
	TRY(save_views(visit, archive, err));
	for (size_t i = 0; i < archive->count; i++)
		if (entry_is(&archive->entries[i], "table"))
			TRY(save_rows(visit, archive, i, EXTENT_WHOLE, err));
	TRY(visit_execute(visit, NULL, err, "COMMIT"));
	return archive_seal(archive, err);
}

static int back_up(struct visit *visit, struct error *err)
{
	struct archive archive = {visit->arguments[0]};

	TRY(archive_prepare(archive.folder, err));

	int rc = save_all(visit, &archive, err);

	if (rc < 0)
		archive_discard(&archive);
	return rc;
}

int command_backup(int argc, char **argv)
{
	struct visit visit = {0};

	argp_parse(&backup_argp, argc, argv, 0, NULL, &visit);
	return visit_run(&visit, false, back_up);
}
