#include "tests/control/sql/fixture.h"

static const struct table_column flow_columns[] = {
	{"ts", TYPE_TIMESTAMPTZ, -1}, {"src", TYPE_INET, -1},	{"dst", TYPE_INET, -1},
	{"port", TYPE_INT4, -1},      {"bytes", TYPE_INT8, -1}, {"cost", TYPE_NUMERIC, -1},
};
static const struct table_column net_columns[] = {
	{"net", TYPE_CIDR, -1},
	{"owner", TYPE_TEXT, -1},
	{"port", TYPE_INT4, -1},
};
static const struct catalog_table tables[] = {
	{1, "flows", COUNT_OF(flow_columns), flow_columns, .rows = 1000000},
	{2, "nets", COUNT_OF(net_columns), net_columns, .rows = 10},
};

static int find_relation(struct sql_environment *environment, const char *schema, const char *name,
			 struct sql_relation *relation, struct error *err)
{
	(void)environment;
	(void)err;
	for (size_t i = 0; !schema && i < COUNT_OF(tables); i++)
		if (strcmp(tables[i].name, name) == 0)
			relation->table = &tables[i];
	return 0;
}

int fixture_bind(const char *sql, struct bound *bound)
{
	const struct syntax *syntax;

	*bound = (struct bound){0};
	TRY(sql_parse((struct span){sql, strlen(sql)}, &bound->arena, &syntax, &bound->err));
	bound->parameter_count = MIN(syntax_parameter_count(syntax), FIXTURE_PARAMETERS_MAX);
	for (size_t i = 0; i < bound->parameter_count; i++)
		bound->parameter_types[i] = TYPE_COUNT;
	struct sql_environment environment = {find_relation, .user = "me", .database = "weir",
					      .parameter_count = bound->parameter_count,
					      .parameter_types = bound->parameter_types};

	return sql_bind(syntax, &environment, &bound->arena, &bound->command, &bound->err);
}
