/* How one grouping's rows become tuples. Every process derives the same layout from the same
 * grouping and bounds.
 *
 * Each distinct argument is a lane, and the groups themselves are one more, which carries the
 * plain aggregates' partial states. Every tuple has a 64-bit head:
 *
 *   | group: group_bits | the lane's value | zeros |
 *
 * so the lanes share one key space, and a group's tuples are neighbours in it. Where the codes of
 * the group and the value fit, the head is the whole key. A part that does not fit, or in which a
 * value escapes, puts its hash in the head and its bytes in a tail. The hash only says where the
 * tuple goes: tuples are equal when their heads and tails are.
 *
 * A lane has two tracks: one of bare heads, and one of records, which have tails or states. */
#pragma once

#include "dataplane/group/field.h"
#include "dataplane/group/fold.h"
#include "dataplane/group/tail.h"

#define TRACKS_MAX (2 * (GROUPING_LANES_MAX + 1))

/* The group's columns, or a lane's. */
struct key_part {
	size_t field_count;
	struct field *fields;
	unsigned bits;
	bool escapes; /* some rows may need a tail */
	bool fits;    /* if not, all rows do */
};

struct track {
	bool used;
	bool bare;
	unsigned lane;
	unsigned shift;	    /* this many low bits of every head are zero */
	size_t state_words; /* that each tuple carries */
};

/* A word of a partial state that may be a boxed datum. */
struct boxed_word {
	size_t word;
	enum type type;
};

struct layout {
	const struct grouping *grouping;
	bool input_has_boxed;
	struct key_part group;
	unsigned group_bits;
	uint64_t group_mask;

	unsigned lane_count; /* also the number of the groups' own lane */
	struct key_part lanes[GROUPING_LANES_MAX];
	unsigned track_count;
	unsigned tracks_used;
	struct track tracks[TRACKS_MAX];

	/* One of each for every aggregate. Plain ones are in the groups' lane. */
	struct fold *folds;
	unsigned *fold_lanes;
	size_t partial_words; /* the plain aggregates' words, which come first in a state */
	size_t state_words;
	size_t boxed_count;
	struct boxed_word *boxed;

	uint64_t fingerprint; /* differs between layouts whose tuples must not be mixed */
	struct arena arena;
};

/* At most BATCH_ROWS tuples of one track, borrowed for a call. */
struct tuples {
	size_t count;
	const uint64_t *heads;
	const struct tail *tails; /* may be absent if all are empty */
	/* In a track with states, one of these is set. */
	const datum *states;
	const struct batch *rows; /* the row that each tuple was made from */
};

struct tuple_sink {
	int (*add)(struct tuple_sink *sink, unsigned track, const struct tuples *tuples,
		   struct error *err);
};

/* The heads from `low` to `high`, both included. */
struct interval {
	uint64_t low;
	uint64_t high;
};

#define INTERVAL_ALL ((struct interval){0, UINT64_MAX})

/* Call layout_free() whether or not this succeeds. */
WEIR_MUST_CHECK int layout_init(struct layout *layout, const struct grouping *grouping,
				const struct row_source *input, struct error *err);
void layout_free(struct layout *layout);

static inline unsigned bare_track(unsigned lane)
{
	return 2 * lane;
}

static inline unsigned record_track(unsigned lane)
{
	return 2 * lane + 1;
}

/* The most groups that `count` tuples within `interval` can belong to. */
size_t layout_groups_within(const struct layout *layout, struct interval interval, size_t count);

/* For a node's tuples, or a spill file's, that do not decode. */
static inline int damaged_tuples(struct error *err)
{
	return error_set(err, -EBADMSG, "a block of tuples is damaged");
}
