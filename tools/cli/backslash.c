#include "tools/cli/backslash.h"

#include <glib.h>

#include "tools/cli/command.h"
#include "weir/storage/types/spelling.h"

#define HELP                                                                                       \
	"\\d                list tables and system views\n"                                        \
	"\\d NAME           list the columns of one\n"                                             \
	"\\dt [PATTERN]     list tables; * and ? are wildcards\n"                                  \
	"\\du               list users\n"                                                          \
	"\\format FORMAT    print rows as table, csv or json\n"                                    \
	"\\timing [on|off]  print each statement's time\n"                                         \
	"\\q                quit, as Ctrl-D does\n"                                                \
	"Ctrl-C cancels a statement, and Ctrl-R searches the history."

#define LIST_RELATIONS                                                                             \
	"SELECT table_schema AS \"Schema\", table_name AS \"Name\", CASE table_type WHEN 'VIEW' "  \
	"THEN 'view' ELSE 'table' END AS \"Type\" FROM information_schema.tables "

/* A name as SQL reads it: folded to lower case outside double quotes, with an optional schema. */
struct name {
	GString *schema;
	GString *relation;
};

static struct name name_parse(const char *text)
{
	struct name name = {g_string_new("public"), g_string_new(NULL)};
	bool quoted = false;

	for (; *text && (quoted || strcmp(text, ";") != 0); text++) {
		if (*text == '"' && !(quoted && text[1] == '"')) {
			quoted = !quoted;
		} else if (*text == '.' && !quoted) {
			g_string_assign(name.schema, name.relation->str);
			g_string_truncate(name.relation, 0);
		} else {
			text += *text == '"';
			g_string_append_c(name.relation, quoted ? *text : g_ascii_tolower(*text));
		}
	}
	return name;
}

static void name_free(struct name *name)
{
	g_string_free(name->schema, true);
	g_string_free(name->relation, true);
}

/* The subquery is there to fail if there is no such relation. */
static char *list_columns(const char *argument)
{
	struct name name = name_parse(argument);
	struct arena arena = {0};
	char *sql = g_strdup_printf(
		"SELECT attname AS \"Column\", formatted_type AS \"Type\", CASE WHEN attnotnull "
		"THEN 'not null' END AS \"Nullable\" FROM pg_attribute a JOIN pg_class c ON "
		"attrelid = c.oid JOIN pg_namespace n ON relnamespace = n.oid WHERE nspname = %s "
		"AND relname = %s AND NOT EXISTS (SELECT 1 FROM %s.%s WHERE false) ORDER BY attnum",
		quote_text(&arena, name.schema->str), quote_text(&arena, name.relation->str),
		quote_name(&arena, name.schema->str), quote_name(&arena, name.relation->str));

	name_free(&name);
	arena_free(&arena);
	return sql;
}

static const char *like_pattern(GString *pattern, struct arena *arena)
{
	static const char *const changes[][2] = {
		{"\\", "\\\\"}, {"%", "\\%"}, {"_", "\\_"}, {"*", "%"}, {"?", "_"}};

	for (size_t i = 0; i < COUNT_OF(changes); i++)
		g_string_replace(pattern, changes[i][0], changes[i][1], 0);
	return quote_text(arena, pattern->str);
}

static char *list_tables(const char *argument)
{
	struct name name = name_parse(*argument ? argument : "*");
	struct arena arena = {0};
	char *sql = g_strdup_printf(
		LIST_RELATIONS "WHERE table_type <> 'VIEW' AND table_schema LIKE %s "
			       "AND table_name LIKE %s ORDER BY 1, 2",
		like_pattern(name.schema, &arena), like_pattern(name.relation, &arena));

	name_free(&name);
	arena_free(&arena);
	return sql;
}

static char *make_query(const char *command, const char *argument)
{
	if (strcmp(command, "d") == 0 && *argument)
		return list_columns(argument);
	if (strcmp(command, "d") == 0)
		return g_strdup(LIST_RELATIONS "WHERE table_schema NOT IN ('pg_catalog', "
					       "'information_schema') ORDER BY 1, 2");
	if (strcmp(command, "dt") == 0)
		return list_tables(argument);
	if (strcmp(command, "du") == 0 && !*argument)
		return g_strdup("SELECT rolname AS \"Name\", CASE WHEN rolsuper THEN "
				"'administrator' WHEN read_only THEN 'read' ELSE 'read, write' END "
				"AS \"Access\" FROM pg_roles ORDER BY 1");
	return NULL;
}

static int set_timing(struct shell_settings *settings, const char *argument, struct error *err)
{
	if (*argument && strcmp(argument, "on") != 0 && strcmp(argument, "off") != 0)
		return error_sql(err, "42601", "\\timing takes on or off");
	settings->timing = *argument ? strcmp(argument, "on") == 0 : !settings->timing;
	command_note("Timing is %s.", settings->timing ? "on" : "off");
	return 0;
}

int backslash_run(struct shell_settings *settings, const char *line, char **sql, struct error *err)
{
	size_t size = strcspn(line, " \t;");
	g_autofree char *command = g_strndup(line, size);
	const char *argument = line + size + strspn(line + size, " \t;");

	if (strcmp(command, "timing") == 0)
		return set_timing(settings, argument, err);
	if (strcmp(command, "format") == 0)
		return format_parse(argument, &settings->format, err);
	if (strcmp(command, "q") == 0 || strcmp(command, "quit") == 0)
		settings->quit = true;
	else if (strcmp(command, "?") == 0)
		command_note(HELP);
	else if (!(*sql = make_query(command, argument)))
		return error_sql(err, "42601", "invalid command \\%s; \\? lists the commands",
				 line);
	return 0;
}
