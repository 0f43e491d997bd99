#include <glib.h>

#include "tests/support/test.h"
#include "tools/cli/script.h"

static const struct script_case {
	const char *name;
	const char *text;
	const char *items; /* line[statement], {command}, and <what is left open> */
} cases[] = {
	{"statements share a line", "a; b;c", "1[a;]1[b;]<c\n>"},
	{"a statement spans lines", "\n\na\nb;", "3[a\nb;]"},
	{"empty statements are skipped", "; ;\n;", ""},
	{"quotes hide semicolons", "';''' \";\";", "1[';''' \";\";]"},
	{"a backslash ends no plain string", "'\\'; b;", "1['\\';]1[b;]"},
	{"a backslash escapes in an E string", "e'''\\';';", "1[e'''\\';';]"},
	{"a word that ends in e opens no E string", "date'\\';", "1[date'\\';]"},
	{"dollar quotes end at their own tag", "$a$ $$;\n$a$;", "1[$a$ $$;\n$a$;]"},
	{"parameters and names are no dollar quotes", "$1 a$b$;", "1[$1 a$b$;]"},
	{"comments nest", "a /* /* */ ; */;", "1[a /* /* */ ; */;]"},
	{"leading comments are dropped", "-- it's;\n/* ; */ a; -- b", "2[a;]"},
	{"an open comment waits", "/* a;", "<>"},
	{"brackets hide semicolons", "(a;b);));", "1[(a;b);]1[));]"},
	{"a command takes the rest of its line", "a; \\d t; b", "1[a;]{d t; b\n}"},
	{"a quoted backslash is no command", "'\n\\q'", "<'\n\\q'\n>"},
};

static void test_script(void **state)
{
	const struct script_case *row = *state;
	g_auto(GStrv) lines = g_strsplit(row->text, "\n", -1);
	g_autoptr(GString) items = g_string_new(NULL);
	struct script script = {0};

	for (char **next = lines; *next; next++) {
		g_autofree char *line = g_strconcat(*next, "\n", NULL);
		enum script_item item;

		script_add_line(&script, (struct span){line, strlen(line)});
		while ((item = script_next(&script)) == SCRIPT_STATEMENT) {
			g_string_append_printf(items, "%zu[%s]", script.first_line,
					       script.text.data);
			script_clear(&script);
		}
		if (item == SCRIPT_COMMAND)
			g_string_append_printf(items, "{%s}", script.command.data);
	}
	if (script_is_open(&script))
		g_string_append_printf(items, "<%s>", script.text.data);
	assert_string_equal(items->str, row->items);
	script_free(&script);
}

int main(void)
{
	return run_cases(cases, test_script);
}
