/* What a table remembers of the files that it was loaded from, so that none is loaded twice. */
#pragma once

#include "weir/storage/io/input.h"

/* A commit fails with this if one of its contents is already in the table, and is not forced. */
#define SQLSTATE_ALREADY_LOADED "23505"

/* One with no head is a receipt: its digest numbers a commit, and it replaces its source's last. */
struct content {
	struct fingerprint fingerprint;
	char source[256]; /* the file's name, or its end */
	bool is_forced;
};

/* A list is a buffer of these. Text that is too long is cut, and is made valid UTF-8. The result
 * lives until the list grows. */
struct content *contents_add(struct buffer *list, const char *head, const char *digest,
			     const char *source);

static inline size_t contents_count(const struct buffer *list)
{
	return list->size / sizeof(struct content);
}

static inline const struct content *contents_at(const struct buffer *list, size_t index)
{
	return (const struct content *)list->data + index;
}
