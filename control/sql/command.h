/* Binding: turns a statement's tree into plain data, with names resolved and types checked as in
 * PostgreSQL. Constants are folded, now() and parameters included, so bind anew for each run. */
#pragma once

#include "control/sql/syntax.h"
#include "weir/control/catalog/catalog.h"
#include "weir/dataplane/expr/expr.h"
#include "weir/storage/ingest/ingest.h"

#define DATABASE_NAME "weir"

#define TIME_START INT64_MIN
/* As the end of a range, it takes in infinity and NULL. */
#define TIME_END INT64_MAX

/* Timestamps from `first` up to, but not including, `end`. */
struct time_range {
	datum first;
	datum end;
};

/* What a name in FROM stands for. Exactly one of `table`, `view`, `query` and `columns` is set, or
 * none if there is no such relation. */
struct sql_relation {
	const struct catalog_table *table;
	const char *view;	       /* the text of a SELECT */
	const struct sql_query *query; /* a materialized view's rows; it has no subqueries */
	/* Constant rows. */
	size_t column_count;
	const struct column *columns;
	size_t row_count;
	const struct scalar *cells; /* row after row */
};

/* The session that a statement runs in. All that it hands over outlives the command's arena. */
struct sql_environment {
	/* `schema` is NULL if the statement gave none. `relation` starts cleared. */
	int (*find_relation)(struct sql_environment *environment, const char *schema,
			     const char *name, struct sql_relation *relation, struct error *err);
	/* The files that a pattern matches, as a table. One pattern always gives the same pointer.
	 */
	int (*read_flows)(struct sql_environment *environment, const char *pattern,
			  const struct catalog_table **table, struct error *err);
	/* The rows of a materialized view's closed windows that start in a range. */
	int (*read_closed_windows)(struct sql_environment *environment, const char *name,
				   struct time_range starts, const struct sql_query **rows,
				   struct error *err);
	/* For current_setting(). Returns NULL if there is no such setting. */
	const char *(*find_setting)(struct sql_environment *environment, const char *name);
	const char *user;
	const char *database;
	const char *version; /* for version() */
	const struct zone *zone;
	datum now;
	struct job *job; /* if set, its failure stops the folding of constants */

	/* At least syntax_parameter_count(). Binding replaces each TYPE_COUNT with the type that it
	 * infers. Without `parameters`, a command can be described but not planned or run. */
	size_t parameter_count;
	enum type *parameter_types;
	const struct scalar *parameters;
};

enum sql_kind {
	SQL_EMPTY,
	SQL_SELECT,	     /* query */
	SQL_EXPLAIN,	     /* query, analyze, capture */
	SQL_INSERT,	     /* table, and a query with all its columns; NOT NULL is not checked */
	SQL_COPY_FROM,	     /* copy, and either table or (option CREATE) name and columns */
	SQL_COPY_TO,	     /* copy, query, and table if that is copied whole */
	SQL_CREATE_TABLE,    /* name, columns, options, lenient, and perhaps a query to fill it */
	SQL_DROP_TABLE,	     /* names, lenient, cascades */
	SQL_CREATE_VIEW,     /* name, columns, query, lenient, lateness_us, and its text as value */
	SQL_DROP_VIEW,	     /* names, lenient */
	SQL_ADD_COLUMN,	     /* name, one of columns, lenient, column_lenient */
	SQL_SET_OPTIONS,     /* name, lenient, and options, whose value is NULL to reset one */
	SQL_DELETE,	     /* table, and with a WHERE, a query for CHORE_DELETE */
	SQL_TRUNCATE,	     /* names */
	SQL_SET,	     /* name (NULL for RESET ALL), value (NULL for the default), local */
	SQL_SHOW,	     /* name, which may be "all" */
	SQL_BEGIN,	     /* modes */
	SQL_SET_TRANSACTION, /* modes, and `local` unless they are the session's defaults */
	SQL_COMMIT,
	SQL_ROLLBACK,
	SQL_CREATE_USER, /* name, user */
	SQL_ALTER_USER,	 /* name, user */
	SQL_DROP_USER,	 /* names, lenient */
	SQL_DISCARD_ALL,
	SQL_DEALLOCATE, /* name, or NULL for all */
	SQL_FOREIGN,	/* foreign */
	SQL_CALL,	/* name, arguments */
};

enum sql_switch {
	SWITCH_UNSET,
	SWITCH_OFF,
	SWITCH_ON,
};

struct sql_modes {
	const char *isolation; /* "repeatable read"; NULL if not given */
	enum sql_switch read_only;
};

/* A user is read-only when it is made, or altered, with NOSUPERUSER or by
 * ALTER USER name SET default_transaction_read_only = on. */
struct sql_user {
	bool sets_password;
	const char *password; /* NULL to have none */
	enum sql_switch read_only;
};

struct sql_argument {
	const char *name;  /* NULL unless written as name => value */
	const char *value; /* as text; NULL for NULL */
};

/* The rows that a command reads, for planner.h. */
struct sql_query {
	const struct query *root;
	size_t column_count;
	const struct column *columns;
	size_t subquery_count;
	const struct query *const *subqueries;
	const struct zone *zone;
	datum now;
};

/* `enum sql_kind` lists the fields that each kind sets. */
struct sql_command {
	enum sql_kind kind;
	const char *tag; /* as PostgreSQL words it, without a count: "START TRANSACTION" */
	const struct sql_query *query;
	const struct catalog_table *table;
	const char *name;
	size_t name_count;
	const char *const *names;
	size_t column_count;
	struct table_column *columns; /* without ids */
	size_t option_count;
	const struct table_option *options;
	bool lenient; /* IF EXISTS or IF NOT EXISTS, of the table or user */
	bool column_lenient;
	bool cascades;
	int64_t lateness_us;
	struct copy_options copy; /* settled */
	const bool *force_quote;  /* for each column of a COPY TO */
	bool analyze;
	bool capture;
	const char *value; /* the items of a list are joined by ", " */
	bool local;
	struct sql_modes modes;
	struct sql_user user;
	size_t argument_count;
	const struct sql_argument *arguments;
	const struct foreign_command *foreign;
};

/* The table that a command is to make. */
static inline struct catalog_table command_new_table(const struct sql_command *command)
{
	return (struct catalog_table){.name = command->name,
				      .column_count = command->column_count,
				      .columns = command->columns,
				      .option_count = command->option_count,
				      .options = command->options};
}

/* The command lives in `arena`, and no longer than `syntax`. */
WEIR_MUST_CHECK int sql_bind(const struct syntax *syntax, struct sql_environment *environment,
			     struct arena *arena, struct sql_command *command, struct error *err);

/* Queries for chores, whose columns have no names: a table's rows, and the query of a DELETE of
 * those whose timestamp is before `time`. */
struct sql_query sql_all_rows(const struct catalog_table *table, struct arena *arena);
WEIR_MUST_CHECK int sql_sift_earlier(const struct catalog_table *table, uint32_t column, datum time,
				     struct arena *arena, struct sql_query *query,
				     struct error *err);
