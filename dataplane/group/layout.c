#include "dataplane/group/layout.h"

#include "weir/storage/base/random.h"

/* Tuples with one head cannot be cut apart. So a value has this many bits of the head, unless it
 * has no more than VALUE_REST_BITS_SAFE others. */
#define VALUE_HEAD_BITS_AMPLE 24
#define VALUE_REST_BITS_SAFE 16
#define GROUP_HASH_BITS 32

static void add_field(struct layout *layout, struct key_part *part, const struct row_source *input,
		      uint32_t column, bool skips_null)
{
	struct field *field = &part->fields[part->field_count++];

	field_init(field, column, input->types[column], &input->bounds[column], skips_null);
	part->bits += field->bits;
	part->escapes |= field_escapes(field);

	uint64_t facts[] = {column,	field->type,	  (uint64_t)field->min, field->step,
			    field->top, field->null_code, field_escapes(field)};

	for (size_t i = 0; i < COUNT_OF(facts); i++)
		layout->fingerprint = random_mix(layout->fingerprint + facts[i] + 1);
}

static bool lane_reads(const struct key_part *lane, const struct aggregate *aggregate)
{
	if (lane->field_count != aggregate->column_count)
		return false;
	for (size_t i = 0; i < lane->field_count; i++)
		if (lane->fields[i].column != aggregate->columns[i])
			return false;
	return true;
}

/* Returns the lane's number. */
static int find_lane(struct layout *layout, const struct aggregate *aggregate,
		     const struct row_source *input, struct error *err)
{
	for (unsigned lane = 0; lane < layout->lane_count; lane++)
		if (lane_reads(&layout->lanes[lane], aggregate))
			return (int)lane;
	if (layout->lane_count == GROUPING_LANES_MAX)
		return error_set(err, -E2BIG,
				 "a query may have at most %d different DISTINCT arguments",
				 GROUPING_LANES_MAX);

	struct key_part *part = &layout->lanes[layout->lane_count];

	part->fields = ARENA_NEW(&layout->arena, struct field, aggregate->column_count);
	for (size_t i = 0; i < aggregate->column_count; i++)
		add_field(layout, part, input, aggregate->columns[i], i == 0);
	return (int)layout->lane_count++;
}

static bool needs_lane(const struct aggregate *aggregate)
{
	return aggregate->distinct && !aggregate_ignores_repeats(aggregate->kind);
}

static uint32_t find_argument(struct layout *layout, uint32_t column)
{
	uint32_t index = 0;

	layout->arguments[layout->argument_count] = column;
	while (layout->arguments[index] != column)
		index++;
	layout->argument_count += index == layout->argument_count;
	return index;
}

/* Lays out the folds that have a lane of their own, or the others. */
static int add_folds(struct layout *layout, const struct row_source *input, bool with_lane,
		     struct error *err)
{
	for (size_t i = 0; i < layout->grouping->aggregate_count; i++) {
		const struct aggregate *aggregate = &layout->grouping->aggregates[i];
		bool reads = aggregate->kind != AGGREGATE_COUNT_ROWS;
		struct fold *fold = &layout->folds[i];

		if (needs_lane(aggregate) != with_lane)
			continue;
		if (!fold_init(fold, aggregate->kind,
			       reads ? input->types[aggregate->columns[0]] : TYPE_INT8))
			return error_set(err, -ENOTSUP,
					 "aggregate %zu does not take its argument's type", i + 1);
		fold->word = layout->state_words;
		layout->state_words += fold_words(fold);
		layout->fingerprint =
			random_mix(layout->fingerprint + (aggregate->kind << 8 | fold->input) + 1);
		if (with_lane)
			continue;
		layout->fold_lanes[i] = layout->lane_count;
		fold->argument = reads ? find_argument(layout, aggregate->columns[0]) : 0;
		if (fold_boxes(fold))
			layout->boxed[layout->boxed_count++] = (struct boxed_word){
				fold->word + FOLD_VALUE_WORD, fold->input, fold->argument};
	}
	return 0;
}

/* The lowest `bits` bits. */
static uint64_t low_mask(unsigned bits)
{
	return bits < 64 ? ((uint64_t)1 << bits) - 1 : UINT64_MAX;
}

/* Gives the part's fields the head's bits below `head_end`, down to `head_start`, and then the
 * rest's from `rest_start` up. */
static void place_part(struct key_part *part, unsigned head_start, unsigned head_end,
		       unsigned rest_start)
{
	unsigned rest_bits = part->bits - MIN(part->bits, head_end - head_start);
	unsigned rest_end = rest_start + rest_bits;

	part->fits = part->fits && rest_end <= 64;
	part->head_mask = low_mask(head_end) & ~low_mask(head_start);
	if (!part->fits)
		return;
	part->rest_mask = low_mask(rest_end) & ~low_mask(rest_start);
	for (struct field *field = part->fields; field < part->fields + part->field_count;
	     field++) {
		field->rest_bits = field->bits - MIN(field->bits, head_end - head_start);
		head_end -= field->bits - field->rest_bits;
		rest_end -= field->rest_bits;
		field->head_shift = head_end % 64;
		field->rest_shift = rest_end % 64;
	}
}

static unsigned head_bits_needed(const struct key_part *value)
{
	if (value->escapes)
		return VALUE_HEAD_BITS_AMPLE;
	return MIN(value->bits - MIN(value->bits, VALUE_REST_BITS_SAFE), VALUE_HEAD_BITS_AMPLE);
}

static void place_parts(struct layout *layout)
{
	struct key_part *group = &layout->group;
	unsigned bits = MIN(group->escapes ? MAX(group->bits, GROUP_HASH_BITS) : group->bits, 64);

	for (unsigned lane = 0; lane < layout->lane_count; lane++)
		bits = MIN(bits, 64 - head_bits_needed(&layout->lanes[lane]));
	group->fits = group->bits <= bits + 64;
	layout->group_bits = group->fits ? bits : GROUP_HASH_BITS;
	place_part(group, 64 - layout->group_bits, 64, 0);
	for (unsigned lane = 0; lane < layout->lane_count; lane++) {
		layout->lanes[lane].fits = true;
		place_part(&layout->lanes[lane], 0, 64 - layout->group_bits,
			   bit_width(group->rest_mask));
	}
}

static bool arguments_are_words(const struct layout *layout, const struct row_source *input)
{
	for (size_t i = 0; i < layout->argument_count; i++) {
		const struct bounds *bounds = &input->bounds[layout->arguments[i]];

		if (bounds->has_null || bounds->has_boxed)
			return false;
	}
	return layout->argument_count <= CODED_ARGUMENTS_MAX;
}

static void lay_tracks(struct layout *layout, const struct row_source *input)
{
	const struct key_part *group = &layout->group;
	unsigned own = layout->lane_count;
	unsigned group_shift = 64 - MAX(layout->group_bits, 1);
	bool group_tails = group->escapes || !group->fits;
	bool has_states = layout->partial_words > 0;

	for (unsigned lane = 0; lane < own; lane++) {
		const struct key_part *value = &layout->lanes[lane];
		unsigned bits = MIN(layout->group_bits + value->bits, 64);

		layout->tracks[coded_track(lane)] =
			(struct track){.used = group->fits && value->fits,
				       .has_rests = group->rest_mask || value->rest_mask,
				       .shift = 64 - MAX(bits, 1)};
		layout->tracks[record_track(lane)] = (struct track){
			.used = group_tails || value->escapes || !value->fits,
			.has_rests = group->rest_mask || (group_tails && value->rest_mask)};
	}
	layout->tracks[coded_track(own)] =
		(struct track){.used = group->fits && arguments_are_words(layout, input),
			       .has_rests = group->rest_mask,
			       .has_arguments = has_states,
			       .shift = group_shift};
	layout->tracks[record_track(own)] = (struct track){.used = group_tails || has_states,
							   .has_rests = group->rest_mask,
							   .shift = group_shift,
							   .state_words = layout->partial_words};
	layout->track_count = record_track(own) + 1;
	for (unsigned number = 0; number < layout->track_count; number++) {
		struct track *track = &layout->tracks[number];

		track->lane = number / 2;
		track->coded = number == coded_track(track->lane);
		track->bare = track->coded && !track->has_rests && !track->has_arguments;
		layout->tracks_used += track->used;
	}
}

int layout_init(struct layout *layout, const struct grouping *grouping,
		const struct row_source *input, struct error *err)
{
	*layout = (struct layout){.grouping = grouping};
	for (size_t column = 0; column < input->column_count; column++)
		layout->input_has_boxed |= input->bounds[column].has_boxed;
	layout->group.fields = ARENA_NEW(&layout->arena, struct field, grouping->key_count);
	layout->folds = ARENA_NEW(&layout->arena, struct fold, grouping->aggregate_count);
	layout->fold_lanes = ARENA_NEW(&layout->arena, unsigned, grouping->aggregate_count);
	layout->arguments = ARENA_NEW(&layout->arena, uint32_t, grouping->aggregate_count);
	layout->boxed = ARENA_NEW(&layout->arena, struct boxed_word, grouping->aggregate_count);
	for (uint32_t column = 0; column < grouping->key_count; column++)
		add_field(layout, &layout->group, input, column, false);
	for (size_t i = 0; i < grouping->aggregate_count; i++) {
		if (!needs_lane(&grouping->aggregates[i]))
			continue;

		int lane = find_lane(layout, &grouping->aggregates[i], input, err);

		TRY(lane);
		layout->fold_lanes[i] = (unsigned)lane;
	}
	TRY(add_folds(layout, input, false, err));
	layout->partial_words = layout->state_words;
	TRY(add_folds(layout, input, true, err));
	layout->fingerprint = random_mix(layout->fingerprint + 1);
	place_parts(layout);
	lay_tracks(layout, input);
	return 0;
}

void layout_free(struct layout *layout)
{
	arena_free(&layout->arena);
}

WEIR_VECTORISED
void lows_copy(const struct lows *lows, uint32_t origin, uint32_t *restrict values)
{
	for (size_t i = 0; i < lows->count; i++)
		values[i] = lows->values[i] + (lows->origin - origin);
}

size_t track_words(const struct layout *layout, unsigned track)
{
	const struct track *kind = &layout->tracks[track];

	return 1 + kind->has_rests + (kind->has_arguments ? layout->argument_count : 0);
}

size_t tuples_to_words(const struct layout *layout, const struct tuples *tuples,
		       const uint64_t **words)
{
	size_t count = 0;

	words[count++] = tuples->heads;
	if (tuples->rests)
		words[count++] = tuples->rests;
	for (size_t i = 0; tuples->arguments && i < layout->argument_count; i++)
		words[count++] = (const uint64_t *)tuples->arguments[i].values;
	return count;
}

struct tuples tuples_of_words(const struct layout *layout, unsigned track,
			      const uint64_t *const *words, size_t count, struct vector *arguments)
{
	const struct track *kind = &layout->tracks[track];

	for (size_t i = 0; kind->has_arguments && i < layout->argument_count; i++)
		arguments[i] =
			(struct vector){.values = (const datum *)words[1 + kind->has_rests + i]};
	return (struct tuples){count, words[0], .rests = kind->has_rests ? words[1] : NULL,
			       .arguments = kind->has_arguments ? arguments : NULL};
}

int layout_fold(const struct layout *layout, const struct tuples *tuples,
		const struct states *states, const uint32_t *groups, struct error *err)
{
	for (size_t i = 0; i < layout->grouping->aggregate_count; i++) {
		const struct fold *fold = &layout->folds[i];
		bool reads = layout->grouping->aggregates[i].kind != AGGREGATE_COUNT_ROWS;

		if (layout->fold_lanes[i] != layout->lane_count)
			continue;
		if (tuples->arguments)
			TRY(fold_update(fold, states, groups,
					reads ? &tuples->arguments[fold->argument] : NULL,
					tuples->count, err));
		else
			TRY(fold_combine(fold, states, groups, tuples->states,
					 layout->partial_words, tuples->count, err));
	}
	return 0;
}

size_t layout_groups_within(const struct layout *layout, struct interval interval, size_t count)
{
	if (!layout_heads_tell_groups(layout))
		return count;
	if (layout->group_bits == 0)
		return 1;

	unsigned shift = 64 - layout->group_bits;
	uint64_t others = (interval.high >> shift) - (interval.low >> shift);

	return others < count ? others + 1 : count;
}
