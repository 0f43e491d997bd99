/* Binds CREATE TABLE's WITH (...). An option is a name and a function that checks its value. */
#include <glib.h>

#include "control/sql/binder.h"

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

static const struct known_option {
	const char *name;
	option_check *check;
} known_options[] = {
	{"bloom", check_bloom},
	{"buckets", check_buckets},
	{"distribute_by", check_distribute_by},
	{"order_by", check_order},
	{"zorder_by", check_order},
};

static int check_option(struct binder *binder, const struct catalog_table *table,
			const PgQuery__DefElem *option, const char *value)
{
	for (size_t i = 0; i < COUNT_OF(known_options) && !*option->defnamespace; i++) {
		if (strcmp(known_options[i].name, option->defname) != 0)
			continue;
		if (!value)
			return bind_fail(binder, option->location, "22023",
					 "table option \"%s\" needs a value", option->defname);
		if (catalog_option(table, option->defname) != value)
			return bind_fail(binder, option->location, "22023",
					 "parameter \"%s\" specified more than once",
					 option->defname);
		TRY_AT(binder, option->location, known_options[i].check(table, value, binder->err));
		return 0;
	}
	return bind_refuse(binder, option->location, "table option \"%s\"", option->defname);
}

/* The grammar takes a bare word for the name of a type. */
static const char *value_of(const PgQuery__Node *node, struct arena *arena)
{
	if (node && NODE_IS(node, TYPE_NAME))
		return builtin_name(node->type_name->names, node->type_name->n_names);
	return node ? node_text(node, arena) : NULL;
}

int bind_table_options(struct binder *binder, PgQuery__Node *const *nodes, size_t count,
		       struct sql_command *command)
{
	struct table_option *options = ARENA_NEW(binder->arena, struct table_option, count);

	for (size_t i = 0; i < count; i++)
		options[i] =
			(struct table_option){nodes[i]->def_elem->defname,
					      value_of(nodes[i]->def_elem->arg, binder->arena)};
	command->options = options;
	command->option_count = count;

	struct catalog_table table = command_new_table(command);

	for (size_t i = 0; i < count; i++)
		TRY(check_option(binder, &table, nodes[i]->def_elem, options[i].value));
	return 0;
}
