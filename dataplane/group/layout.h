/* How one grouping's rows become tuples. Every process derives the same layout from the same
 * grouping and bounds.
 *
 * Each distinct argument is a lane, and the groups themselves are one more, which carries the
 * plain aggregates' partial states. Every tuple has a 64-bit head:
 *
 *   | group: group_bits | the lane's value | zeros |
 *
 * so the lanes share one key space, and a group's tuples are neighbours in it. Codes that the head
 * has no room for go in a second word, the rest:
 *
 *   | zeros | the value's last bits | the group's last bits |
 *
 * and a hash of each part's rest is XORed into its bits of the head, so that heads stay spread out.
 * A part that does not fit even so, or in which a value escapes, puts its hash in the head and its
 * bytes in a tail. A hash only says where a tuple goes: tuples are equal when their heads, rests
 * and tails are.
 *
 * A lane has two tracks: one of coded tuples, which are all of one size, and one of records, which
 * have tails or states. */
#pragma once

#include "dataplane/group/field.h"
#include "dataplane/group/fold.h"
#include "dataplane/group/tail.h"

#define TRACKS_MAX (2 * (GROUPING_LANES_MAX + 1))

/* The most arguments of plain aggregates that a coded tuple can carry. */
#define CODED_ARGUMENTS_MAX 6
#define CODED_WORDS_MAX (2 + CODED_ARGUMENTS_MAX)

/* The group's columns, or a lane's. */
struct key_part {
	size_t field_count;
	struct field *fields;
	unsigned bits;
	bool escapes; /* some rows may need a tail */
	bool fits;    /* if not, all rows do */
	uint64_t head_mask;
	uint64_t rest_mask; /* 0 if the head has all its codes */
};

struct track {
	bool used;
	bool coded;
	bool bare; /* a tuple is its head and nothing else */
	bool has_rests;
	/* Each tuple stands for one row, and has its arguments. */
	bool has_arguments;
	unsigned lane;
	unsigned shift;	    /* this many low bits of every head are zero */
	size_t state_words; /* that each tuple carries */
};

/* A word of a partial state that may be a boxed datum. */
struct boxed_word {
	size_t word;
	enum type type;
	uint32_t argument; /* that its aggregate reads */
};

struct layout {
	const struct grouping *grouping;
	bool input_has_boxed;
	struct key_part group;
	unsigned group_bits; /* in the head */

	unsigned lane_count; /* also the number of the groups' own lane */
	struct key_part lanes[GROUPING_LANES_MAX];
	unsigned track_count;
	unsigned tracks_used;
	struct track tracks[TRACKS_MAX];

	/* One of each for every aggregate. Plain ones are in the groups' lane. */
	struct fold *folds;
	unsigned *fold_lanes;
	size_t argument_count;
	uint32_t *arguments;  /* the input columns that plain aggregates read */
	size_t partial_words; /* the plain aggregates' words, which come first in a state */
	size_t state_words;
	size_t boxed_count;
	struct boxed_word *boxed;

	/* Differs between layouts whose tuples must not be mixed. It seeds the hashes in heads, so
	 * that traffic is hard to choose to collide. */
	uint64_t fingerprint;
	struct arena arena;
};

/* At most BATCH_ROWS tuples of one track, borrowed for a call. */
struct tuples {
	size_t count;
	const uint64_t *heads;
	const struct tail *tails; /* may be absent if all are empty */
	const uint64_t *rests;	  /* in a track that has them */
	/* If there are plain aggregates, the groups' lane has one of these. */
	const datum *states;
	const struct vector *arguments; /* of the row that each tuple was made from */
};

/* At most BATCH_ROWS bare heads, from an interval in which 32 bits tell them apart: those above the
 * track's shift. Each head has `origin` plus its value there, modulo 2^32. */
struct lows {
	size_t count;
	const uint32_t *values;
	uint32_t origin;
};

/* Writes the values that the heads have with another origin. */
void lows_copy(const struct lows *lows, uint32_t origin, uint32_t *restrict values);

struct tuple_sink {
	int (*add)(struct tuple_sink *sink, unsigned track, const struct tuples *tuples,
		   struct error *err);
	/* May be absent. Returns false if the sink must have these heads whole. */
	bool (*add_lows)(struct tuple_sink *sink, unsigned track, const struct lows *lows);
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

static inline unsigned coded_track(unsigned lane)
{
	return 2 * lane;
}

static inline unsigned record_track(unsigned lane)
{
	return 2 * lane + 1;
}

/* A coded tuple's words are its head, its rest and its arguments, as far as its track has them. */
size_t track_words(const struct layout *layout, unsigned track);
/* Lists the columns of coded tuples' words, and returns their number. */
size_t tuples_to_words(const struct layout *layout, const struct tuples *tuples,
		       const uint64_t **words);
/* The reverse. `arguments` has room for CODED_ARGUMENTS_MAX. */
struct tuples tuples_of_words(const struct layout *layout, unsigned track,
			      const uint64_t *const *words, size_t count, struct vector *arguments);

/* Whether the head alone tells every group from the others. */
static inline bool layout_heads_tell_groups(const struct layout *layout)
{
	return layout->group.fits && !layout->group.escapes && !layout->group.rest_mask;
}

/* Folds the arguments or partial states of tuple i into the state numbered groups[i]; into state 0
 * if `groups` is NULL. */
WEIR_MUST_CHECK int layout_fold(const struct layout *layout, const struct tuples *tuples,
				const struct states *states, const uint32_t *groups,
				struct error *err);

/* The blob of the `index`th boxed word of a state, if it has one. */
static inline const struct blob *state_blob(const struct layout *layout, const datum *state,
					    size_t index)
{
	datum value = state[layout->boxed[index].word];

	return value < 0 ? datum_blob(value) : NULL;
}

/* The most groups that `count` tuples within `interval` can belong to. */
size_t layout_groups_within(const struct layout *layout, struct interval interval, size_t count);

/* For a node's tuples, or a spill file's, that do not decode. */
static inline int damaged_tuples(struct error *err)
{
	return error_set(err, -EBADMSG, "a block of tuples is damaged");
}
