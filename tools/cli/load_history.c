/* A file has grown from a content if its first bytes, as many as the content had, have the
 * content's digest. Contents from the first stored format have no size, so while one lacks it, the
 * end of every line in the file's head is tried too. */
#include "tools/cli/load_history.h"

#include <glib.h>

struct load_history {
	GHashTable *contents;  /* by digest */
	GHashTable *heads;     /* one content for each */
	GHashTable *followers; /* by the digest of the content that each has grown from */
	GArray *sizes;
	bool lacks_a_size;
};

struct load_history *load_history_create(void)
{
	struct load_history *history = g_new(struct load_history, 1);

	*history =
		(struct load_history){g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
				      g_hash_table_new(g_str_hash, g_str_equal),
				      g_hash_table_new(g_str_hash, g_str_equal),
				      g_array_new(false, false, sizeof(uint64_t))};
	return history;
}

void load_history_destroy(struct load_history *history)
{
	g_hash_table_unref(history->followers);
	g_hash_table_unref(history->heads);
	g_hash_table_unref(history->contents);
	g_array_unref(history->sizes);
	g_free(history);
}

/* Keeps the sizes rising, with no repeats. */
static void add_size(GArray *sizes, uint64_t size)
{
	unsigned low = 0;

	for (unsigned high = sizes->len; low < high;) {
		unsigned middle = (low + high) / 2;

		if (g_array_index(sizes, uint64_t, middle) < size)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == sizes->len || g_array_index(sizes, uint64_t, low) != size)
		g_array_insert_val(sizes, low, size);
}

void load_history_add(struct load_history *history, const struct content *content)
{
	if (g_hash_table_contains(history->contents, content->fingerprint.whole))
		return;

	struct content *own = g_memdup2(content, sizeof(*content));

	g_hash_table_insert(history->contents, own->fingerprint.whole, own);
	g_hash_table_insert(history->heads, own->fingerprint.head, own);
	g_hash_table_insert(history->followers, own->follows, own);
	if (own->fingerprint.size)
		add_size(history->sizes, own->fingerprint.size);
	else
		history->lacks_a_size = true;
}

struct search {
	struct prefix_probe probe;
	const struct load_history *history;
	struct finding *finding;
};

static void note_prefix(struct prefix_probe *probe, uint64_t size, const char *digest)
{
	struct search *search = CONTAINER_OF(probe, struct search, probe);
	const struct content *known = g_hash_table_lookup(search->history->contents, digest);

	if (known)
		*search->finding = (struct finding){
			NOVELTY_GROWN, known, size,
			!g_hash_table_contains(search->history->followers, digest)};
}

static int refuse(const struct input_file *input, const struct content *alike, struct error *err)
{
	return error_set(err, -EEXIST,
			 "%s starts as %s does, which the table has, but is not known to be that "
			 "file with rows added, so its new rows cannot be told from the others "
			 "(--force loads all of it)",
			 input->name, alike->source);
}

int load_history_judge(struct load_history *history, struct input_file *input,
		       struct finding *finding, struct error *err)
{
	const struct content *alike = g_hash_table_lookup(history->heads, input->fingerprint.head);
	struct search search = {{(const uint64_t *)history->sizes->data, history->sizes->len,
				 history->lacks_a_size, note_prefix},
				history,
				finding};

	*finding = (struct finding){NOVELTY_NEW};
	if (!alike) {
		input_file_probe_head(input, &search.probe);

		/* It may share rows with what has grown from the same content already. */
		const struct content *follower =
			finding->known && finding->known->fingerprint.size
				? g_hash_table_lookup(history->followers,
						      finding->known->fingerprint.whole)
				: NULL;

		return follower ? refuse(input, follower, err) : 0;
	}
	TRY(input_file_survey(input, &search.probe, err));

	const struct content *same =
		g_hash_table_lookup(history->contents, input->fingerprint.whole);

	if (same)
		*finding = (struct finding){NOVELTY_SAME, same};
	else if (!finding->is_first_to_follow ||
		 strcmp(finding->known->fingerprint.head, input->fingerprint.head) != 0)
		return refuse(input, alike, err);
	return 0;
}

/* Any number of files start with a bare header. One that is longer than a head is none, and nor is
 * one that has grown from rows. */
static bool can_grow(const struct fingerprint *fingerprint, const struct finding *finding,
		     bool has_rows)
{
	return has_rows || strcmp(fingerprint->head, fingerprint->whole) != 0 ||
	       (finding->known && finding->known->fingerprint.size);
}

struct content *load_history_record(struct load_history *history, const struct input_file *input,
				    const struct finding *finding, bool has_rows,
				    struct buffer *contents)
{
	const struct fingerprint *fingerprint = &input->fingerprint;
	struct content *content =
		contents_add(contents, fingerprint->head, fingerprint->whole, input->name);

	content_set_growth(content,
			   can_grow(fingerprint, finding, has_rows) ? fingerprint->size : 0,
			   finding->is_first_to_follow ? finding->known->fingerprint.whole : "");
	load_history_add(history, content);
	return content;
}
