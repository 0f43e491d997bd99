#include "tests/support/packets.h"

#include "tests/support/test.h"

#define FIRST_SECOND 1767225600

GByteArray *bytes_from_hex(const char *hex)
{
	GByteArray *bytes = g_byte_array_new();
	guint opened[4] = {0};
	size_t depth = 0;

	for (; *hex; hex++) {
		if (*hex == '(') {
			opened[depth++ % COUNT_OF(opened)] = bytes->len;
			g_byte_array_append(bytes, (uint8_t[]){0, 0}, 2);
		} else if (*hex == ')') {
			guint at = opened[--depth % COUNT_OF(opened)];
			uint16_t size = GUINT16_TO_BE(bytes->len - at + 2);

			memcpy(bytes->data + at, &size, sizeof(size));
		} else if (*hex != ' ') {
			assert_true(g_ascii_isxdigit(hex[0]) && g_ascii_isxdigit(hex[1]));

			uint8_t byte = (uint8_t)(g_ascii_xdigit_value(hex[0]) * 16 +
						 g_ascii_xdigit_value(hex[1]));

			g_byte_array_append(bytes, &byte, 1);
			hex++;
		}
	}
	return bytes;
}

GByteArray *capture_from_hex(int link, const char *const *frames)
{
	const uint32_t header[] = {0xa1b2c3d4, 4 << 16 | 2, 0, 0, 65535, (uint32_t)link};
	GByteArray *file =
		g_byte_array_append(g_byte_array_new(), (const void *)header, sizeof(header));

	for (uint32_t i = 0; frames[i]; i++) {
		g_autoptr(GByteArray) frame = bytes_from_hex(frames[i]);
		const uint32_t record[] = {FIRST_SECOND + i, 0, frame->len, frame->len};

		g_byte_array_append(file, (const void *)record, sizeof(record));
		g_byte_array_append(file, frame->data, frame->len);
	}
	return file;
}

char *udp_hex(int host, const char *payload_hex)
{
	g_autoptr(GByteArray) payload = bytes_from_hex(payload_hex);

	return g_strdup_printf(
		"4500 ( 0000 0000 4011 0000 c00002%02x c0000264 c000 2328 %04x 0000 %s )", host,
		payload->len + 8, payload_hex);
}
