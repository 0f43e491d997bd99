#include "tests/control/sharing/fixture.h"

static const struct table_column mixed_columns[] = {
	{"ts", TYPE_TIMESTAMPTZ, -1}, {"a", TYPE_INT2, -1},    {"b", TYPE_INT4, -1},
	{"c", TYPE_INT8, -1},	      {"s", TYPE_TEXT, -1},    {"ip", TYPE_INET, -1},
	{"f", TYPE_FLOAT8, -1},	      {"n", TYPE_NUMERIC, -1}, {"ok", TYPE_BOOL, -1},
};
static const struct table_column car_columns[] = {
	{"ts", TYPE_TIMESTAMPTZ, -1},
	{"colour", TYPE_TEXT, -1},
	{"speed", TYPE_INT2, -1},
};
static const struct table_column event_columns[] = {
	{"ts", TYPE_TIMESTAMPTZ, -1}, {"inout_id", TYPE_INT8, -1}, {"dev_id", TYPE_INT8, -1},
	{"src_ip", TYPE_INET, -1},    {"dst_ip", TYPE_INET, -1},   {"src_port", TYPE_INT4, -1},
	{"dst_port", TYPE_INT4, -1},  {"proto", TYPE_INT2, -1},	   {"bytes", TYPE_INT8, -1},
};

const struct catalog_table fixture_tables[] = {
	{1, "t", COUNT_OF(mixed_columns), mixed_columns},
	{2, "u", COUNT_OF(mixed_columns), mixed_columns},
	{3, "cars", COUNT_OF(car_columns), car_columns},
	{4, "event_base", COUNT_OF(event_columns), event_columns},
};

static int find_relation(struct sql_environment *environment, const char *schema, const char *name,
			 struct sql_relation *relation, struct error *err)
{
	(void)environment, (void)schema, (void)err;
	for (size_t i = 0; i < COUNT_OF(fixture_tables); i++)
		if (strcmp(fixture_tables[i].name, name) == 0)
			relation->table = &fixture_tables[i];
	return 0;
}

int fixture_form(const char *sql, struct arena *arena, struct view_form *form, struct error *err)
{
	struct sql_environment environment = {find_relation};
	const struct syntax *syntax;
	struct sql_command command = {0};

	if (sql_parse((struct span){sql, strlen(sql)}, arena, &syntax, err) < 0 ||
	    sql_bind(syntax, &environment, arena, &command, err) < 0)
		test_fail(sql, err, __FILE__, __LINE__);
	return form_make(command.query, arena, form, err);
}

int fixture_add_with(struct global_plan *plan, const char *name, const char *sql,
		     const struct view_settings *settings)
{
	struct arena arena = {0};
	struct view_form form;
	struct error err;
	int rc = fixture_form(sql, &arena, &form, &err);

	if (rc == 0)
		rc = global_plan_add(plan, name, &form, settings, &err);
	if (rc < 0)
		test_fail(sql, &err, __FILE__, __LINE__);
	arena_free(&arena);
	return rc;
}

int fixture_add(struct global_plan *plan, const char *name, const char *sql)
{
	return fixture_add_with(plan, name, sql, &(struct view_settings){"UTC"});
}
