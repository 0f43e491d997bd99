/* A statement is recognised by how it opens. Then each part that Weir cannot run is replaced by one
 * that means the same in Weir's catalog, and the real planner does the rest. No rule starts inside
 * a quoted name or string, so the names that a client asks about stay data.
 *
 * In the patterns, a space matches any white space and "..." matches as little as it can. */
#include "control/server/introspection.h"

#include <glib.h>

#define STATEMENT_SIZE_MAX (16 * KIB)
#define STRING "E?'(?:[^']|'')*+'"
#define SKIP_QUOTED "|(?:" STRING "|\"[^\"]*+\")(*SKIP)(*FAIL)"
#define SEARCH_PATH "('pg_catalog', 'public')"
#define NO_ROWS "SELECT NULL WHERE false"

static const char *const openings[] = {
	/* psql: \dt, \dv and \di, \d NAME, \dn, \du, \l */
	"SELECT n.nspname as \"Schema\", c.relname as \"Name\", CASE c.relkind",
	"SELECT c.oid, n.nspname, c.relname FROM pg_catalog.pg_class c",
	"SELECT c.relchecks, c.relkind, c.relhasindex",
	"SELECT a.attname, pg_catalog.format_type\\(a.atttypid, a.atttypmod\\),",
	"SELECT n.nspname AS \"Name\", pg_catalog.pg_get_userbyid",
	"SELECT r.rolname, r.rolsuper, r.rolinherit,",
	"SELECT d.datname as \"Name\", pg_catalog.pg_get_userbyid",
	/* JDBC: getTables, getColumns, getSchemas, and the look-ups of a type */
	"SELECT NULL AS TABLE_CAT, n.nspname AS TABLE_SCHEM, c.relname AS TABLE_NAME,",
	"SELECT \\* FROM \\(SELECT n.nspname,c.relname,a.attname,a.atttypid,",
	"SELECT nspname AS TABLE_SCHEM, NULL AS TABLE_CATALOG FROM pg_catalog",
	"SELECT n.nspname = ANY\\(current_schemas",
	"SELECT typinput='pg_catalog.array_in'::regproc",
	"SELECT pg_type.oid, typname FROM pg_catalog.pg_type",
	/* Grafana: its lists of tables and of columns */
	"SELECT (?:CASE WHEN )?quote_ident\\(...information_schema...string_to_array",
};

struct rule {
	const char *pattern;
	const char *replacement; /* NULL for replace_match() */
};

/* Questions about what no table in Weir has. */
static const struct rule empty_answers[] = {
	{"SELECT pol.polname, pol.polpermissive,...FROM pg_catalog.pg_policy", NO_ROWS},
	{"SELECT oid, stxrelid::pg_catalog.regclass,", NO_ROWS},
	{"SELECT pubname , NULL , NULL FROM pg_catalog.pg_publication", NO_ROWS},
	{"SELECT c.oid::pg_catalog.regclass...pg_catalog.pg_inherits i WHERE", NO_ROWS},
	{"SELECT pg_catalog.pg_get_viewdef\\(", NO_ROWS},
	{"SELECT result.TABLE_CAT, result.TABLE_SCHEM,...i.indisprimary",
	 "SELECT NULL AS table_cat, NULL AS table_schem, NULL AS table_name, NULL AS column_name, "
	 "0 AS key_seq, NULL AS pk_name WHERE false"},
};

/* Applied in this order. */
static const struct rule parts[] = {
	/* psql */
	{"^SELECT c.relchecks,...WHERE c.oid",
	 "SELECT 0, c.relkind, false, false, false, false, false, false, false, '', 0, '', 'p', "
	 "'d', NULL FROM pg_catalog.pg_class c WHERE c.oid"},
	{"^SELECT a.attname,...a.attgenerated",
	 "SELECT a.attname, a.formatted_type, NULL, a.attnotnull, NULL, '', ''"},
	{"a.attstorage,...a.attstattarget END", "'p', '', NULL"},
	{"a.attstorage,", "'p',"},
	{"pg_catalog.pg_table_is_visible\\(c.oid\\)", "n.nspname IN " SEARCH_PATH},
	{"pg_catalog.pg_table_size\\(c.oid\\)(...pg_catalog.pg_class c)",
	 "t.bytes\\1 LEFT JOIN weir.tables t ON t.name = c.relname AND c.relkind = 'r'"},
	{"LEFT JOIN pg_catalog.pg_index i...= c2.oid", ""},
	{"^SELECT r.rolname,...as memberof",
	 "SELECT r.rolname, r.rolsuper, true, r.rolcreaterole, false, r.rolcanlogin, -1, NULL, "
	 "CASE WHEN r.read_only THEN '{pg_read_all_data}' ELSE '{}' END"},
	{"r.rolreplication , r.rolbypassrls", "false, false"},
	{"pg_catalog.pg_encoding_to_char\\(d.encoding\\)", "'UTF8'"},
	{"c2.relname|d.daticulocale|t.spcname|CASE d.datlocprovider...END", "NULL"},
	{"CASE WHEN pg_catalog.has_database_privilege...END",
	 "pg_size_pretty((SELECT coalesce(sum(bytes), 0) FROM weir.tables)::bigint)"},
	{"JOIN pg_catalog.pg_tablespace t on d.dattablespace = t.oid", ""},
	{"pg_catalog.(?:pg_get_userbyid|\\w+_description|array_to_string)\\([^()]*\\)", "NULL"},
	/* JDBC */
	{"^SELECT \\* FROM \\(SELECT...WHERE c.relkind",
	 "SELECT * FROM (SELECT n.nspname, c.relname, a.attname, a.atttypid, a.attnotnull, "
	 "a.atttypmod, a.attlen, -1 AS typtypmod, a.attnum, NULL AS attidentity, "
	 "NULL AS attgenerated, NULL AS adsrc, NULL AS description, 0 AS typbasetype, "
	 "'b' AS typtype FROM pg_catalog.pg_attribute a "
	 "JOIN pg_catalog.pg_class c ON a.attrelid = c.oid "
	 "JOIN pg_catalog.pg_namespace n ON c.relnamespace = n.oid WHERE c.relkind"},
	{"d.description AS REMARKS", "NULL AS REMARKS"},
	{"LEFT JOIN pg_catalog.pg_description d ON \\([^()]*\\)", ""},
	{"AND \\(nspname !~ '\\^pg_temp_'...'pg_toast_temp_'\\)\\)", ""},
	{"= ANY\\(current_schemas\\(true\\)\\)", "IN " SEARCH_PATH},
	{"typinput='pg_catalog.array_in'::regproc", "false"},
	{"LEFT JOIN \\(select ns.oid as nspoid,...= typnamespace", ""},
	{"ORDER BY sp.r,", "ORDER BY"},
	/* Grafana */
	{"\\( SELECT CASE WHEN trim\\(s\\[i\\]\\)...\\) s \\)", "('public')"},
	{"array_length\\(parse_ident\\((" STRING ")\\),1\\) = 2 THEN (?:" STRING "|[^'])*?\\[2\\]",
	 "quote_ident(table_schema) || '.' || quote_ident(table_name) = \\1 THEN true"},
	/* Matches of a name against a regular expression */
	{"(?:OPERATOR\\(pg_catalog.~\\)|(!?)~) (" STRING ")(?: COLLATE pg_catalog.default)?", NULL},
};

static struct {
	GRegex *openings[COUNT_OF(openings)];
	GRegex *empty_answers[COUNT_OF(empty_answers)];
	GRegex *parts[COUNT_OF(parts)];
} compiled;

static GRegex *compile(const char *before, const char *pattern, const char *after)
{
	g_autoptr(GString) text = g_string_new(pattern);

	g_string_replace(text, " ", "\\s++", 0);
	g_string_replace(text, "...", ".*?", 0);
	g_string_append(g_string_prepend(text, before), after);
	return g_regex_new(text->str, G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
}

static void *compile_all(void *unused)
{
	for (size_t i = 0; i < COUNT_OF(openings); i++)
		compiled.openings[i] = compile("^", openings[i], "");
	for (size_t i = 0; i < COUNT_OF(empty_answers); i++)
		compiled.empty_answers[i] = compile("^", empty_answers[i].pattern, "");
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		compiled.parts[i] = compile("", parts[i].pattern, SKIP_QUOTED);
	return unused;
}

/* Takes "^prefix" or "^(whole)$", with the wildcards that psql makes. Returns false for the rest of
 * regular expressions. Quotes are doubled in `regex`, and stay so. */
static bool append_like_pattern(GString *sql, const char *regex)
{
	bool is_whole = g_str_has_prefix(regex, "^(") && g_str_has_suffix(regex, ")$");
	const char *end = regex + strlen(regex) - (is_whole ? 2 : 0);

	if (*regex != '^')
		return false;
	for (const char *next = regex + (is_whole ? 2 : 1); next < end; next++) {
		if (*next == '.') {
			g_string_append_c(sql, next[1] == '*' ? '%' : '_');
			next += next[1] == '*';
			continue;
		}
		if (*next == '\\' && next + 1 < end && g_ascii_ispunct(next[1]) && next[1] != '\'')
			next++;
		else if (strchr("\\|*+?()[]{}^$", *next))
			return false;
		if (strchr("\\%_", *next))
			g_string_append_c(sql, '\\');
		g_string_append_c(sql, *next);
	}
	g_string_append(sql, is_whole ? "" : "%");
	return true;
}

static gboolean replace_match(const GMatchInfo *match, GString *sql, void *failed)
{
	g_autofree char *negation = g_match_info_fetch(match, 1);
	g_autofree char *literal = g_match_info_fetch(match, 2);
	g_autoptr(GString) regex = g_string_new(strchr(literal, '\'') + 1);

	g_string_truncate(regex, regex->len - 1);
	if (*literal == 'E')
		g_string_replace(regex, "\\\\", "\\", 0);
	g_string_append(sql, *negation ? "NOT LIKE '" : "LIKE '");
	*(bool *)failed |= !append_like_pattern(sql, regex->str);
	g_string_append_c(sql, '\'');
	return false;
}

static int replace_parts(const char *original, char **rewritten, struct error *err)
{
	g_autofree char *sql = g_strdup(original);
	bool failed = false;

	for (size_t i = 0; i < COUNT_OF(parts) && sql; i++) {
		g_autofree char *before = sql;

		sql = parts[i].replacement ? g_regex_replace(compiled.parts[i], before, -1, 0,
							     parts[i].replacement, 0, NULL)
					   : g_regex_replace_eval(compiled.parts[i], before, -1, 0,
								  0, replace_match, &failed, NULL);
	}
	if (failed)
		return error_set(err, -ENOTSUP,
				 "a pattern for names supports the wildcards * and ? only");
	*rewritten = g_steal_pointer(&sql);
	return 0;
}

int introspection_rewrite(const char *sql, char **rewritten, struct error *err)
{
	static GOnce once = G_ONCE_INIT;

	*rewritten = NULL;
	if (strnlen(sql, STATEMENT_SIZE_MAX) == STATEMENT_SIZE_MAX ||
	    !(strstr(sql, "pg_catalog.") || strstr(sql, "information_schema.")))
		return 0;
	g_once(&once, compile_all, NULL);
	sql += strspn(sql, " \t\r\n");
	for (size_t i = 0; i < COUNT_OF(empty_answers); i++)
		if (g_regex_match(compiled.empty_answers[i], sql, 0, NULL)) {
			*rewritten = g_strdup(empty_answers[i].replacement);
			return 0;
		}
	for (size_t i = 0; i < COUNT_OF(openings); i++)
		if (g_regex_match(compiled.openings[i], sql, 0, NULL))
			return replace_parts(sql, rewritten, err);
	return 0;
}
