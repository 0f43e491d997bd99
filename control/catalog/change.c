/* Changes to tables. Each is one transaction, which makes the next version. */
#include "control/catalog/state.h"

/* A load's positions are its version, and then the segment's place in the load. */
#define LOAD_POSITIONS "65536"

int change_next_version(struct engine *engine, struct error *err)
{
	return engine_query(engine, "UPDATE state SET version = version + 1", NULL, NULL, err);
}

int change_begin(struct engine *engine, struct error *err)
{
	TRY(engine_begin(engine, err));

	int rc = change_next_version(engine, err);

	return rc < 0 ? engine_end(engine, rc, err) : 0;
}

int change_touch_table(struct engine *engine, const struct catalog_table *table, struct error *err)
{
	int found = engine_query(engine,
				 "UPDATE tables SET changed = " NEW_VERSION
				 " WHERE id = $1 AND dropped IS NULL RETURNING 1",
				 PARAMETERS(cell_number(table->id)), NULL, err);

	return found ? found
		     : error_sql(err, "42P01", "relation \"%s\" does not exist", table->name);
}

static int insert_segment(struct engine *engine, const struct segment_info *segment,
			  struct error *err)
{
	struct buffer bounds = {0};

	segment_bounds_encode(segment, &bounds);

	int rc = engine_query(
		engine,
		"INSERT INTO segments (write_id, serial, block_count, byte_count, bounds)"
		" VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
		PARAMETERS(cell_number(segment->id.write), cell_number(segment->id.serial),
			   cell_number(segment->block_count), cell_number(segment->bytes),
			   cell_bytes(&bounds)),
		NULL, err);

	buffer_free(&bounds);
	return rc;
}

static int list_segment(struct engine *engine, const struct catalog_table *table, size_t place,
			const struct segment_info *segment, bool is_load, struct error *err)
{
	struct buffer portions = {0};

	segment_portions_encode(segment, &portions);

	int rc = engine_query(
		engine,
		"INSERT INTO table_segments (table_id, created, place, write_id, serial, row_count,"
		" portions, node, is_load, sequence) SELECT $1, version, $2, $3, $4, $5, $6, $7, "
		"$8,"
		" coalesce(nullif($9, 0), version * " LOAD_POSITIONS " + $2) FROM state",
		PARAMETERS(cell_number(table->id), cell_number(place),
			   cell_number(segment->id.write), cell_number(segment->id.serial),
			   cell_number(segment->rows), cell_bytes(&portions),
			   cell_number(segment->node), cell_number(is_load),
			   cell_number(segment->position)),
		NULL, err);

	buffer_free(&portions);
	return rc;
}

int change_add_segments(struct engine *engine, const struct catalog_table *table,
			const struct segment_info *segments, size_t count, bool is_load,
			struct error *err)
{
	TRY(change_touch_table(engine, table, err));
	TRY(contents_record(engine, table, err));
	for (size_t i = 0; i < count; i++) {
		TRY(insert_segment(engine, &segments[i], err));
		TRY(list_segment(engine, table, i, &segments[i], is_load, err));
	}
	return 0;
}

int catalog_add_segments(struct catalog *catalog, const struct catalog_table *table,
			 const struct segment_info *segments, size_t segment_count,
			 struct error *err)
{
	TRY(change_begin(catalog->writer, err));
	return engine_end(
		catalog->writer,
		change_add_segments(catalog->writer, table, segments, segment_count, true, err),
		err);
}

/* A table may list a file several times, but never with the same portions. */
static int unlist_segment(struct engine *engine, const struct catalog_table *table,
			  const struct segment_info *segment, struct error *err)
{
	struct buffer portions = {0};

	segment_portions_encode(segment, &portions);

	int found =
		engine_query(engine,
			     "UPDATE table_segments SET dropped = " NEW_VERSION
			     " WHERE write_id = $2 AND serial = $3 AND table_id = $1 AND node = $4"
			     " AND portions = $5 AND dropped IS NULL RETURNING 1",
			     PARAMETERS(cell_number(table->id), cell_number(segment->id.write),
					cell_number(segment->id.serial), cell_number(segment->node),
					cell_bytes(&portions)),
			     NULL, err);

	buffer_free(&portions);
	if (found)
		return found;
	error_word_sql(err, "40001", "the rows of \"%s\" were moved meanwhile", table->name);
	return -EAGAIN;
}

int change_remove_segments(struct engine *engine, const struct catalog_table *table,
			   const struct segment_info *segments, size_t count, struct error *err)
{
	TRY(change_touch_table(engine, table, err));
	for (size_t i = 0; i < count; i++)
		TRY(unlist_segment(engine, table, &segments[i], err));
	return 0;
}

int catalog_replace_segments(struct catalog *catalog, const struct catalog_table *table,
			     const struct segment_info *removed, size_t removed_count,
			     const struct segment_info *added, size_t added_count,
			     struct error *err)
{
	TRY(change_begin(catalog->writer, err));

	int rc = change_remove_segments(catalog->writer, table, removed, removed_count, err);

	if (rc >= 0)
		rc = change_add_segments(catalog->writer, table, added, added_count, false, err);
	return engine_end(catalog->writer, rc, err);
}

int catalog_empty_table(struct catalog *catalog, const struct catalog_table *table, int64_t version,
			struct error *err)
{
	TRY(change_begin(catalog->writer, err));

	int rc = change_remove_segments(catalog->writer, table, table->segments,
					table->segment_count, err);

	if (rc >= 0)
		rc = contents_forget(catalog->writer, table->id, version, err);
	return engine_end(catalog->writer, rc, err);
}

static int truncate_tables(struct engine *engine, const struct catalog_table *const *tables,
			   size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		TRY(change_touch_table(engine, tables[i], err));
		TRY(engine_query(engine,
				 "UPDATE table_segments SET dropped = " NEW_VERSION
				 " WHERE table_id = $1 AND dropped IS NULL",
				 PARAMETERS(cell_number(tables[i]->id)), NULL, err));
		TRY(contents_forget(engine, tables[i]->id, CATALOG_NEWEST, err));
	}
	return 0;
}

int catalog_truncate_tables(struct catalog *catalog, const struct catalog_table *const *tables,
			    size_t count, struct error *err)
{
	TRY(change_begin(catalog->writer, err));
	return engine_end(catalog->writer, truncate_tables(catalog->writer, tables, count, err),
			  err);
}

static int set_options(struct engine *engine, const struct catalog_table *table,
		       const struct table_option *options, size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++)
		TRY(engine_query(
			engine,
			options[i].value
				? "INSERT INTO table_options VALUES ($1, $2, $3)"
				  " ON CONFLICT (table_id, name) DO UPDATE SET value = $3"
				: "DELETE FROM table_options WHERE table_id = $1 AND name = $2",
			PARAMETERS(cell_number(table->id), cell_text(options[i].name),
				   cell_text(options[i].value)),
			NULL, err));
	return 0;
}

int catalog_set_options(struct catalog *catalog, const struct catalog_table *table,
			const struct table_option *options, size_t count, struct error *err)
{
	TRY(change_begin(catalog->writer, err));

	int rc = change_touch_table(catalog->writer, table, err);

	if (rc >= 0)
		rc = set_options(catalog->writer, table, options, count, err);
	return engine_end(catalog->writer, rc, err);
}

/* A column's id is one more than the last one's. */
static int insert_column(struct engine *engine, const struct catalog_table *table,
			 const struct table_column *column, struct error *err)
{
	const struct cell parameters[] = {
		cell_number(table->id),	       cell_text(column->name),
		cell_number(column->type),     cell_number(column->modifier),
		cell_number(column->not_null), cell_number(COLUMNS_MAX),
	};
	int found = engine_query(engine, "SELECT 1 FROM columns WHERE table_id = $1 AND name = $2",
				 parameters, NULL, err);

	TRY(found);
	if (found)
		return error_sql(err, "42701", "column \"%s\" of relation \"%s\" already exists",
				 column->name, table->name);

	int added = engine_query(engine,
				 "INSERT INTO columns SELECT $1, id, $2, $3, $4, $5, " NEW_VERSION
				 " FROM (SELECT coalesce(max(id), 0) + 1 AS id FROM columns"
				 " WHERE table_id = $1) AS following WHERE id <= $6 RETURNING id",
				 parameters, NULL, err);

	return added ? added
		     : error_sql(err, "54011", "tables can have at most %d columns", COLUMNS_MAX);
}

void catalog_number_columns(struct table_column *columns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		columns[i].id = (uint32_t)i + 1;
}

/* Sets the table's id. */
static int insert_table(struct engine *engine, struct catalog_table *table, struct error *err)
{
	struct arena arena = {0};
	struct result result = {&arena};
	int added = engine_query(engine,
				 "INSERT INTO tables (id, name, created, kind) SELECT version, $1, "
				 "version, $2 FROM state"
				 " WHERE NOT EXISTS (SELECT 1 FROM tables"
				 " WHERE name = $1 AND dropped IS NULL) RETURNING id",
				 PARAMETERS(cell_text(table->name), cell_number(table->kind)),
				 &result, err);

	table->id = added > 0 ? (uint64_t)result.cells[0].number : 0;
	arena_free(&arena);
	return added ? added
		     : error_sql(err, "42P07", "relation \"%s\" already exists", table->name);
}

int change_create_table(struct engine *engine, struct catalog_table *table, struct error *err)
{
	if (table->kind != TABLE_HIDDEN &&
	    strncmp(table->name, HIDDEN_PREFIX, strlen(HIDDEN_PREFIX)) == 0)
		return error_sql(err, "42939", "names that start with \"%s\" are reserved",
				 HIDDEN_PREFIX);
	TRY(insert_table(engine, table, err));
	for (size_t i = 0; i < table->column_count; i++)
		TRY(insert_column(engine, table, &table->columns[i], err));
	TRY(set_options(engine, table, table->options, table->option_count, err));
	return change_add_segments(engine, table, table->segments, table->segment_count, true, err);
}

int catalog_create_table(struct catalog *catalog, const struct catalog_table *table,
			 struct error *err)
{
	struct catalog_table made = *table;

	TRY(change_begin(catalog->writer, err));
	return engine_end(catalog->writer, change_create_table(catalog->writer, &made, err), err);
}

int catalog_add_column(struct catalog *catalog, const struct catalog_table *table,
		       const struct table_column *column, struct error *err)
{
	if (column->not_null)
		return error_set(err, -ENOTSUP, "an added column cannot be NOT NULL");
	TRY(change_begin(catalog->writer, err));

	int rc = change_touch_table(catalog->writer, table, err);

	if (rc >= 0)
		rc = insert_column(catalog->writer, table, column, err);
	return engine_end(catalog->writer, rc, err);
}

static int check_unread(struct engine *engine, const struct catalog_table *table, struct error *err)
{
	struct arena arena = {0};
	struct result readers = {&arena};
	int rc = engine_query(engine, SELECT_READERS " LIMIT 1", PARAMETERS(cell_number(table->id)),
			      &readers, err);

	if (rc > 0)
		rc = error_sql(
			err, "2BP01",
			"cannot drop table \"%s\" because materialized view \"%s\" depends on "
			"it; use CASCADE to drop its views too",
			table->name, readers.cells[0].text);
	arena_free(&arena);
	return rc;
}

int change_drop_table(struct engine *engine, const struct catalog_table *table, struct error *err)
{
	TRY(check_unread(engine, table, err));
	return engine_query(engine, "UPDATE tables SET dropped = " NEW_VERSION " WHERE id = $1",
			    PARAMETERS(cell_number(table->id)), NULL, err);
}

static int drop_tables(struct engine *engine, const struct catalog_table *const *tables,
		       size_t count, struct error *err)
{
	/* All are checked first, since a table may be listed twice. */
	for (size_t i = 0; i < count; i++)
		TRY(change_touch_table(engine, tables[i], err));
	for (size_t i = 0; i < count; i++)
		TRY(change_drop_table(engine, tables[i], err));
	return 0;
}

int catalog_drop_tables(struct catalog *catalog, const struct catalog_table *const *tables,
			size_t count, struct error *err)
{
	TRY(change_begin(catalog->writer, err));
	return engine_end(catalog->writer, drop_tables(catalog->writer, tables, count, err), err);
}
