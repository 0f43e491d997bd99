/* What has been loaded into each table. A row is added by the commit that adds the content's rows.
 */
#include "control/catalog/state.h"

static int overtaken(const struct catalog_table *table, const char *source, struct error *err)
{
	return error_sql(err, "40001",
			 "what \"%s\" has of %s has changed meanwhile, so this load added nothing: "
			 "run it again",
			 table->name, source);
}

/* The load has passed over the rows of the content that it follows. They must still be in the
 * table, and no other load may have brought the ones after them. */
static int check_growth(struct engine *engine, const struct catalog_table *table,
			const struct content *content, struct error *err)
{
	int is_sound = engine_query(
		engine,
		"SELECT 1 FROM contents WHERE table_id = $1 AND digest = $3 AND dropped IS NULL"
		" AND NOT EXISTS (SELECT 1 FROM contents WHERE table_id = $1 AND follows = $3"
		" AND digest <> $2 AND dropped IS NULL)",
		PARAMETERS(cell_number(table->id), cell_text(content->fingerprint.whole),
			   cell_text(content->follows)),
		NULL, err);

	return is_sound ?: overtaken(table, content->source, err);
}

/* A load takes a file whole only if the table has none that starts as it does. If there is one now,
 * another load has brought another state of the same file. */
static int check_heads(struct engine *engine, const struct catalog_table *table, struct error *err)
{
	struct arena arena = {0};
	struct result result = {&arena};
	int count = engine_query(
		engine,
		"SELECT source FROM contents WHERE table_id = $1 AND created = " NEW_VERSION
		" AND follows = '' AND head IN (SELECT head FROM contents WHERE table_id = $1"
		" AND created < " NEW_VERSION " AND head <> '' AND dropped IS NULL) LIMIT 1",
		PARAMETERS(cell_number(table->id)), &result, err);
	int rc = count > 0 ? overtaken(table, result_row(&result, 0)->text, err) : count;

	arena_free(&arena);
	return rc;
}

static int record(struct engine *engine, const struct catalog_table *table,
		  const struct content *content, struct error *err)
{
	const struct cell parameters[] = {cell_number(table->id),
					  cell_text(content->fingerprint.whole),
					  cell_text(content->fingerprint.head),
					  cell_text(content->source),
					  cell_number(content->fingerprint.size),
					  cell_text(content->follows)};
	int added = engine_query(
		engine,
		"INSERT INTO contents (table_id, digest, head, source, created, byte_count, "
		"follows)"
		" VALUES ($1, $2, $3, $4, " NEW_VERSION ", $5, $6) ON CONFLICT (table_id, digest)"
		" DO UPDATE SET source = $4, created = excluded.created, dropped = NULL,"
		" byte_count = $5, follows = $6"
		" WHERE contents.dropped IS NOT NULL RETURNING 1",
		parameters, NULL, err);

	TRY(added);
	if (!added && !content->is_forced)
		return error_sql(err, SQLSTATE_ALREADY_LOADED,
				 "another load has meanwhile put the content of %s into \"%s\", so "
				 "this one added nothing",
				 content->source, table->name);
	if (*content->fingerprint.head)
		return *content->follows && !content->is_forced
			       ? check_growth(engine, table, content, err)
			       : 0;
	return engine_query(engine,
			    "DELETE FROM contents WHERE table_id = $1 AND digest <> $2 AND head = "
			    "$3 AND source = $4",
			    parameters, NULL, err);
}

int contents_record(struct engine *engine, const struct catalog_table *table, struct error *err)
{
	bool brings_new_head = false;

	for (size_t i = 0; i < table->content_count; i++) {
		const struct content *content = &table->contents[i];

		TRY(record(engine, table, content, err));
		brings_new_head |=
			*content->fingerprint.head && !*content->follows && !content->is_forced;
	}
	return brings_new_head ? check_heads(engine, table, err) : 0;
}

int contents_forget(struct engine *engine, uint64_t table, int64_t version, struct error *err)
{
	return engine_query(engine,
			    "UPDATE contents SET dropped = " NEW_VERSION " WHERE table_id = $2"
			    " AND head <> '' AND created <= $1 AND dropped IS NULL",
			    PARAMETERS(cell_number(version), cell_number(table)), NULL, err);
}

int catalog_list_contents(struct catalog *catalog, uint64_t table, int64_t version,
			  struct buffer *contents, struct error *err)
{
	struct arena arena = {0};
	struct result result = {&arena};
	int count = engine_query(
		catalog->reader,
		"SELECT head, digest, source, byte_count, follows FROM contents WHERE " VISIBLE
		" AND table_id = $2 AND head <> '' ORDER BY source",
		PARAMETERS(cell_number(version), cell_number(table)), &result, err);

	for (int i = 0; i < count; i++) {
		const struct cell *cells = result_row(&result, (size_t)i);
		struct content *content =
			contents_add(contents, cells[0].text, cells[1].text, cells[2].text);

		content_set_growth(content, (uint64_t)cells[3].number, cells[4].text);
		content->is_forced = true;
	}
	arena_free(&arena);
	return MIN(count, 0);
}
