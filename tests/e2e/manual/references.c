#include "tests/e2e/manual/references.h"

#include "tests/e2e/harness.h"

/* Gives what the pattern's one group holds at each match. */
static char **find_all(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
	g_autoptr(GStrvBuilder) found = g_strv_builder_new();
	g_autoptr(GMatchInfo) match = NULL;

	for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *part = g_match_info_fetch(match, 1);

		g_strv_builder_add(found, part);
	}
	return g_strv_builder_end(found);
}

/* As GitHub makes it. */
static char *anchor_of(const char *heading)
{
	GString *anchor = g_string_new("");

	for (const char *at = heading; *at; at++)
		if (g_ascii_isalnum(*at) || strchr(" -_", *at))
			g_string_append_c(anchor, *at == ' ' ? '-' : g_ascii_tolower(*at));
	return g_string_free(anchor, FALSE);
}

static bool has_heading(const char *path, const char *wanted)
{
	struct page *page = page_read(path);
	g_auto(GStrv) headings = find_all("^#+ (.*)", page->prose);
	bool found = false;

	for (char **heading = headings; *heading; heading++) {
		g_autofree char *anchor = anchor_of(*heading);

		found |= g_str_equal(anchor, wanted);
	}
	page_free(page);
	return found;
}

static bool link_leads_somewhere(const struct page *page, const char *link)
{
	g_auto(GStrv) parts = g_strsplit(link, "#", 2);
	g_autofree char *folder = g_path_get_dirname(page->path);
	g_autofree char *path =
		*parts[0] ? g_build_filename(folder, parts[0], NULL) : g_strdup(page->path);

	return g_file_test(path, G_FILE_TEST_EXISTS) && (!parts[1] || has_heading(path, parts[1]));
}

static const char *const *options_of(const char *command)
{
	static GData *known;

	if (!g_datalist_get_data(&known, command)) {
		struct outcome usage = weir_run(NULL, command, "--usage");

		g_datalist_set_data(&known, command, find_all("\\[(--[-a-z]+)", usage.output));
		outcome_free(&usage);
	}
	return g_datalist_get_data(&known, command);
}

/* `call` is a command's name and arguments. */
static void check_options(const char *call, GString *faults)
{
	g_auto(GStrv) options = find_all("(--[a-z][-a-z]*)", call);
	g_autofree char *command = g_strndup(call, strcspn(call, " "));

	for (char **option = options; *option; option++)
		if (!g_strv_contains(options_of(command), *option))
			g_string_append_printf(faults, "weir %s has no option %s\n", command,
					       *option);
}

void references_check(const struct page *page, GString *faults)
{
	g_auto(GStrv) links = find_all("\\]\\((?!https?:)([^)]+)\\)", page->prose);
	g_auto(GStrv) paths = find_all(
		"(?<![-\\w/.])((?:tools|tests|control|dataplane|storage|docs)/[-\\w/.]*[a-z0-9])"
		"(?![-\\w/.]*[*A-Z])",
		page->text);
	g_auto(GStrv) calls = find_all("(?<!-u )\\bweir ([a-z]+ [^`|\\n]*)", page->text);

	for (char **link = links; *link; link++)
		if (!link_leads_somewhere(page, *link))
			g_string_append_printf(faults, "the link %s leads nowhere\n", *link);
	for (char **path = paths; *path; path++)
		if (!g_file_test(*path, G_FILE_TEST_EXISTS))
			g_string_append_printf(faults, "there is no %s\n", *path);
	for (char **call = calls; *call; call++)
		check_options(*call, faults);
}
