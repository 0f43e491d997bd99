/* A Markdown page of the manual, taken apart. */
#pragma once

#include <glib.h>

/* A fenced block. */
struct block {
	unsigned line;
	char *language;
	char *manner; /* what follows the language on the fence, or "" */
	char *text;
	char *shown; /* the text of an `output` block that comes next, or NULL */
};

struct page {
	char *path;
	char *text;
	char *prose; /* the lines outside the blocks */
	GPtrArray *blocks;
};

struct page *page_read(const char *path);
void page_free(struct page *page);
