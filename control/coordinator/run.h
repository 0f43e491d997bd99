/* One run of a statement, and the function that carries out each kind of command. */
#pragma once

#include "control/coordinator/binding.h"
#include "control/coordinator/capture.h"
#include "control/coordinator/writing.h"
#include "control/plan/planner.h"
#include "weir/control/coordinator/statement.h"

/* Whatever a command begins here is ended with the run. */
struct run {
	struct session *session;
	struct query *query;
	struct binding binding;
	const struct statement_shape *shape;
	struct copy_channel *channel;

	struct planned_query planned;
	struct shard_read *shards; /* what the plan needs of foreign servers, if anything */
	struct table_read read;	   /* has a job while it is open */
	struct execution *execution;
	bool has_given_rows;
	unsigned reruns;
	struct capture *capture;
	struct writing writing;
	struct catalog_turn *turn;
	bool is_background; /* the tender's, which has its garbage collected at its own pace */

	char tag[32]; /* starts as the command's */
	bool tag_counts_rows;
	uint64_t rows;
};

/* Sets `planned`, and what it needs of foreign servers. */
WEIR_MUST_CHECK int run_plan(struct run *run, const struct sql_query *query, struct error *err);
/* Plans the command's query, waits for its turn if it reads or writes tables, and starts it. */
WEIR_MUST_CHECK int run_start_query(struct run *run, struct error *err);
WEIR_MUST_CHECK int run_start_planned(struct run *run, struct error *err);
/* As execution_next(), but it may start the query again if a node is lost. */
WEIR_MUST_CHECK int run_next(struct run *run, uint64_t deadline_ns, struct batch *batch,
			     struct error *err);
/* Gives the rest of the query's rows to `sink` as worker 0, or to no one. */
WEIR_MUST_CHECK int run_drain(struct run *run, struct row_sink *sink, struct error *err);
/* The same for a sink that stores them, on all the workers if they are many. */
WEIR_MUST_CHECK int run_write_rows(struct run *run, struct row_sink *sink, struct error *err);
/* Does nothing if no query is started. */
void run_stop_query(struct run *run);
/* Makes text cells, row after row in the shape's columns, the statement's result. */
void run_return_text(struct run *run, const char *const *cells, size_t row_count);
/* For IF EXISTS and IF NOT EXISTS: turns `err` into a notice if `lenient`, and otherwise fails. */
WEIR_MUST_CHECK int run_excuse(struct run *run, bool lenient, const struct error *err);
/* The same for an outcome that is a failure with this SQLSTATE. It returns any other as it is. */
WEIR_MUST_CHECK int run_excuse_state(struct run *run, bool lenient, int rc, const char *sqlstate,
				     const struct error *err);
/* Fails unless the user is the administrator, who alone manages `what`, such as "users". */
WEIR_MUST_CHECK int run_check_administrator(const struct run *run, const char *what,
					    struct error *err);

/* Fails unless the name is a stored table's. `action` is such as "truncate". */
WEIR_MUST_CHECK int run_find_stored(struct run *run, const char *name, const char *action,
				    const struct catalog_table **table, struct error *err);
/* Call it before the run is admitted, or it could hold the memory that the turn's holder awaits. */
WEIR_MUST_CHECK int run_take_turn(struct run *run, const struct catalog_table *table,
				  struct error *err);
/* Has files collected when this run ends, and when each that may still read them does. */
void run_note_garbage(struct run *run);

/* One whose result is rows leaves an execution or a capture to read them from. */
typedef int command_runner(struct run *run, const struct sql_command *command, struct error *err);

/* run.c */
command_runner run_select;
/* explain.c */
command_runner run_explain;
/* table_commands.c */
command_runner run_create_table, run_drop_table, run_add_column, run_insert, run_copy_from;
command_runner run_set_options;
/* removal.c */
command_runner run_delete, run_truncate;
/* standing_commands.c */
command_runner run_create_view, run_drop_view;
/* copy_out.c */
command_runner run_copy_to;
/* session_commands.c */
command_runner run_set, run_show, run_discard_all;
command_runner run_begin, run_set_transaction, run_commit, run_rollback;
/* procedures.c */
command_runner run_call;
/* foreign.c */
command_runner run_foreign;
/* user_commands.c */
command_runner run_create_user, run_alter_user, run_drop_user;
