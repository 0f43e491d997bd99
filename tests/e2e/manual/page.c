#include "tests/e2e/manual/page.h"

#include "tests/support/test.h"

#define FENCE "```"

static void block_free(void *pointer)
{
	struct block *block = pointer;

	g_free(block->language);
	g_free(block->manner);
	g_free(block->text);
	g_free(block->shown);
	g_free(block);
}

/* Takes `text`. */
static void add_block(struct page *page, unsigned line, const char *label, char *text)
{
	if (g_str_equal(label, "output") && page->blocks->len) {
		struct block *last = page->blocks->pdata[page->blocks->len - 1];

		assert_null(last->shown);
		last->shown = text;
		return;
	}

	struct block *block = g_new(struct block, 1);
	size_t length = strcspn(label, " ");

	*block = (struct block){line, g_strndup(label, length), g_strchug(g_strdup(label + length)),
				text};
	g_ptr_array_add(page->blocks, block);
}

struct page *page_read(const char *path)
{
	struct page *page = g_new(struct page, 1);

	*page = (struct page){g_strdup(path), .blocks = g_ptr_array_new_with_free_func(block_free)};
	assert_true(g_file_get_contents(path, &page->text, NULL, NULL));

	g_auto(GStrv) lines = g_strsplit(page->text, "\n", 0);
	GString *prose = g_string_new("");
	GString *fenced = NULL;
	unsigned opening = 0;

	for (unsigned i = 0; lines[i]; i++) {
		if (!g_str_has_prefix(lines[i], FENCE)) {
			g_string_append_printf(fenced ?: prose, "%s\n", lines[i]);
		} else if (!fenced) {
			fenced = g_string_new("");
			opening = i;
		} else {
			add_block(page, opening + 1, lines[opening] + strlen(FENCE),
				  g_string_free(g_steal_pointer(&fenced), FALSE));
		}
	}
	assert_null(fenced);
	page->prose = g_string_free(prose, FALSE);
	return page;
}

void page_free(struct page *page)
{
	g_ptr_array_unref(page->blocks);
	g_free(page->prose);
	g_free(page->text);
	g_free(page->path);
	g_free(page);
}
