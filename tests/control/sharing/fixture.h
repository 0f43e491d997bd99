/* Binds views over tables that hold nothing:
 *
 *   t, u         (ts, a smallint, b int, c bigint, s text, ip inet, f float8, n numeric, ok
 * boolean) cars         (ts, colour text, speed smallint) event_base   as `weir gen` writes it */
#pragma once

#include "control/sharing/global_plan.h"
#include "tests/support/test.h"

#define FIXTURE_TABLE_COUNT 4
extern const struct catalog_table fixture_tables[FIXTURE_TABLE_COUNT];

/* The query must bind. */
int fixture_form(const char *sql, struct arena *arena, struct view_form *form, struct error *err);
/* These must succeed. They return what global_plan_add() does. */
int fixture_add(struct global_plan *plan, const char *name, const char *sql);
int fixture_add_with(struct global_plan *plan, const char *name, const char *sql,
		     const struct view_settings *settings);
