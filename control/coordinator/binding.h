/* A statement bound to a session and to one snapshot of the tables. */
#pragma once

#include "control/coordinator/state.h"
#include "control/sql/command.h"

/* A standing view that the statement reads. */
struct view_use {
	const struct view_use *earlier;
	const char *name;
};

struct binding {
	struct sql_environment environment;
	struct session *session;
	struct arena arena;
	struct catalog_snapshot *snapshot; /* absent until binding_snapshot() */
	const struct syntax *syntax;	   /* set if the statement is to run */
	struct sql_command command;
	struct query
		*query; /* set if the statement is to run, so that read_flows() reads its rows */
	struct file_table *file_tables;
	struct foreign_use *foreign;
	size_t relation_count; /* of names in FROM and the like, so far */
	bool may_join; /* set if the statement is to run, and the sizes of its tables may matter */
	const struct view_use *view_uses;
	struct catalog_write *view_files; /* of views that were run by themselves */
};

/* The caller adds any parameters to the environment, and calls sql_bind(). */
void binding_init(struct binding *binding, struct session *session, struct budget *budget);
/* Binds the syntax to a fresh snapshot. What an earlier one gave must not be used again. */
WEIR_MUST_CHECK int binding_renew(struct binding *binding, struct error *err);
/* Frees the command, and lets go of the snapshot. */
void binding_finish(struct binding *binding);

/* Pins the newest version, or the block's, the first time that it is called. */
WEIR_MUST_CHECK int binding_snapshot(struct binding *binding, struct catalog_snapshot **snapshot,
				     struct error *err);
/* Sets `table` to NULL if there is none. Fails with 42809 unless it is a plain table. */
WEIR_MUST_CHECK int binding_find_table(struct binding *binding, const char *name,
				       const struct catalog_table **table, struct error *err);
/* Fails with 42P01 if there is none, and with 42809 unless it is a standing view. */
WEIR_MUST_CHECK int binding_find_view(struct binding *binding, const char *name,
				      const struct catalog_table **view, struct error *err);
/* Of any kind. Sets `table` to NULL if there is none. */
WEIR_MUST_CHECK int binding_find_any(struct binding *binding, const char *name,
				     const struct catalog_table **table, struct error *err);
