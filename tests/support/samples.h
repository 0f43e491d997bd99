/* Values of every type for tests: the edges, and seeded random ones. */
#pragma once

#include "weir/storage/types/value.h"

/* Texts that Weir and PostgreSQL both read, up to a NULL. */
const char *const *sample_edges(enum type type);
/* An edge or a random value, as text in `arena`. */
const char *sample_text(enum type type, uint64_t *seed, struct arena *arena);
datum sample_parse(enum type type, const char *text, struct arena *arena);

/* `usual`, times the number in WEIR_TEST_EFFORT if that is set. */
size_t sample_count(size_t usual);
