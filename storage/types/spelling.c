#include "weir/storage/types/spelling.h"

#include "weir/storage/types/value.h"

static const char *quote(struct arena *arena, const char *text, char mark)
{
	char *quoted = arena_zalloc(arena, 2 * strlen(text) + 3), *end = quoted;

	*end++ = mark;
	for (; *text; text++) {
		if (*text == mark)
			*end++ = mark;
		*end++ = *text;
	}
	*end = mark;
	return quoted;
}

const char *quote_name(struct arena *arena, const char *name)
{
	return quote(arena, name, '"');
}

const char *quote_text(struct arena *arena, const char *text)
{
	return quote(arena, text, '\'');
}

int flag_parse(const char *text, bool *flag, struct error *err)
{
	datum value;

	TRY(value_parse(TYPE_BOOL, (struct span){text, strlen(text)}, NULL, NULL, &value, err));
	*flag = value;
	return 0;
}
