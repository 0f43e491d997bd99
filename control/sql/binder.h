/* What the parts of the binder share. Everything that they make lives in the binder's arena. */
#pragma once

#include "control/sql/command.h"
#include "control/sql/query.h"
#include "control/sql/tree.h"
#include "weir/dataplane/expr/build.h"

/* PostgreSQL's limit. */
#define TARGETS_MAX 1664

/* Remembers something of the node that an expression came from. */
struct origin {
	const void *key;
	const char *name;
	int location;
};

struct binder {
	struct arena *arena;
	struct error *err;
	struct expr_builder build;
	struct sql_environment *environment;
	const char *text; /* of the statement */
	bool defines_view;
	size_t subquery_count;
	const struct query **subqueries;
	bool *subquery_is_scalar;
	uint64_t expr_weight; /* the sizes of all expressions and their parts, added up */
	size_t origin_count;
	struct origin *origins;
};

/* binder.c: errors, names and types. */

/* Gives the error that is already worded a position, unless it has one. */
void binder_point(struct binder *binder, int location);

#define bind_fail(binder, location, sqlstate, ...)                                                 \
	(error_word_sql((binder)->err, sqlstate, __VA_ARGS__), binder_point(binder, location),     \
	 -EINVAL)
#define bind_refuse(binder, location, format, ...)                                                 \
	bind_fail(binder, location, SQLSTATE_UNSUPPORTED, format " is not supported", ##__VA_ARGS__)
/* As TRY(), and gives the error a position. */
#define TRY_AT(binder, location, call)                                                             \
	do {                                                                                       \
		int located_rc = (call);                                                           \
		if (located_rc < 0) {                                                              \
			binder_point(binder, location);                                            \
			return located_rc;                                                         \
		}                                                                                  \
	} while (0)

void origin_add(struct binder *binder, struct origin origin);
/* Returns an origin with no name or location if there is none. */
struct origin origin_find(const struct binder *binder, const void *key);

int bind_type(struct binder *binder, const PgQuery__TypeName *name, enum type *type,
	      int32_t *modifier);
/* Fails if there is no such relation. */
int bind_relation(struct binder *binder, const PgQuery__RangeVar *name,
		  struct sql_relation *relation);
/* An option that is true if it has no value. */
int bind_flag(struct binder *binder, const PgQuery__DefElem *option, bool *flag);
/* Makes an untyped expression text. */
int bind_default_type(struct binder *binder, const struct expr **expr);
/* Whether it holds a $n that has no value, as when a statement is only being described. */
bool bind_awaits_parameter(const struct expr *expr);
/* Fails if a list has more than `limit` columns. */
int bind_check_width(struct binder *binder, size_t width, size_t limit);

/* scope.c: the names that an expression can see. */

struct named_column {
	const char *name;
	const char *range; /* for messages */
	uint32_t index;
};

struct column_list {
	size_t count;
	struct named_column *items;
};

/* A table, subquery or join that has a name. */
struct range {
	const char *name;
	const char *schema; /* NULL for an alias */
	struct column_list columns;
};

/* An item of FROM, or all of them. */
struct from_item {
	const struct query *query;
	struct column_list columns; /* those that * gives, and that need no range's name */
	size_t range_count;
	struct range *ranges;
	struct ordering ordering; /* the order that a subquery asked for; it cuts nothing */
};

/* A query that WITH has named. */
struct common_table {
	const char *name;
	struct from_item item;
	struct query *shared;
	const struct common_table *earlier;
};

/* What an aggregate or a grouping() call stands for. Until the query is grouped, expressions read
 * slot n as the nth column past those of FROM. */
struct slot {
	bool is_grouping; /* then only the arguments are set */
	int location;
	struct query_aggregate aggregate;
};

struct slots {
	size_t count;
	struct slot *items;
};

/* A SELECT's one hop(). Until hop_lift(), expressions read its window as `start`. */
struct hop_call {
	const struct expr *start; /* absent if there is none */
	const struct expr *time;
	struct hop hop;
};

struct scope {
	const struct scope *outer;
	const struct common_table *common_tables;
	const struct from_item *from; /* may be absent */
	struct slots *slots;	      /* absent where aggregates are not allowed */
	struct hop_call *hop;	      /* absent where hop() is not allowed */
	const char *clause;	      /* for messages: "WHERE"; NULL inside an aggregate */
};

/* A scope for a clause that allows no aggregates, and no hop(). */
struct scope scope_for(const struct scope *scope, const char *clause);
/* A scope inside `outer`, which may be absent, with no columns of its own. */
struct scope scope_within(const struct scope *outer);
/* Sets `column` to the last of that name, and returns how many there are. */
size_t columns_find(const struct column_list *columns, const char *name,
		    const struct named_column **column);
const struct range *ranges_find(const struct from_item *from, const char *name);
bool is_star(const PgQuery__Node *node);
int bind_column(struct binder *binder, const struct scope *scope,
		const PgQuery__ColumnRef *reference, const struct expr **result);
/* The columns of * or name.* */
int bind_star(struct binder *binder, const struct scope *scope, const PgQuery__ColumnRef *reference,
	      const struct column_list **columns);
const struct expr *bind_named_column(struct binder *binder, const struct scope *scope,
				     const struct named_column *column, int location);

/* expression.c, comparison.c, array.c, function.c, aggregate.c and subquery.c. */

int bind_expr(struct binder *binder, const struct scope *scope, const PgQuery__Node *node,
	      const struct expr **result);
int bind_exprs(struct binder *binder, const struct scope *scope, PgQuery__Node *const *nodes,
	       size_t count, const struct expr ***results);
/* Fails if the statement has no such parameter. */
int bind_parameter_index(struct binder *binder, const PgQuery__ParamRef *reference, size_t *index);
/* Gives NULL if there is no node. */
int bind_condition(struct binder *binder, const struct scope *scope, const char *clause,
		   const PgQuery__Node *node, const struct expr **result);
/* Where to report the error of an operator or call: at a literal, if it is bad input. */
int operand_location(const struct binder *binder, PgQuery__Node *const *operands, size_t count,
		     int location);
/* The name of an output column that has no alias. Call it once the node is bound. */
const char *default_column_name(const struct binder *binder, const PgQuery__Node *node);

/* A row's members, or else the node alone. */
int bind_row(struct binder *binder, const struct scope *scope, PgQuery__Node *node,
	     const struct expr ***members, size_t *count);
int bind_operator(struct binder *binder, const struct scope *scope, const PgQuery__AExpr *node,
		  const struct expr **result);
/* `will_cast` says that the caller gives the elements their type. */
int bind_array(struct binder *binder, const struct scope *scope, const PgQuery__Node *node,
	       bool will_cast, struct expr_list *elements);
int bind_call(struct binder *binder, const struct scope *scope, const PgQuery__FuncCall *call,
	      const struct expr **result);
int bind_value_function(struct binder *binder, const PgQuery__SQLValueFunction *function,
			const struct expr **result);
const char *value_function_name(const PgQuery__SQLValueFunction *function);
bool is_aggregate_name(const char *name);
int bind_aggregate(struct binder *binder, const struct scope *scope, const char *name,
		   const PgQuery__FuncCall *node, const struct expr **result);
int bind_grouping_call(struct binder *binder, const struct scope *scope,
		       const PgQuery__GroupingFunc *call, const struct expr **result);
int bind_subquery(struct binder *binder, const struct scope *scope, const PgQuery__SubLink *link,
		  const struct expr **result);

/* window_call.c */

bool is_window_name(const char *name);
int bind_window(struct binder *binder, const struct scope *scope, const char *name,
		const PgQuery__FuncCall *call, const struct expr **result);
/* Gives the rows in their windows, if hop() was called, and has the expressions read those. */
const struct query *hop_lift(struct binder *binder, const struct hop_call *call,
			     const struct query *rows, const struct expr **exprs, size_t count);

/* selection.c, select.c, from.c, join.c, group_by.c and set_operation.c. */

/* A query whose last projection, order and limit are yet to be applied, so that whoever reads it
 * can still give its literals their types. */
struct selection {
	const struct query *source;
	size_t count;
	const struct expr **exprs;
	const char **names;
	struct ordering ordering;
};

/* All the columns of a query. */
struct selection selection_of(struct binder *binder, const struct query *query, const char **names);
struct selection selection_of_table(struct binder *binder, const struct catalog_table *table);
/* Applies the offset and limit, so that expressions added later see no row that they cut. */
void selection_cut(struct binder *binder, struct selection *selection);
/* Gives untyped columns the type text. */
int selection_type(struct binder *binder, struct selection *selection);
/* The rows, in no order. */
const struct query *selection_rows(struct binder *binder, struct selection *selection);
/* The rows, as an item of FROM with no name. */
int selection_item(struct binder *binder, struct selection *selection, struct from_item *item);
/* The rows in their order, as what a command reads. */
int selection_finish(struct binder *binder, struct selection *selection,
		     const struct sql_query **result);

/* `outer` may be absent. */
int bind_select(struct binder *binder, const struct scope *outer, const PgQuery__SelectStmt *select,
		struct selection *selection);
/* As bind_select(), and refuses any other statement. */
int bind_select_node(struct binder *binder, const struct scope *outer, const PgQuery__Node *node,
		     struct selection *selection);
/* Finds the output column that an item of ORDER BY or GROUP BY names or numbers. Sets `target` to
 * NULL if the item is an expression. */
int bind_target_reference(struct binder *binder, const char *clause, const PgQuery__Node *node,
			  struct selection *selection, const struct expr **target);
/* Adds the clause's queries, if there is one, to the scope. */
int bind_with(struct binder *binder, struct scope *scope, const PgQuery__WithClause *with);
int bind_from(struct binder *binder, const struct scope *scope, PgQuery__Node *const *nodes,
	      size_t count, struct from_item *from);
int bind_from_item(struct binder *binder, const struct scope *scope, const PgQuery__Node *node,
		   struct from_item *item);
/* Leaves the join's alias to the caller. */
int bind_join(struct binder *binder, const struct scope *scope, const PgQuery__JoinExpr *join,
	      struct from_item *item);
/* `result` may be one of the two. */
int cross_join(struct binder *binder, const struct from_item *left, const struct from_item *right,
	       struct from_item *result);
/* The selection, which reads the scope's columns and slots, comes to read the groups. */
int bind_group_by(struct binder *binder, const struct scope *scope,
		  const PgQuery__SelectStmt *select, const struct expr *having,
		  struct selection *selection);
int bind_set_operation(struct binder *binder, const struct scope *scope,
		       const PgQuery__SelectStmt *select, struct selection *selection);
int bind_values(struct binder *binder, const struct scope *scope, const PgQuery__SelectStmt *select,
		struct selection *selection);
/* Rows of expressions that read no column, row after row. Each column has one type. */
const struct query *rows_of_exprs(struct binder *binder, const struct expr **cells, size_t width,
				  size_t row_count);
/* The number of columns of VALUES. */
int bind_values_width(struct binder *binder, const PgQuery__SelectStmt *select, size_t *width);

/* command.c, table_command.c, table_option.c, insert.c, removal.c, copy.c and session_command.c:
 * each fills in a command. */

int bind_query(struct binder *binder, const PgQuery__Node *node, const struct sql_query **query);

/* Refuses a schema that cannot hold a table. */
int bind_schema(struct binder *binder, const char *schema, int location);
/* The name of a table that need not exist. */
int bind_table_name(struct binder *binder, const PgQuery__RangeVar *name, const char **result);
int bind_dropped_names(struct binder *binder, const PgQuery__DropStmt *drop, const char ***names);
/* Adds a column to the command's. */
int bind_column_definition(struct binder *binder, const PgQuery__Node *node,
			   struct sql_command *command);
/* Fails unless the name is a table's. */
int bind_table(struct binder *binder, const PgQuery__RangeVar *name,
	       const struct catalog_table **table);
/* Finds a table's column, and refuses one that `listed` has already. */
int bind_table_column(struct binder *binder, const struct catalog_table *table, const char *name,
		      int location, bool *listed, uint32_t *index);
/* The command has its columns. */
int bind_table_options(struct binder *binder, PgQuery__Node *const *nodes, size_t count,
		       struct sql_command *command);
/* ALTER TABLE's SET or RESET. The command has the table's name. */
int bind_option_change(struct binder *binder, const PgQuery__List *list, bool resets,
		       struct sql_command *command);
int bind_create_table(struct binder *binder, const PgQuery__CreateStmt *create,
		      struct sql_command *command);
/* Sets the name and columns of a table whose list of columns is given as text. */
int bind_new_table(struct binder *binder, const PgQuery__RangeVar *name, const char *columns,
		   struct sql_command *command);
int bind_create_table_as(struct binder *binder, const PgQuery__CreateTableAsStmt *create,
			 struct sql_command *command);
int bind_alter_table(struct binder *binder, const PgQuery__AlterTableStmt *alter,
		     struct sql_command *command);
int bind_drop(struct binder *binder, const PgQuery__DropStmt *drop, struct sql_command *command);
int bind_insert(struct binder *binder, const PgQuery__InsertStmt *insert,
		struct sql_command *command);
int bind_delete(struct binder *binder, const PgQuery__DeleteStmt *delete,
		struct sql_command *command);
int bind_truncate(struct binder *binder, const PgQuery__TruncateStmt *truncate,
		  struct sql_command *command);
int bind_copy(struct binder *binder, const PgQuery__CopyStmt *copy, struct sql_command *command);
/* Any statement that concerns no table. */
int bind_session_command(struct binder *binder, const PgQuery__Node *node,
			 struct sql_command *command);

/* view_command.c */

/* Makes the command of a CREATE TABLE AS that of a view. */
int bind_view_options(struct binder *binder, const PgQuery__IntoClause *into,
		      struct sql_command *command);
/* Fails if a view is being defined, and the function's value may change from run to run. */
int bind_check_steady(struct binder *binder, const char *function, int location);
struct selection selection_of_view(struct binder *binder, const struct sql_query *view);
int bind_closed_windows(struct binder *binder, const PgQuery__FuncCall *call,
			struct selection *selection);
