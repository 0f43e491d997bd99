/* Seeded rows of every type that differ from block to block, and conditions on their edges.
 * `random` is the state of random_next(). */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Appends the columns with their types, as CREATE TABLE takes them; or only their names. */
void sampler_columns(GString *sql, gboolean with_types);
/* Appends CSV with a header. The first column, `id`, counts from `first`. */
void sampler_rows(uint64_t *random, size_t first, size_t count, GString *csv);
/* Appends what may follow `FROM rows t`: a join or a WHERE clause, or both. */
void sampler_clauses(uint64_t *random, GString *sql);
