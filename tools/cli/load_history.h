/* What a table has been loaded from, and so how much of a file is new to it. */
#pragma once

#include "weir/storage/io/content.h"

struct load_history;

struct load_history *load_history_create(void);
void load_history_destroy(struct load_history *history);
void load_history_add(struct load_history *history, const struct content *content);

enum novelty {
	NOVELTY_NEW,
	NOVELTY_GROWN,
	NOVELTY_SAME,
};

struct finding {
	enum novelty novelty;
	const struct content *known; /* what it is the same as, or has grown from */
	uint64_t known_size;
	bool is_first_to_follow;
};

/* Call it before the file is read. It reads the file through only if its head is a known one.
 * Fails if it starts as a known file does, but is neither the same nor a continuation. */
WEIR_MUST_CHECK int load_history_judge(struct load_history *history, struct input_file *input,
				       struct finding *finding, struct error *err);
/* Call it after the file has been read. Adds it to the history and to the `contents` of the commit,
 * and returns as contents_add() does. `has_rows` tells whether this load took any from it. */
struct content *load_history_record(struct load_history *history, const struct input_file *input,
				    const struct finding *finding, bool has_rows,
				    struct buffer *contents);
