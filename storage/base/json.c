#include "weir/storage/base/json.h"

/* The size of the character at `next` if it is escaped, or 0. JSON allows DEL and the C1 controls
 * in a string, but a terminal would obey them. */
static size_t escaped_size(const uint8_t *next, const uint8_t *end)
{
	if (*next == 0xc2)
		return next + 1 < end && next[1] < 0xa0 ? 2 : 0;
	return *next < ' ' || *next == '"' || *next == '\\' || *next == 0x7f;
}

static void append_escape(struct buffer *out, uint8_t character)
{
	static const char letters[256] = {
		['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};

	if (letters[character])
		buffer_append(out, (char[]){'\\', letters[character]}, 2);
	else
		buffer_printf(out, "\\u%04x", character);
}

void json_append_string(struct buffer *out, struct span text)
{
	const uint8_t *plain = text.data;
	const uint8_t *end = plain + text.size;

	buffer_append(out, "\"", 1);
	for (const uint8_t *next = plain; next < end; next++) {
		size_t size = escaped_size(next, end);

		if (size) {
			buffer_append(out, plain, (size_t)(next - plain));
			next += size - 1;
			append_escape(out, *next);
			plain = next + 1;
		}
	}
	buffer_append(out, plain, (size_t)(end - plain));
	buffer_append(out, "\"", 1);
}
