#include "weir/storage/io/content.h"

#include <glib.h>

/* Keeps the text's end, which says most of a path. */
static void copy_text(char *to, size_t size, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	size_t length = strlen(valid);

	g_strlcpy(to, length < size ? valid : g_utf8_find_next_char(valid + length - size, NULL),
		  size);
}

struct content *contents_add(struct buffer *list, const char *head, const char *digest,
			     const char *source)
{
	struct content *content = buffer_extend(list, sizeof(*content));

	memset(content, 0, sizeof(*content)); /* the padding travels too */
	copy_text(content->fingerprint.head, DIGEST_SIZE, head);
	copy_text(content->fingerprint.whole, DIGEST_SIZE, digest);
	copy_text(content->source, sizeof(content->source), source);
	return content;
}

void content_set_growth(struct content *content, uint64_t size, const char *follows)
{
	content->fingerprint.size = size;
	copy_text(content->follows, DIGEST_SIZE, follows);
}
