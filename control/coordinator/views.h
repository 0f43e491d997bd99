/* System views: rows that describe the database, made afresh for each statement that reads them. */
#pragma once

#include "control/coordinator/state.h"
#include "control/sql/command.h"

/* What a view is made from, and the cells so far. */
struct view_rows {
	struct session *session;
	struct catalog_snapshot *snapshot;
	struct arena *arena; /* lives as long as the statement */
	struct buffer cells;
};

/* Add cells row by row, each of its column's type. Text is copied, and NULL text is NULL. */
void view_add_datum(struct view_rows *rows, datum value);
void view_add_text(struct view_rows *rows, const char *text);
void view_add_null(struct view_rows *rows);

struct system_view {
	const char *schema;
	const char *name;
	size_t column_count;
	const struct column *columns;
	int (*fill)(struct view_rows *rows, struct error *err); /* absent if it has no rows */
};

#define VIEW_COLUMNS(columns) COUNT_OF(columns), columns

/* Each list ends with an entry that has no name. */
extern const struct system_view weir_views[];
extern const struct system_view placement_views[];
extern const struct system_view total_views[];
extern const struct system_view foreign_views[];
extern const struct system_view standing_views[];
extern const struct system_view definition_views[];
extern const struct system_view pg_views[];

/* NULL past the last. */
const struct system_view *system_view_at(size_t index);
/* NULL if there is none. */
const struct system_view *system_view_find(const char *schema, const char *name);
WEIR_MUST_CHECK int system_view_read(const struct system_view *view, struct view_rows *rows,
				     struct sql_relation *relation, struct error *err);
