/* A sieve pre-aggregates tuples in cache on their way to a shelf: it drops the repeats that it
 * remembers, and folds rows into partial states. Where that removes too little to pay, it lets a
 * track through for a while. One thread owns a sieve. */
#pragma once

#include "dataplane/group/head_set.h"
#include "dataplane/group/tuple_table.h"

struct sieve_track {
	struct head_set set;
	struct tuple_table table;
	bool started;
	bool gave_up;  /* its last trial was cut short */
	uint64_t seen; /* since it was last emptied */
	uint64_t to_pass;
};

struct sieve {
	struct tuple_sink sink;
	const struct layout *layout;
	struct budget *budget;
	struct tuple_sink *output;
	struct interval interval;
	size_t track_memory;
	uint64_t expected;
	struct sieve_track *tracks;
	struct arena arena;
};

/* About `expected` tuples will come on each track. */
void sieve_init(struct sieve *sieve, const struct layout *layout, struct budget *budget,
		size_t memory, uint64_t expected, struct tuple_sink *output);
void sieve_free(struct sieve *sieve);

/* Hands on all that it holds and forgets what it has seen. The tuples that follow lie in
 * `interval`; at first they may lie anywhere. */
WEIR_MUST_CHECK int sieve_flush(struct sieve *sieve, struct interval interval, struct error *err);
