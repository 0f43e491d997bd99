#include "tools/cli/script.h"

#include <glib.h>

#include "weir/control/sql/limits.h"

static bool starts_with(struct span text, const void *prefix, size_t size)
{
	return text.size >= size && memcmp(text.data, prefix, size) == 0;
}

static bool is_word_byte(char byte)
{
	return g_ascii_isalnum(byte) || byte == '_' || (uint8_t)byte >= 0x80;
}

/* The size of the $tag$ that the text starts with, or 0. */
static size_t dollar_tag_size(struct span text)
{
	const char *next = text.data;
	size_t size = 1;

	if (*next != '$' || (text.size > 1 && g_ascii_isdigit(next[1])))
		return 0;
	while (size < text.size && is_word_byte(next[size]))
		size++;
	return size < text.size && next[size] == '$' ? size + 1 : 0;
}

/* Each scan_ function takes a step from the start of `rest`, and returns its size. */

static size_t scan_quoted(struct script *script)
{
	const char *next = script->rest.data;
	size_t size = script->closer.size;

	if (script->has_escapes && (*next == '\\' || starts_with(script->rest, "''", 2)))
		return MIN(2, script->rest.size);
	if (!starts_with(script->rest, script->closer.data, size))
		return 1;
	script->closer.size = 0;
	return size;
}

static size_t scan_comment(struct script *script)
{
	if (starts_with(script->rest, "/*", 2))
		script->comment_depth++;
	else if (starts_with(script->rest, "*/", 2))
		script->comment_depth--;
	else
		return 1;
	return 2;
}

static size_t scan_token(struct script *script)
{
	const char *next = script->rest.data;
	bool has_escapes = starts_with(script->rest, "E'", 2) || starts_with(script->rest, "e'", 2);
	size_t size =
		*next == '\'' || *next == '"' || has_escapes ? 1 : dollar_tag_size(script->rest);

	if (size) {
		script->has_escapes = has_escapes;
		buffer_append(&script->closer, next + has_escapes, size);
		return has_escapes + size;
	}
	if (*next == '(')
		script->bracket_depth++;
	if (*next == ')' && script->bracket_depth)
		script->bracket_depth--;
	for (size = 1; is_word_byte(*next) && size < script->rest.size; size++)
		if (!is_word_byte(next[size]) && next[size] != '$')
			break;
	return size;
}

static void advance(struct script *script, size_t size, bool keep)
{
	if (keep && script->text.size == 0)
		script->first_line = script->line;
	if (keep)
		buffer_append(&script->text, script->rest.data,
			      MIN(size, SQL_SIZE_MAX + 1 - script->text.size));
	script->rest =
		(struct span){(const char *)script->rest.data + size, script->rest.size - size};
}

static enum script_item finish(struct buffer *text, enum script_item item)
{
	*(char *)buffer_reserve(text, 1) = '\0';
	return item;
}

static enum script_item take_command(struct script *script)
{
	advance(script, 1, false);
	script->command.size = 0;
	buffer_append(&script->command, script->rest.data, script->rest.size);
	script->rest.size = 0;
	return finish(&script->command, SCRIPT_COMMAND);
}

void script_add_line(struct script *script, struct span line)
{
	script->last.size = 0;
	buffer_append(&script->last, line.data, line.size);
	script->rest = (struct span){script->last.data, line.size};
	script->line++;
}

enum script_item script_next(struct script *script)
{
	while (script->rest.size) {
		char first = *(const char *)script->rest.data;
		bool started = script->text.size > 0;

		if (script->closer.size) {
			advance(script, scan_quoted(script), true);
		} else if (script->comment_depth || starts_with(script->rest, "/*", 2)) {
			advance(script, scan_comment(script), started);
		} else if (starts_with(script->rest, "--", 2)) {
			advance(script, script->rest.size, started);
		} else if (first == '\\') {
			return take_command(script);
		} else if (first == ';' && script->bracket_depth == 0) {
			advance(script, 1, started);
			if (started)
				return finish(&script->text, SCRIPT_STATEMENT);
		} else {
			advance(script, scan_token(script), started || !g_ascii_isspace(first));
		}
	}
	return finish(&script->text, SCRIPT_NEEDS_LINE);
}

bool script_is_open(const struct script *script)
{
	return script->text.size || script->comment_depth;
}

void script_clear(struct script *script)
{
	script->text.size = script->closer.size = 0;
	script->comment_depth = script->bracket_depth = 0;
}

void script_free(struct script *script)
{
	buffer_free(&script->text);
	buffer_free(&script->last);
	buffer_free(&script->closer);
	buffer_free(&script->command);
}
