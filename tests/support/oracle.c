#include "tests/support/oracle.h"

#include <glib.h>
#include <libpq-fe.h>

#include "tests/support/postgres.h"
#include "tests/support/test.h"

#define PRINTED_MAX 40

static struct postgres *server;
static PGconn *connection;
static GPtrArray *expressions;
static GPtrArray *answers;

static PGresult *ask(const char *statement, const char *parameter)
{
	PGresult *result =
		PQexecParams(connection, statement, !!parameter, NULL, &parameter, NULL, NULL, 0);

	assert_string_equal(PQresultErrorMessage(result), "");
	return result;
}

bool oracle_start(void)
{
	server = postgres_start();
	if (!server)
		return false;
	connection = PQconnectdb(server->url);
	expressions = g_ptr_array_new_with_free_func(g_free);
	answers = g_ptr_array_new_with_free_func(g_free);
	PQclear(ask("CREATE FUNCTION answer(expression text) RETURNS text LANGUAGE plpgsql AS $$\n"
		    "DECLARE r record; answer text; BEGIN\n"
		    "  EXECUTE 'SELECT concat(pg_typeof(x), '' '', x, CASE WHEN x IS NULL\n"
		    "    THEN ''NULL'' END) FROM (SELECT ' || expression || ' x) t' INTO answer;\n"
		    "  RETURN answer;\n"
		    "EXCEPTION WHEN others THEN RETURN 'error ' || SQLSTATE; END $$",
		    NULL));
	return true;
}

void oracle_stop(void)
{
	if (!server)
		return;
	PQfinish(connection);
	g_ptr_array_unref(expressions);
	g_ptr_array_unref(answers);
	postgres_stop(server);
}

void oracle_set_zone(const char *name)
{
	PQclear(ask("SELECT set_config('TimeZone', $1, false)", name));
}

char *answer_of_value(enum type type, datum value, bool is_null, const struct zone *zone)
{
	struct buffer text = {0};

	buffer_printf(&text, "%s %s", type_name(type), is_null ? "NULL" : "");
	if (!is_null)
		value_format(type, value, zone, &text);

	char *answer = g_strndup((const char *)text.data, text.size);

	buffer_free(&text);
	return answer;
}

char *answer_of_error(const struct error *err)
{
	return g_strconcat("error ", err->sqlstate, NULL);
}

void oracle_expect(char *expression, char *answer)
{
	g_ptr_array_add(expressions, expression);
	g_ptr_array_add(answers, answer);
}

size_t oracle_check(oracle_waiver *waiver)
{
	size_t differences = 0;

	assert_true(expressions->len > 0);
	g_ptr_array_add(expressions, NULL);

	g_autofree char *list = g_strjoinv("\x1f", (char **)expressions->pdata);
	PGresult *result = ask("SELECT answer(e) FROM string_to_table($1, chr(31)) e", list);

	assert_int_equal(PQntuples(result), answers->len);
	for (unsigned i = 0; i < answers->len; i++) {
		const char *expression = expressions->pdata[i];
		const char *ours = answers->pdata[i];
		const char *theirs = PQgetvalue(result, (int)i, 0);

		if (!strcmp(ours, theirs) || (waiver && waiver(expression, ours, theirs)))
			continue;
		if (differences++ < PRINTED_MAX)
			print_error("%.200s\n\tWeir: %.100s\n\tPostgreSQL: %.100s\n", expression,
				    ours, theirs);
	}
	PQclear(result);
	g_ptr_array_set_size(expressions, 0);
	g_ptr_array_set_size(answers, 0);
	return differences;
}

char *oracle_literal(const char *text, enum type type)
{
	return g_strdup_printf(text ? "$q$%s$q$::%s" : "%s::%s", text ? text : "NULL",
			       type_short_name(type));
}
