/* What a table remembers of the files that it was loaded from, so that none is loaded twice. */
#pragma once

#include "weir/storage/io/input.h"

/* A commit fails with this if one of its contents is already in the table, and is not forced. */
#define SQLSTATE_ALREADY_LOADED "23505"

/* One with no head is a receipt: its digest numbers a commit, and it replaces its source's last. */
struct content {
	struct fingerprint fingerprint;
	char source[256]; /* the file's name, or its end */
	/* The digest of the content that it has grown from, whose rows it does not bring again; or
	 * empty. A commit fails with 40001 if another has followed that one. */
	char follows[DIGEST_SIZE];
	bool is_forced;
};

/* A list is a buffer of these. Text that is too long is cut, and is made valid UTF-8. The result
 * lives until the list grows. */
struct content *contents_add(struct buffer *list, const char *head, const char *digest,
			     const char *source);
void content_set_growth(struct content *content, uint64_t size, const char *follows);

static inline size_t contents_count(const struct buffer *list)
{
	return list->size / sizeof(struct content);
}

static inline const struct content *contents_at(const struct buffer *list, size_t index)
{
	return (const struct content *)list->data + index;
}
