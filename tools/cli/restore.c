/* `weir restore`: runs a backup's statements and loads its rows. It replaces nothing, and if it
 * fails it drops all that it had made. */
#include "tools/cli/archive.h"
#include "tools/cli/command.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/visit.h"
#include "weir/storage/segment/segment.h"
#include "weir/storage/types/spelling.h"

#define KEY_NO_RETENTION 256
#define SAVED_SUFFIX "_at_backup"

struct restoration {
	struct visit visit;
	bool skips_retention;
	struct archive archive;
	GPtrArray *undoings; /* statements, in the visit's arena */
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct restoration *restoration = state->input;

	(void)argument;
	if (key == KEY_NO_RETENTION) {
		restoration->skips_retention = true;
		return 0;
	}
	if (key == ARGP_KEY_END && restoration->visit.argument_count != 1)
		argp_error(state, "give one folder");
	return visit_parse_option(&restoration->visit, key, state);
}

static const struct argp restore_argp = {
	(const struct argp_option[]){
		{"no-retention", KEY_NO_RETENTION, NULL, 0,
		 "Leave out the tables' retention, so that no restored row expires"},
		{0},
	},
	parse_option,
	"FOLDER",
	"Restores the backup in FOLDER into a database or a cluster of any size, which has none of "
	"its tables.",
	visit_children,
};

/* Runs the statement that makes something. A server's user mappings are dropped with it. */
static int create(struct restoration *restoration, const char *kind, const char *name,
		  const char *statement, struct error *err)
{
	struct arena *arena = &restoration->visit.arena;

	TRY(visit_execute(&restoration->visit, NULL, err, "%s", statement));
	g_ptr_array_add(restoration->undoings,
			arena_printf(arena, "DROP %s IF EXISTS %s%s", kind, quote_name(arena, name),
				     strcmp(kind, "SERVER") == 0 ? " CASCADE" : ""));
	return 0;
}

static int load_rows(struct restoration *restoration, size_t index, const char *table,
		     struct error *err)
{
	struct visit *visit = &restoration->visit;
	struct row_file rows;
	int rc = row_file_open(&rows, &restoration->archive, index, err)
			 ?: visit_execute(visit, &rows.console, err,
					  "COPY public.%s FROM STDIN (FORMAT weir)",
					  quote_name(&visit->arena, table));

	if (rc == 0)
		command_note("%s: %s rows", restoration->archive.entries[index].name,
			     rows.console.tag + strlen("COPY "));
	row_file_close(&rows);
	return rc;
}

/* Returns 1 if the query gives a row. */
static int gives_rows(struct visit *visit, const char *query, struct error *err)
{
	g_autoptr(GPtrArray) rows = visit_rows_new();

	TRY(visit_select(visit, query, rows, err));
	return rows->len > 0;
}

static int relation_exists(struct visit *visit, const char *name, struct error *err)
{
	return gives_rows(visit,
			  arena_printf(&visit->arena,
				       "SELECT 1 FROM information_schema.columns"
				       " WHERE table_schema = 'public' AND table_name = %s",
				       quote_text(&visit->arena, name)),
			  err);
}

static const char *saved_name(const char *view, unsigned number, struct arena *arena)
{
	const char *suffix =
		number > 1 ? arena_printf(arena, SAVED_SUFFIX "_%u", number) : SAVED_SUFFIX;
	const char *end;

	g_utf8_validate(view, (gssize)MIN(strlen(view), IDENTIFIER_SIZE_MAX - strlen(suffix)),
			&end);
	return arena_printf(arena, "%.*s%s", (int)(end - view), view, suffix);
}

/* The backup of a restored database may have such a table already. */
static int choose_saved_name(struct restoration *restoration, const char *view, const char **name,
			     struct error *err)
{
	for (unsigned number = 1;; number++) {
		*name = saved_name(view, number, &restoration->visit.arena);

		int is_taken = relation_exists(&restoration->visit, *name, err);

		TRY(is_taken);
		for (size_t i = 0; i < restoration->archive.count; i++)
			is_taken |= strcmp(restoration->archive.entries[i].name, *name) == 0;
		if (!is_taken)
			return 0;
	}
}

/* A view is computed afresh from the restored rows. It had windows that those no longer give if
 * rows had been deleted or late, and then what it had stays in the table `saved`. */
static int remake_view(struct restoration *restoration, const struct archive_entry *entry,
		       const char *saved, struct error *err)
{
	struct visit *visit = &restoration->visit;
	const char *view = quote_name(&visit->arena, entry->name);
	int rc = create(restoration, "MATERIALIZED VIEW", entry->name, entry->statement, err);

	if (view_is_at_fault(rc, err)) {
		command_note("WARNING:  the view %s cannot be made again (%s); what the backup has "
			     "of it is in the table %s",
			     view, err->message, saved);
		return 0;
	}
	TRY(rc);
	rc = gives_rows(
		visit,
		arena_printf(&visit->arena,
			     "SELECT 1 FROM (TABLE %s EXCEPT TABLE public.%s) AS lost LIMIT 1",
			     saved, view),
		err);
	if (rc <= 0 && !view_is_at_fault(rc, err))
		return rc ?: visit_execute(visit, NULL, err, "DROP TABLE %s", saved);
	command_note("WARNING:  the view %s had rows that its tables no longer give; all that it "
		     "had is in the table %s",
		     view, saved);
	return 0;
}

static int restore_view(struct restoration *restoration, size_t index, struct error *err)
{
	const struct archive_entry *entry = &restoration->archive.entries[index];
	struct arena *arena = &restoration->visit.arena;
	/* Its statement may say IF NOT EXISTS, and another's view must not pass for it. */
	int exists = relation_exists(&restoration->visit, entry->name, err);
	const char *name;

	TRY(exists);
	if (exists)
		return error_sql(err, "42P07", "relation \"%s\" already exists", entry->name);
	TRY(choose_saved_name(restoration, entry->name, &name, err));

	const char *saved = quote_name(arena, name);

	TRY(create(restoration, "TABLE", name,
		   arena_printf(arena, "CREATE TABLE %s (%s)", saved, entry->columns), err));
	if (entry->checksum)
		TRY(load_rows(restoration, index, name, err));
	return remake_view(restoration, entry, saved, err);
}

static int restore_user(struct restoration *restoration, const struct archive_entry *entry,
			struct error *err)
{
	int rc = create(restoration, "USER", entry->name, entry->statement, err);

	if (rc >= 0 || strcmp(err->sqlstate, "42710") != 0)
		return rc;
	command_note("NOTICE:  user \"%s\" already exists, and stays as it is", entry->name);
	return 0;
}

static int restore_entry(struct restoration *restoration, size_t index, struct error *err)
{
	const struct archive_entry *entry = &restoration->archive.entries[index];

	if (entry_is(entry, "table"))
		return create(restoration, "TABLE", entry->name, entry->statement, err)
			       ?: load_rows(restoration, index, entry->name, err);
	if (entry_is(entry, "view"))
		return restore_view(restoration, index, err);
	if (entry_is(entry, "user"))
		return restore_user(restoration, entry, err);
	if (entry_is(entry, "server"))
		return create(restoration, "SERVER", entry->name, entry->statement, err);
	if (entry_is(entry, "foreign table"))
		return create(restoration,
			      g_str_has_prefix(entry->statement, "CREATE FOREIGN") ? "FOREIGN TABLE"
										   : "TABLE",
			      entry->name, entry->statement, err);
	if (entry_is(entry, "retention") && restoration->skips_retention)
		return 0;

	int rc = visit_execute(&restoration->visit, NULL, err, "%s", entry->statement);

	if (rc == 0 && entry_is(entry, "user mapping"))
		command_note("NOTICE:  a user mapping for server \"%s\" has no password until "
			     "ALTER USER MAPPING gives it one",
			     entry->name);
	if (rc == 0 && entry_is(entry, "retention"))
		command_note("NOTICE:  the old rows of \"%s\" expire by its retention; "
			     "--no-retention would keep them",
			     entry->name);
	return rc;
}

static void undo(struct restoration *restoration)
{
	interrupt_clear();
	for (unsigned i = restoration->undoings->len; i-- > 0;) {
		const char *statement = restoration->undoings->pdata[i];
		struct error err;

		if (visit_execute(&restoration->visit, NULL, &err, "%s", statement) < 0)
			command_note("WARNING:  before restoring again, run %s (%s)", statement,
				     err.message);
	}
}

static int restore(struct visit *visit, struct error *err)
{
	struct restoration *restoration = CONTAINER_OF(visit, struct restoration, visit);

	for (size_t i = 0; i < restoration->archive.count; i++) {
		int rc = restore_entry(restoration, i, err);

		if (rc < 0) {
			error_prefix(err, "cannot restore \"%s\"",
				     restoration->archive.entries[i].name);
			undo(restoration);
			return rc;
		}
	}
	return 0;
}

int command_restore(int argc, char **argv)
{
	g_autoptr(GPtrArray) undoings = g_ptr_array_new();
	struct restoration restoration = {.undoings = undoings};
	struct arena arena = {0};
	struct error err;

	argp_parse(&restore_argp, argc, argv, 0, NULL, &restoration);

	int rc = archive_open(restoration.visit.arguments[0], &arena, &restoration.archive, &err);
	int code =
		rc < 0 ? command_exit_code(rc, &err) : visit_run(&restoration.visit, true, restore);

	arena_free(&arena);
	return code;
}
