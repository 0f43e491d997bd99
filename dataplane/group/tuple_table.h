/* A hash table of tuples with their states, numbered from 0. New ones come last.
 * One thread at a time uses a table. */
#pragma once

#include "dataplane/group/layout.h"

struct tuple_table {
	const struct layout *layout;
	size_t count;
	size_t capacity;
	uint64_t *heads;
	uint64_t *rests;    /* absent until a tuple has one */
	struct tail *tails; /* likewise */
	struct states states;
	struct arena arena; /* the tails' bytes and the states' blobs */

	uint32_t *slots;
	size_t slot_capacity;
	unsigned slot_bits;
	bool direct;	/* a group's code is its slot */
	bool has_rests; /* whether the tuples now in it do */
	bool has_tails;
	/* A head has a hash of its tail, which serves until too many tags have been mistaken. */
	bool hashes_tails;
	size_t mistakes;
};

void tuple_table_init(struct tuple_table *table, const struct layout *layout, size_t state_words,
		      struct budget *budget);
void tuple_table_free(struct tuple_table *table);

/* Empties the table, and sizes it for `expected` tuples. It grows if more come. */
void tuple_table_reset(struct tuple_table *table, size_t expected);
/* The same for a table that will hold only groups from `interval`. */
void tuple_table_reset_groups(struct tuple_table *table, struct interval interval, size_t expected);

/* Writes each tuple's number, and adds the tuples that are new, with empty states. Between resets,
 * all the tuples have rests or none has. */
void tuple_table_find(struct tuple_table *table, const struct tuples *tuples, uint32_t *numbers);
/* Finds tuples and folds the arguments or partial states, if they have any, into their states. */
WEIR_MUST_CHECK int tuple_table_absorb(struct tuple_table *table, const struct tuples *tuples,
				       struct error *err);

/* The tuples from number `first` on, or the first BATCH_ROWS of them. */
struct tuples tuple_table_slice(const struct tuple_table *table, size_t first);
/* The memory that the tuples now in the table need. */
size_t tuple_table_size(const struct tuple_table *table);
