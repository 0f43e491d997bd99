#include "tools/cli/display.h"

#include <glib.h>

static bool is_plain(struct span text)
{
	const uint8_t *bytes = text.data;
	uint8_t other = 0;

	for (size_t i = 0; i < text.size; i++)
		other |= (uint8_t)(bytes[i] - ' ') > '~' - ' ';
	return !other;
}

/* The bidirectional controls count too, since they reorder the text that follows them. */
static bool is_control(gunichar character)
{
	return g_unichar_iscntrl(character) || (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

static size_t append_escape(struct buffer *out, gunichar character, bool is_byte)
{
	size_t start = out->size;

	if (character == '\n' || character == '\r' || character == '\t')
		buffer_printf(out, "\\%c", character == '\n' ? 'n' : character == '\r' ? 'r' : 't');
	else if (is_byte)
		buffer_printf(out, "\\x%02X", character);
	else
		buffer_printf(out, "\\u%04X", character);
	return out->size - start;
}

size_t display_append(struct buffer *out, struct span text)
{
	size_t width = 0;

	if (is_plain(text)) {
		buffer_append(out, text.data, text.size);
		return text.size;
	}
	for (const char *next = text.data, *end = next + text.size; next < end;) {
		gunichar character = g_utf8_get_char_validated(next, end - next);
		bool valid = g_unichar_validate(character);
		size_t size = valid ? (size_t)g_utf8_skip[(uint8_t)*next] : 1;

		if (!valid || is_control(character)) {
			width += append_escape(out, valid ? character : (uint8_t)*next, size == 1);
		} else {
			buffer_append(out, next, size);
			if (!g_unichar_iszerowidth(character))
				width += g_unichar_iswide(character) ? 2 : 1;
		}
		next += size;
	}
	return width;
}

void display_append_lines(struct buffer *out, struct span text)
{
	const char *bytes = text.data;
	size_t start = 0;

	for (size_t i = 0; i < text.size; i++)
		if (bytes[i] == '\n' || bytes[i] == '\t') {
			display_append(out, (struct span){bytes + start, i - start});
			buffer_append(out, bytes + i, 1);
			start = i + 1;
		}
	if (start < text.size)
		display_append(out, (struct span){bytes + start, text.size - start});
}
