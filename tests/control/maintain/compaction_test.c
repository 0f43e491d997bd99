/* Which segments a compaction chooses. */
#include "control/maintain/compaction.h"

#include <glib.h>

#include "tests/support/test.h"

#define BLOCK_ROWS 16384
#define SEGMENT_ROWS (256 * BLOCK_ROWS)
#define SEGMENTS_MAX 1000

static struct segment_info segment_of(uint64_t rows, uint64_t serial)
{
	return (struct segment_info){{1, serial},
				     .block_count = (uint32_t)howmany(rows, BLOCK_ROWS),
				     .rows = rows,
				     .bytes = 16 * rows};
}

#define UNASKED                                                                                    \
	{                                                                                          \
		0                                                                                  \
	}
#define RECLAIMING                                                                                 \
	{                                                                                          \
		.reclaims = true                                                                   \
	}
#define THOROUGH                                                                                   \
	{                                                                                          \
		.is_thorough = true, .reclaims = true                                              \
	}

/* A segment is its thousands of rows, then perhaps "-" and those that it has lost, "@" and its
 * node, and "#" and its file. The choice is each chosen segment's place. */
static const struct choice_case {
	const char *name;
	const char *segments;
	struct compaction_policy policy;
	const char *choice;
} choice_cases[] = {
	{"seven small segments wait", "1 1 1 1 1 1 1", UNASKED, ""},
	{"eight are merged", "1 1 1 1 1 1 1 1", UNASKED, "01234567"},
	{"but not into a large neighbour", "500 1 1 1 1 1 1 1 1", UNASKED, "12345678"},
	{"nor across a full one", "1 1 1 1 4194 1 1 1 1", UNASKED, ""},
	{"nor across nodes", "1@1 1@2 1@1 1@2 1@1 1@2 1@1 1@2", UNASKED, ""},
	{"on request, two are", "500 1", THOROUGH, "01"},
	{"on each node", "1@2 1@1 1@2 1@1 1@3", THOROUGH, "1302"},
	{"unless they would not fit one", "3000 3000", THOROUGH, ""},
	{"a file that has lost a fifth waits", "80-20", UNASKED, "waste"},
	{"and is then rewritten", "4194 80-20", RECLAIMING, "1"},
	{"one that has lost little is left", "99-1", RECLAIMING, ""},
	{"except on request", "99-1", THOROUGH, "0"},
	{"a file that two nodes share has lost nothing", "80-20@1#9 20-80@2#9", THOROUGH, ""},
};

static uint64_t number_after(const char *word, char mark, uint64_t otherwise)
{
	const char *at = strchr(word, mark);

	return at ? strtoull(at + 1, NULL, 10) : otherwise;
}

static void the_right_segments_are_chosen(void **state)
{
	const struct choice_case *row = *state;
	g_auto(GStrv) words = g_strsplit(row->segments, " ", 0);
	struct segment_info segments[10];
	struct catalog_table table = {.segment_count = g_strv_length(words), .segments = segments};
	struct arena arena = {0};
	char choice[16] = "";

	for (size_t i = 0; i < table.segment_count; i++) {
		segments[i] = segment_of(strtoull(words[i], NULL, 10) * 1000,
					 number_after(words[i], '#', i));
		segments[i].rows_moved = number_after(words[i], '-', 0) * 1000;
		segments[i].node = (uint32_t)number_after(words[i], '@', 0);
		segments[i].position = i;
	}

	struct compaction compaction = compaction_choose(&table, row->policy, &arena);

	for (size_t i = 0; i < compaction.segment_count; i++)
		choice[i] = (char)('0' + compaction.segments[i].position);
	arena_free(&arena);
	assert_string_equal(compaction.has_waste ? "waste" : choice, row->choice);
}

static const struct stream_case {
	const char *name;
	uint64_t least_rows;
	unsigned doublings; /* of that, at random */
} stream_cases[] = {
	{"loads of one row", 1, 0},
	{"loads of 1,000 rows", 1000, 0},
	{"loads of any size", 10, 13},
};

/* Returns the rows that were written again. */
static uint64_t compact(struct segment_info *segments, size_t *count)
{
	struct arena arena = {0};
	uint64_t written = 0;

	for (;;) {
		for (size_t i = 0; i < *count; i++)
			segments[i].position = i;

		struct compaction step = compaction_choose(
			&(struct catalog_table){.segment_count = *count, .segments = segments},
			(struct compaction_policy){0}, &arena);
		uint64_t rows = 0;

		if (!step.segment_count)
			break;
		for (size_t i = 0; i < step.segment_count; i++)
			rows += step.segments[i].rows;
		assert_in_range(rows, 1, SEGMENT_ROWS);

		size_t first = step.segments->position, end = first + step.segment_count;

		segments[first] = segment_of(rows, 0);
		memmove(segments + first + 1, segments + end, (*count - end) * sizeof(*segments));
		*count -= step.segment_count - 1;
		written += rows;
	}
	arena_free(&arena);
	return written;
}

static void segments_stay_few_and_rows_are_seldom_rewritten(void **state)
{
	const struct stream_case *row = *state;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct segment_info segments[SEGMENTS_MAX];
	uint64_t loaded = 0, written = 0;
	size_t count = 0;

	for (int load = 0; load < 10000; load++) {
		uint64_t rows = row->least_rows
				<< g_rand_int_range(random, 0, (int)row->doublings + 1);

		segments[count++] = segment_of(rows, 0);
		loaded += rows;
		written += compact(segments, &count);
		assert_in_range(count, 1, 24 + loaded / (SEGMENT_ROWS / 8));
	}
	assert_in_range(written, loaded / 2, 8 * MAX(loaded, (uint64_t)10000 * 1000));
}

int main(void)
{
	return run_cases(choice_cases, the_right_segments_are_chosen) +
	       run_cases(stream_cases, segments_stay_few_and_rows_are_seldom_rewritten);
}
