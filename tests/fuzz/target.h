/* Fuzz targets: each takes untrusted bytes to one parser, and uses what that gives. In the programs
 * that hold them every CRC is right and any password will do, so that inputs get past both. */
#pragma once

#include <glib.h>

#include "weir/storage/base/memory.h"

/* Fails if the parser refuses the input, which is no fault. */
typedef int fuzz_runner(struct span input, struct error *err);
/* Adds valid inputs, as GBytes. They are made afresh, so they keep up with the formats. */
typedef void fuzz_seeder(GPtrArray *seeds);
/* Changes an input in a way that suits its format. */
typedef void fuzz_mutator(GString *input, uint64_t seed);

struct fuzz_target {
	const char *name; /* also of its folder in tests/fuzz/inputs */
	fuzz_runner *run;
	fuzz_seeder *add_seeds; /* absent if the folder has them, as valid-* */
	fuzz_mutator *mutate;	/* optional, besides the fuzzer's own ways */
};

/* Ends with an entry that has no name. */
extern const struct fuzz_target fuzz_targets[];

static inline void seeds_add(GPtrArray *seeds, const void *bytes, size_t size)
{
	g_ptr_array_add(seeds, g_bytes_new(bytes, size));
}

/* Frees the buffer. */
static inline void seeds_take(GPtrArray *seeds, struct buffer *bytes)
{
	seeds_add(seeds, bytes->data, bytes->size);
	buffer_free(bytes);
}

/* Takes a size of two bytes and then that many, or as many as there are. */
static inline struct span take_sized(struct span *bytes)
{
	const uint8_t *low = span_take(bytes, 2);
	size_t size = low ? MIN((size_t)(low[0] | low[1] << 8), bytes->size) : 0;

	return (struct span){span_take(bytes, size), size};
}

/* For a call that no input can make fail. */
#define must(call, err)                                                                            \
	do {                                                                                       \
		if ((call) < 0)                                                                    \
			g_error("%s: %s", #call, (err)->message);                                  \
	} while (0)

fuzz_runner run_frames, run_tuples, run_control, run_plans, run_protocol, run_segments, run_file,
	run_copy, run_sql, run_xml, run_texts, run_views;
fuzz_seeder seed_frames, seed_tuples, seed_control, seed_plans, seed_protocol, seed_segments,
	seed_packets, seed_netflow, seed_copy, seed_sql, seed_views;
fuzz_mutator mutate_sql;
