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

/* Call it before the file is read. It reads the file through only if that starts as a known one
 * does, and fails if it is then neither the same nor a continuation. */
WEIR_MUST_CHECK int load_history_judge(struct load_history *history, struct input_file *input,
				       struct finding *finding, struct error *err);
