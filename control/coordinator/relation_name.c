#include "control/coordinator/relation_name.h"

#define IDENTIFIER "(\"(?:[^\"]|\"\")++\"|[^\".\\s]++)"

static const char *read_identifier(const GMatchInfo *match, int group, struct arena *arena)
{
	g_autofree char *spelled = g_match_info_fetch(match, group);
	char *name = arena_zalloc(arena, strlen(spelled) + 1), *end = name;
	bool is_quoted = *spelled == '"';

	for (const char *at = spelled + is_quoted; *at; at++) {
		if (*at == '"' && !*++at)
			break;
		*end++ = (char)(is_quoted ? *at : g_ascii_tolower(*at));
	}
	return name;
}

int relation_name_resolve(struct binding *binding, const char **name, struct error *err)
{
	const struct catalog_table *table;

	TRY(binding_find_any(binding, *name, &table, err));
	if (table)
		return 0;

	g_autoptr(GRegex) form =
		g_regex_new("^(?:" IDENTIFIER "\\.)?" IDENTIFIER "\\z", G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(form, *name, 0, &match))
		return 0;

	const char *schema = read_identifier(match, 1, &binding->arena);

	if (*schema && strcmp(schema, "public") != 0)
		return error_sql(err, "0A000",
				 "a table outside the schema \"public\" is not supported");
	*name = read_identifier(match, 2, &binding->arena);
	return 0;
}
