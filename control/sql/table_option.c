/* Binds CREATE TABLE's WITH (...), and ALTER TABLE's SET and RESET. An option is a name and a
 * function that checks its value. */
#include <glib.h>

#include "control/maintain/compaction.h"
#include "control/maintain/retention.h"
#include "control/sql/binder.h"
#include "weir/storage/types/spelling.h"

/* `table` has the columns and all the options. The error needs no position. */
typedef int option_check(const struct catalog_table *table, const char *value, struct error *err);

static int check_distribute_by(const struct catalog_table *table, const char *value,
			       struct error *err)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (strcmp(table->columns[i].name, value) == 0)
			return 0;
	return error_sql(err, "42703",
			 "distribute_by takes one column, and column \"%s\" does not exist", value);
}

static int check_buckets(const struct catalog_table *table, const char *value, struct error *err)
{
	if (!catalog_option(table, "distribute_by"))
		return error_sql(err, "22023", "buckets needs distribute_by");
	if (!g_ascii_string_to_unsigned(value, 10, 1, BUCKETS_MAX, NULL, NULL))
		return error_sql(err, "22023", "buckets takes a number from 1 to %d, not \"%s\"",
				 BUCKETS_MAX, value);
	return 0;
}

static int check_columns(const struct catalog_table *table, const char *option, const char *value,
			 struct error *err)
{
	struct arena arena = {0};
	struct column_positions list;
	int rc = catalog_parse_columns(table, option, value, &arena, &list, err);

	arena_free(&arena);
	return rc;
}

static int check_bloom(const struct catalog_table *table, const char *value, struct error *err)
{
	return check_columns(table, "bloom", value, err);
}

static int check_order(const struct catalog_table *table, const char *value, struct error *err)
{
	bool is_zorder = catalog_option(table, "zorder_by") != NULL;

	if (is_zorder && catalog_option(table, "order_by"))
		return error_sql(err, "22023", "a table takes order_by or zorder_by, but not both");
	return check_columns(table, is_zorder ? "zorder_by" : "order_by", value, err);
}

static int check_flag(const struct catalog_table *table, const char *value, struct error *err)
{
	bool flag;

	(void)table;
	return flag_parse(value, &flag, err);
}

static int check_retention(const struct catalog_table *table, const char *value, struct error *err)
{
	struct retention retention;

	(void)value;
	return retention_find(table, timestamp_now(), &retention, err);
}

static const struct known_option {
	const char *name;
	option_check *check;
	bool is_fixed; /* stored rows depend on it */
} known_options[] = {
	{OPTION_AUTO_COMPACT, check_flag},
	{"bloom", check_bloom},
	{"buckets", check_buckets, true},
	{"distribute_by", check_distribute_by, true},
	{"order_by", check_order},
	{OPTION_RETENTION, check_retention},
	{OPTION_RETENTION_BY, check_retention},
	{"zorder_by", check_order},
};

static int find_option(struct binder *binder, const PgQuery__DefElem *option,
		       const struct known_option **known)
{
	for (size_t i = 0; i < COUNT_OF(known_options) && !*option->defnamespace; i++) {
		*known = &known_options[i];
		if (strcmp((*known)->name, option->defname) == 0)
			return 0;
	}
	return bind_refuse(binder, option->location, "table option \"%s\"", option->defname);
}

static int check_option(struct binder *binder, const struct catalog_table *table,
			const PgQuery__DefElem *option, const char *value)
{
	const struct known_option *known;

	TRY(find_option(binder, option, &known));
	if (!value)
		return bind_fail(binder, option->location, "22023",
				 "table option \"%s\" needs a value", option->defname);
	if (catalog_option(table, option->defname) != value)
		return bind_fail(binder, option->location, "22023",
				 "parameter \"%s\" specified more than once", option->defname);
	TRY_AT(binder, option->location, known->check(table, value, binder->err));
	return 0;
}

/* The grammar takes a bare word for the name of a type. */
static const char *value_of(const PgQuery__Node *node, struct arena *arena)
{
	if (node && NODE_IS(node, TYPE_NAME))
		return builtin_name(node->type_name->names, node->type_name->n_names);
	return node ? node_text(node, arena) : NULL;
}

static void read_options(struct binder *binder, PgQuery__Node *const *nodes, size_t count,
			 struct sql_command *command)
{
	struct table_option *options = ARENA_NEW(binder->arena, struct table_option, count);

	for (size_t i = 0; i < count; i++)
		options[i] =
			(struct table_option){nodes[i]->def_elem->defname,
					      value_of(nodes[i]->def_elem->arg, binder->arena)};
	command->options = options;
	command->option_count = count;
}

int bind_table_options(struct binder *binder, PgQuery__Node *const *nodes, size_t count,
		       struct sql_command *command)
{
	read_options(binder, nodes, count, command);

	struct catalog_table table = command_new_table(command);

	for (size_t i = 0; i < count; i++)
		TRY(check_option(binder, &table, nodes[i]->def_elem, command->options[i].value));
	return 0;
}

/* catalog_option() finds the first of a name, so the new options go before the old. */
static struct catalog_table with_changes(struct catalog_table table,
					 const struct sql_command *command, struct arena *arena)
{
	struct table_option *options =
		ARENA_NEW(arena, struct table_option, command->option_count + table.option_count);

	for (size_t i = 0; i < command->option_count + table.option_count; i++)
		options[i] = i < command->option_count ? command->options[i]
						       : table.options[i - command->option_count];
	table.options = options;
	table.option_count += command->option_count;
	return table;
}

int bind_option_change(struct binder *binder, const PgQuery__List *list, bool resets,
		       struct sql_command *command)
{
	struct sql_relation relation = {0};
	const struct known_option *known;

	read_options(binder, list->items, list->n_items, command);
	TRY(binder->environment->find_relation(binder->environment, "public", command->name,
					       &relation, binder->err));
	for (size_t i = 0; i < list->n_items; i++) {
		const PgQuery__DefElem *option = list->items[i]->def_elem;

		TRY(find_option(binder, option, &known));
		if (known->is_fixed)
			return bind_fail(binder, option->location, SQLSTATE_UNSUPPORTED,
					 "%s cannot be changed; copy the rows with CREATE TABLE "
					 "... WITH (...) AS",
					 known->name);
		if (resets && option->arg)
			return bind_fail(binder, NO_LOCATION, "42601",
					 "RESET must not include values for parameters");
	}
	if (resets || !relation.table)
		return 0;

	struct catalog_table table = with_changes(*relation.table, command, binder->arena);

	for (size_t i = 0; i < list->n_items; i++)
		TRY(check_option(binder, &table, list->items[i]->def_elem,
				 command->options[i].value));
	return 0;
}
