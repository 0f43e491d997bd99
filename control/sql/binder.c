/* Small things that all of the binder uses: error positions, and the names of types and tables. */
#include "control/sql/binder.h"

#include <glib.h>

#include "weir/storage/types/spelling.h"

#define TYPE_MODIFIERS_MAX 2

/* PostgreSQL's types that Weir lacks, as the grammar spells them. */
static const char *const missing_types[] = {
	"bigserial", "bit",	  "box",	  "bpchar",    "bytea",	      "char",
	"circle",    "daterange", "int4range",	  "int8range", "json",	      "jsonb",
	"line",	     "lseg",	  "macaddr",	  "macaddr8",  "money",	      "name",
	"numrange",  "oid",	  "path",	  "pg_lsn",    "point",	      "polygon",
	"record",    "regclass",  "regnamespace", "regproc",   "regrole",     "regtype",
	"serial",    "serial2",	  "serial4",	  "serial8",   "smallserial", "time",
	"timetz",    "tsquery",	  "tsrange",	  "tstzrange", "tsvector",    "unknown",
	"uuid",	     "varbit",	  "xid",	  "xml",       NULL,
};

void binder_point(struct binder *binder, int location)
{
	if (!binder->err->position)
		binder->err->position = location + 1;
}

void origin_add(struct binder *binder, struct origin origin)
{
	LIST_PUSH(binder->arena, binder->origins, binder->origin_count, origin);
}

struct origin origin_find(const struct binder *binder, const void *key)
{
	for (size_t i = binder->origin_count; i-- > 0;)
		if (binder->origins[i].key == key)
			return binder->origins[i];
	return (struct origin){.location = NO_LOCATION};
}

static int bind_modifier(struct binder *binder, const PgQuery__TypeName *name, enum type type,
			 int32_t *modifier)
{
	int32_t numbers[TYPE_MODIFIERS_MAX];

	*modifier = TYPE_NO_MODIFIER;
	if (!name->n_typmods)
		return 0;
	if (name->n_typmods > TYPE_MODIFIERS_MAX)
		return bind_fail(binder, name->location, "22023", "invalid type modifier");
	for (size_t i = 0; i < name->n_typmods; i++) {
		const PgQuery__Node *node = name->typmods[i];

		if (!NODE_IS(node, A_CONST) ||
		    node->a_const->val_case != PG_QUERY__A__CONST__VAL_IVAL)
			return bind_fail(binder, name->location, "42601",
					 "type modifiers must be whole numbers");
		numbers[i] = node->a_const->ival->ival;
	}
	TRY_AT(binder, name->location,
	       type_make_modifier(type, numbers, name->n_typmods, modifier, binder->err));
	return 0;
}

int bind_type(struct binder *binder, const PgQuery__TypeName *name, enum type *type,
	      int32_t *modifier)
{
	const char *word = builtin_name(name->names, name->n_names);

	if (!word || name->setof || name->pct_type)
		return bind_refuse(binder, name->location, "a type that is not built in");
	if (name->n_array_bounds)
		return bind_refuse(binder, name->location, "an array outside ANY or ALL");
	if (type_find(word, type))
		return bind_modifier(binder, name, *type, modifier);
	if (strcmp(word, "bpchar") == 0)
		return bind_fail(binder, name->location, SQLSTATE_UNSUPPORTED,
				 "type character is not supported; use text or varchar");
	if (g_strv_contains(missing_types, word))
		return bind_refuse(binder, name->location, "type %s", word);
	return bind_fail(binder, name->location, "42704", "type \"%s\" does not exist", word);
}

int bind_relation(struct binder *binder, const PgQuery__RangeVar *name,
		  struct sql_relation *relation)
{
	struct sql_environment *environment = binder->environment;
	const char *schema = *name->schemaname ? name->schemaname : NULL;

	if (*name->catalogname && strcmp(name->catalogname, environment->database) != 0)
		return bind_refuse(binder, name->location, "a reference to another database");
	*relation = (struct sql_relation){0};
	TRY_AT(binder, name->location,
	       environment->find_relation(environment, schema, name->relname, relation,
					  binder->err));
	if (relation->table || relation->view || relation->query || relation->columns)
		return 0;
	return bind_fail(binder, name->location, "42P01", "relation \"%s%s%s\" does not exist",
			 name->schemaname, schema ? "." : "", name->relname);
}

int bind_flag(struct binder *binder, const PgQuery__DefElem *option, bool *flag)
{
	const char *text = option->arg ? node_text(option->arg, binder->arena) : "true";

	if (!text || flag_parse(text, flag, binder->err) < 0)
		return bind_fail(binder, NO_LOCATION, "42601", "%s requires a Boolean value",
				 option->defname);
	return 0;
}

int bind_default_type(struct binder *binder, const struct expr **expr)
{
	if (!(*expr)->untyped)
		return 0;
	return build_cast(&binder->build, *expr, TYPE_TEXT, TYPE_NO_MODIFIER, CAST_IMPLICIT, expr);
}

int bind_check_width(struct binder *binder, size_t width, size_t limit)
{
	if (width > limit)
		return bind_fail(binder, NO_LOCATION, "54011",
				 "a list of columns can have at most %zu entries", limit);
	return query_check_memory(binder->arena, binder->err);
}

bool bind_awaits_parameter(const struct expr *expr)
{
	for (size_t i = 0; i < expr->argument_count; i++)
		if (bind_awaits_parameter(expr->arguments[i]))
			return true;
	return expr->kind == EXPR_PARAMETER && expr->index < SUBQUERY_FIRST;
}
