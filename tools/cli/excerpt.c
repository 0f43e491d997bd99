#include "tools/cli/excerpt.h"

#include "tools/cli/display.h"

#define CONTEXT_BYTES 50

static const char *character_start(const char *text, const char *first)
{
	while (text > first && (*text & 0xc0) == 0x80)
		text--;
	return text;
}

/* Returns the width. Tabs indent scripts, and would be ugly as escapes. */
static size_t append_part(struct buffer *out, const char *from, const char *to)
{
	char part[2 * CONTEXT_BYTES];
	size_t size = MIN((size_t)(to - from), sizeof(part));

	for (size_t i = 0; i < size; i++)
		part[i] = from[i] == '\t' ? ' ' : from[i];
	return display_append(out, (struct span){part, size});
}

void excerpt_append(struct buffer *out, const char *sql, size_t offset, size_t first_line)
{
	const char *place = sql + strnlen(sql, offset);
	const char *line = sql;
	size_t number = first_line;

	for (const char *next = sql; next < place; next++)
		if (*next == '\n') {
			line = next + 1;
			number++;
		}

	const char *end = place + strcspn(place, "\r\n");
	const char *from = character_start(place - MIN(place - line, CONTEXT_BYTES), line);
	const char *to = character_start(place + MIN(end - place, CONTEXT_BYTES), place);
	size_t start = out->size;

	buffer_printf(out, "LINE %zu: %s", number, from > line ? "..." : "");

	size_t indent = out->size - start;

	indent += append_part(out, from, place);
	append_part(out, place, to);
	buffer_printf(out, "%s\n%*s^", to < end ? "..." : "", (int)indent, "");
}
