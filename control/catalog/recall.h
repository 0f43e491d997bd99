/* The results of recent statements, up to a few MiB of them. One thread at a time uses it. */
#pragma once

#include <glib.h>

#include "control/catalog/engine.h"

/* Starts as all zeros. */
struct recall {
	GHashTable *results; /* by key */
	struct arena arena;
};

/* Tells a statement with its parameters from every other. */
GBytes *recall_key(const char *sql, const struct cell *parameters);
/* Copies the result into its arena, if there is one for the key. */
bool recall_find(const struct recall *recall, GBytes *key, struct result *result);
void recall_keep(struct recall *recall, GBytes *key, const struct result *result);
void recall_clear(struct recall *recall);
