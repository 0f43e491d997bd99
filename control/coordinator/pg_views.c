/* The parts of pg_catalog and information_schema that clients read, with PostgreSQL's names.
 * docs/clients.md lists them. */
#include "control/coordinator/views.h"

#define FIRST_VIEW_OID 12000
#define FIRST_TABLE_OID 16384
#define DATABASE_OID 5
#define ENCODING_UTF8 6
/* PostgreSQL's modifiers of varchar and numeric count a header of this size. */
#define MODIFIER_OFFSET 4

static const struct schema {
	const char *name;
	datum oid;
} schemas[] = {
	{"pg_catalog", 11}, {"public", 2200}, {"information_schema", 11000}, {"weir", 11001}};

/* A table, a standing view or a system view. */
struct relation {
	datum oid;
	const char *schema;
	const char *name;
	const char *kind; /* as pg_class.relkind */
};

/* One of the two is set. */
struct visitor {
	void (*relation)(struct view_rows *rows, const struct relation *relation);
	void (*column)(struct view_rows *rows, const struct relation *relation,
		       const struct table_column *column, datum number);
};

static int visit(struct view_rows *rows, struct visitor visitor, struct error *err)
{
	const struct catalog_table *tables;
	const struct system_view *view;
	size_t count;

	TRY(catalog_list_kinds(rows->snapshot, 1U << TABLE_PLAIN | 1U << TABLE_VIEW, &tables,
			       &count, err));
	for (const struct catalog_table *table = tables; count--; table++) {
		struct relation relation = {FIRST_TABLE_OID + table->id, "public", table->name,
					    table->kind == TABLE_VIEW ? "m" : "r"};

		if (visitor.relation)
			visitor.relation(rows, &relation);
		for (size_t i = 0; visitor.column && i < table->column_count; i++)
			visitor.column(rows, &relation, &table->columns[i], i + 1);
	}
	for (size_t index = 0; (view = system_view_at(index)); index++) {
		struct relation relation = {FIRST_VIEW_OID + index, view->schema, view->name, "v"};

		if (visitor.relation)
			visitor.relation(rows, &relation);
		for (size_t i = 0; visitor.column && i < view->column_count; i++)
			visitor.column(rows, &relation,
				       &(struct table_column){view->columns[i].name,
							      view->columns[i].type,
							      TYPE_NO_MODIFIER},
				       i + 1);
	}
	return 0;
}

static datum schema_oid(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(schemas); i++)
		if (strcmp(schemas[i].name, name) == 0)
			return schemas[i].oid;
	return 0;
}

static void add_optional(struct view_rows *rows, bool present, datum value)
{
	if (present)
		view_add_datum(rows, value);
	else
		view_add_null(rows);
}

static const struct column schemata_columns[] = {{"catalog_name", TYPE_TEXT},
						 {"schema_name", TYPE_TEXT}};

static int fill_schemata(struct view_rows *rows, struct error *err)
{
	(void)err;
	for (size_t i = 0; i < COUNT_OF(schemas); i++) {
		view_add_text(rows, DATABASE_NAME);
		view_add_text(rows, schemas[i].name);
	}
	return 0;
}

static const struct column tables_columns[] = {
	{"table_catalog", TYPE_TEXT},
	{"table_schema", TYPE_TEXT},
	{"table_name", TYPE_TEXT},
	{"table_type", TYPE_TEXT},
};

static void add_full_name(struct view_rows *rows, const struct relation *relation)
{
	view_add_text(rows, DATABASE_NAME);
	view_add_text(rows, relation->schema);
	view_add_text(rows, relation->name);
}

static void add_table(struct view_rows *rows, const struct relation *relation)
{
	add_full_name(rows, relation);
	view_add_text(rows, *relation->kind == 'r' ? "BASE TABLE" : "VIEW");
}

static int fill_tables(struct view_rows *rows, struct error *err)
{
	return visit(rows, (struct visitor){add_table}, err);
}

static const struct column columns_columns[] = {
	{"table_catalog", TYPE_TEXT},
	{"table_schema", TYPE_TEXT},
	{"table_name", TYPE_TEXT},
	{"column_name", TYPE_TEXT},
	{"ordinal_position", TYPE_INT4},
	{"column_default", TYPE_TEXT},
	{"is_nullable", TYPE_TEXT},
	{"data_type", TYPE_TEXT},
	{"character_maximum_length", TYPE_INT4},
	{"numeric_precision", TYPE_INT4},
	{"numeric_scale", TYPE_INT4},
	{"udt_name", TYPE_TEXT},
};

/* In bits, except for numeric. */
static void add_precision_and_scale(struct view_rows *rows, const struct table_column *column)
{
	static const uint8_t bits[TYPE_COUNT] = {[TYPE_INT2] = 16,
						 [TYPE_INT4] = 32,
						 [TYPE_INT8] = 64,
						 [TYPE_FLOAT4] = 24,
						 [TYPE_FLOAT8] = 53};
	int32_t packed = column->modifier - MODIFIER_OFFSET;

	if (column->type == TYPE_NUMERIC && column->modifier != TYPE_NO_MODIFIER) {
		view_add_datum(rows, packed >> 16);
		view_add_datum(rows, packed & UINT16_MAX);
	} else {
		add_optional(rows, bits[column->type], bits[column->type]);
		add_optional(rows, bits[column->type] && !type_is_float(column->type), 0);
	}
}

static void add_column(struct view_rows *rows, const struct relation *relation,
		       const struct table_column *column, datum number)
{
	add_full_name(rows, relation);
	view_add_text(rows, column->name);
	view_add_datum(rows, number);
	view_add_null(rows);
	view_add_text(rows, column->not_null ? "NO" : "YES");
	view_add_text(rows, type_name(column->type));
	add_optional(rows, column->type == TYPE_VARCHAR && column->modifier != TYPE_NO_MODIFIER,
		     column->modifier - MODIFIER_OFFSET);
	add_precision_and_scale(rows, column);
	view_add_text(rows, type_short_name(column->type));
}

static int fill_columns(struct view_rows *rows, struct error *err)
{
	return visit(rows, (struct visitor){.column = add_column}, err);
}

static const struct column namespace_columns[] = {{"oid", TYPE_INT8}, {"nspname", TYPE_TEXT}};

static int fill_namespace(struct view_rows *rows, struct error *err)
{
	(void)err;
	for (size_t i = 0; i < COUNT_OF(schemas); i++) {
		view_add_datum(rows, schemas[i].oid);
		view_add_text(rows, schemas[i].name);
	}
	return 0;
}

static const struct column class_columns[] = {
	{"oid", TYPE_INT8},   {"relname", TYPE_TEXT},	     {"relnamespace", TYPE_INT8},
	{"relam", TYPE_INT8}, {"relpersistence", TYPE_TEXT}, {"relkind", TYPE_TEXT},
};

static void add_class(struct view_rows *rows, const struct relation *relation)
{
	view_add_datum(rows, relation->oid);
	view_add_text(rows, relation->name);
	view_add_datum(rows, schema_oid(relation->schema));
	view_add_datum(rows, 0);
	view_add_text(rows, "p");
	view_add_text(rows, relation->kind);
}

static int fill_class(struct view_rows *rows, struct error *err)
{
	return visit(rows, (struct visitor){add_class}, err);
}

/* formatted_type stands in for format_type(), which Weir lacks. */
static const struct column attribute_columns[] = {
	{"attrelid", TYPE_INT8},   {"attname", TYPE_TEXT},	{"atttypid", TYPE_INT8},
	{"attlen", TYPE_INT2},	   {"attnum", TYPE_INT2},	{"atttypmod", TYPE_INT4},
	{"attnotnull", TYPE_BOOL}, {"attisdropped", TYPE_BOOL}, {"formatted_type", TYPE_TEXT},
};

static void add_attribute(struct view_rows *rows, const struct relation *relation,
			  const struct table_column *column, datum number)
{
	struct buffer name = {0};

	view_add_datum(rows, relation->oid);
	view_add_text(rows, column->name);
	view_add_datum(rows, type_oid(column->type));
	view_add_datum(rows, type_length(column->type));
	view_add_datum(rows, number);
	view_add_datum(rows, column->modifier);
	view_add_datum(rows, column->not_null);
	view_add_datum(rows, false);
	type_format(column->type, column->modifier, &name);
	view_add_datum(rows, datum_from_text(rows->arena, name.data, name.size));
	buffer_free(&name);
}

static int fill_attribute(struct view_rows *rows, struct error *err)
{
	return visit(rows, (struct visitor){.column = add_attribute}, err);
}

static const struct column type_columns[] = {
	{"oid", TYPE_INT8},    {"typname", TYPE_TEXT}, {"typnamespace", TYPE_INT8},
	{"typlen", TYPE_INT2}, {"typtype", TYPE_TEXT},
};

static int fill_type(struct view_rows *rows, struct error *err)
{
	(void)err;
	for (enum type type = 0; type < TYPE_COUNT; type++) {
		view_add_datum(rows, type_oid(type));
		view_add_text(rows, type_short_name(type));
		view_add_datum(rows, schema_oid("pg_catalog"));
		view_add_datum(rows, type_length(type));
		view_add_text(rows, "b");
	}
	return 0;
}

static const struct column pg_tables_columns[] = {{"schemaname", TYPE_TEXT},
						  {"tablename", TYPE_TEXT}};

static void add_pg_table(struct view_rows *rows, const struct relation *relation)
{
	if (*relation->kind != 'r')
		return;
	view_add_text(rows, relation->schema);
	view_add_text(rows, relation->name);
}

static int fill_pg_tables(struct view_rows *rows, struct error *err)
{
	return visit(rows, (struct visitor){add_pg_table}, err);
}

/* read_only is Weir's own. */
static const struct column roles_columns[] = {
	{"rolname", TYPE_TEXT},	    {"rolsuper", TYPE_BOOL},  {"rolcreaterole", TYPE_BOOL},
	{"rolcanlogin", TYPE_BOOL}, {"read_only", TYPE_BOOL},
};

static int fill_roles(struct view_rows *rows, struct error *err)
{
	const struct database *database = rows->session->database;
	struct catalog_user *users;
	size_t count;

	TRY(catalog_list_users(database->catalog, rows->arena, &users, &count, err));
	for (size_t i = 0; i < count; i++) {
		bool is_administrator = g_strcmp0(users[i].name, database->administrator) == 0;

		view_add_text(rows, users[i].name);
		view_add_datum(rows, is_administrator);
		view_add_datum(rows, is_administrator);
		view_add_datum(rows, users[i].verifier != NULL);
		view_add_datum(rows, users[i].read_only);
	}
	return 0;
}

static const struct column database_columns[] = {
	{"oid", TYPE_INT8},	     {"datname", TYPE_TEXT},  {"encoding", TYPE_INT4},
	{"datcollate", TYPE_TEXT},   {"datctype", TYPE_TEXT}, {"datistemplate", TYPE_BOOL},
	{"datallowconn", TYPE_BOOL},
};

static int fill_database(struct view_rows *rows, struct error *err)
{
	(void)err;
	view_add_datum(rows, DATABASE_OID);
	view_add_text(rows, DATABASE_NAME);
	view_add_datum(rows, ENCODING_UTF8);
	view_add_text(rows, "C");
	view_add_text(rows, "C");
	view_add_datum(rows, false);
	view_add_datum(rows, true);
	return 0;
}

static const struct column am_columns[] = {{"oid", TYPE_INT8}, {"amname", TYPE_TEXT}};
static const struct column extension_columns[] = {
	{"oid", TYPE_INT8}, {"extname", TYPE_TEXT}, {"extversion", TYPE_TEXT}};

const struct system_view pg_views[] = {
	{"information_schema", "columns", VIEW_COLUMNS(columns_columns), fill_columns},
	{"information_schema", "schemata", VIEW_COLUMNS(schemata_columns), fill_schemata},
	{"information_schema", "tables", VIEW_COLUMNS(tables_columns), fill_tables},
	{"pg_catalog", "pg_am", VIEW_COLUMNS(am_columns)},
	{"pg_catalog", "pg_attribute", VIEW_COLUMNS(attribute_columns), fill_attribute},
	{"pg_catalog", "pg_class", VIEW_COLUMNS(class_columns), fill_class},
	{"pg_catalog", "pg_database", VIEW_COLUMNS(database_columns), fill_database},
	{"pg_catalog", "pg_extension", VIEW_COLUMNS(extension_columns)},
	{"pg_catalog", "pg_namespace", VIEW_COLUMNS(namespace_columns), fill_namespace},
	{"pg_catalog", "pg_roles", VIEW_COLUMNS(roles_columns), fill_roles},
	{"pg_catalog", "pg_tables", VIEW_COLUMNS(pg_tables_columns), fill_pg_tables},
	{"pg_catalog", "pg_type", VIEW_COLUMNS(type_columns), fill_type},
	{0},
};
