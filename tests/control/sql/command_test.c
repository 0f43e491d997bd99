/* What binding makes of parameters, and of the statements that read no rows. */
#include <glib.h>

#include "tests/control/sql/fixture.h"

static const struct parameter_case {
	const char *name;
	const char *sql;
	const char *types;
} parameter_cases[] = {
	{"from an operator", "SELECT 1 FROM flows WHERE ts > $2 AND src <<= $1",
	 "inet timestamptz "},
	{"from a cast", "SELECT $1::smallint + $1", "int2 "},
	{"from a list", "SELECT 1 FROM flows WHERE port IN ($1, $2, 3)", "int4 int4 "},
	{"from LIMIT", "SELECT 1 LIMIT $1 OFFSET $2 + 1", "int8 int4 "},
	{"from a target column", "INSERT INTO nets VALUES ($1, $2, $3)", "cidr text int4 "},
	{"through a SELECT", "INSERT INTO nets (port) SELECT $1 LIMIT 1", "int4 "},
	{"from the other side of a union", "SELECT $1 UNION SELECT 1.5", "numeric "},
	{"from a subquery", "SELECT $1 IN (SELECT port FROM nets)", "int4 "},
	{"text where nothing says", "SELECT $2", "text text "},
};

static void parameter_types_are_inferred(void **state)
{
	const struct parameter_case *test = *state;
	g_autoptr(GString) types = g_string_new("");
	struct bound bound;

	assert_ok(fixture_bind(test->sql, &bound), &bound.err);
	for (size_t i = 0; i < bound.parameter_count; i++)
		g_string_append_printf(types, "%s ", type_short_name(bound.parameter_types[i]));
	arena_free(&bound.arena);
	assert_string_equal(types->str, test->types);
}

static const struct command_case {
	const char *sql;
	struct sql_command expected;
} command_cases[] = {
	{"-- ping", {SQL_EMPTY, ""}},
	{"SET search_path = a, 'b', 3",
	 {SQL_SET, "SET", .name = "search_path", .value = "a, b, 3"}},
	{"SET LOCAL TIME ZONE -7",
	 {SQL_SET, "SET", .name = "timezone", .value = "-7", .local = true}},
	{"SET x TO DEFAULT", {SQL_SET, "SET", .name = "x"}},
	{"RESET ALL", {SQL_SET, "RESET"}},
	{"SHOW ALL", {SQL_SHOW, "SHOW", .name = "all"}},
	{"START TRANSACTION READ ONLY",
	 {SQL_BEGIN, "START TRANSACTION", .modes.read_only = SWITCH_ON}},
	{"SET TRANSACTION READ WRITE, ISOLATION LEVEL READ COMMITTED",
	 {SQL_SET_TRANSACTION, "SET", .local = true, .modes = {"read committed", SWITCH_OFF}}},
	{"ABORT", {SQL_ROLLBACK, "ROLLBACK"}},
	{"CREATE USER u NOSUPERUSER PASSWORD 'it''s'",
	 {SQL_CREATE_USER, "CREATE ROLE", .name = "u", .user = {true, "it's", SWITCH_ON}}},
	{"ALTER USER CURRENT_USER PASSWORD NULL",
	 {SQL_ALTER_USER, "ALTER ROLE", .name = "me", .user.sets_password = true}},
	{"ALTER USER u SET default_transaction_read_only = on",
	 {SQL_ALTER_USER, "ALTER ROLE", .name = "u", .user.read_only = SWITCH_ON}},
	{"DEALLOCATE ALL", {SQL_DEALLOCATE, "DEALLOCATE ALL"}},
	{"EXPLAIN (ANALYZE, FORMAT text) SELECT", {SQL_EXPLAIN, "EXPLAIN", .analyze = true}},
	{"COPY fresh FROM STDIN (FORMAT weir, CREATE 'a int, b inet')",
	 {SQL_COPY_FROM, "COPY", .name = "fresh", .column_count = 2}},
};

static void assert_same_text(const char *text, const char *expected)
{
	assert_string_equal(text ? text : "(none)", expected ? expected : "(none)");
}

static void command_is_bound(void **state)
{
	const struct command_case *test = *state;
	const struct sql_command *expected = &test->expected;
	struct bound bound;
	const struct sql_command *command = &bound.command;

	assert_ok(fixture_bind(test->sql, &bound), &bound.err);
	assert_int_equal(command->kind, expected->kind);
	assert_same_text(command->tag, expected->tag);
	assert_same_text(command->name, expected->name);
	assert_same_text(command->value, expected->value);
	assert_same_text(command->modes.isolation, expected->modes.isolation);
	assert_same_text(command->user.password, expected->user.password);
	assert_int_equal(command->local, expected->local);
	assert_int_equal(command->analyze, expected->analyze);
	assert_int_equal(command->column_count, expected->column_count);
	assert_int_equal(command->modes.read_only, expected->modes.read_only);
	assert_int_equal(command->user.read_only, expected->user.read_only);
	assert_int_equal(command->user.sets_password, expected->user.sets_password);
	arena_free(&bound.arena);
}

int main(void)
{
	return run_cases(parameter_cases, parameter_types_are_inferred) +
		       run_cases(command_cases, command_is_bound) !=
	       0;
}
