#include "dataplane/group/layout.h"

#include "weir/storage/base/random.h"

/* With fewer bits of hash, the tuples of one group, or many groups, could not be cut apart. */
#define VALUE_HASH_BITS_MIN 24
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

/* The least and the greatest value are the same with and without DISTINCT. */
static bool needs_lane(const struct aggregate *aggregate)
{
	return aggregate->distinct &&
	       (aggregate->kind == AGGREGATE_COUNT || aggregate->kind == AGGREGATE_SUM);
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
		fold->column = reads ? aggregate->columns[0] : 0;
		fold->word = layout->state_words;
		layout->state_words += fold_words(fold);
		layout->fingerprint =
			random_mix(layout->fingerprint + (aggregate->kind << 8 | fold->input) + 1);
		if (with_lane)
			continue;
		layout->fold_lanes[i] = layout->lane_count;
		if (fold_boxes(fold))
			layout->boxed[layout->boxed_count++] =
				(struct boxed_word){fold->word + FOLD_VALUE_WORD, fold->input};
	}
	return 0;
}

static void choose_group_bits(struct layout *layout)
{
	struct key_part *group = &layout->group;
	unsigned bits = group->escapes ? MAX(group->bits, GROUP_HASH_BITS) : group->bits;

	group->fits = bits <= 64;
	for (unsigned lane = 0; lane < layout->lane_count; lane++) {
		const struct key_part *value = &layout->lanes[lane];

		if ((value->escapes || bits + value->bits > 64) && bits + VALUE_HASH_BITS_MIN > 64)
			group->fits = false;
	}
	layout->group_bits = group->fits ? bits : GROUP_HASH_BITS;
	layout->group_mask = layout->group_bits ? UINT64_MAX << (64 - layout->group_bits) : 0;
}

static void lay_tracks(struct layout *layout)
{
	const struct key_part *group = &layout->group;
	unsigned own = layout->lane_count;
	unsigned group_shift = 64 - MAX(layout->group_bits, 1);
	bool group_tails = group->escapes || !group->fits;
	bool stateless = layout->partial_words == 0;

	for (unsigned lane = 0; lane < own; lane++) {
		struct key_part *value = &layout->lanes[lane];
		unsigned bits = layout->group_bits + value->bits;

		value->fits = bits <= 64;
		layout->tracks[bare_track(lane)] =
			(struct track){.used = group->fits && value->fits,
				       .bare = true,
				       .lane = lane,
				       .shift = value->fits ? 64 - MAX(bits, 1) : 0};
		layout->tracks[record_track(lane)] = (struct track){
			.used = group_tails || value->escapes || !value->fits, .lane = lane};
	}
	layout->tracks[bare_track(own)] = (struct track){
		.used = group->fits && stateless, .bare = true, .lane = own, .shift = group_shift};
	layout->tracks[record_track(own)] = (struct track){.used = group_tails || !stateless,
							   .lane = own,
							   .shift = group_shift,
							   .state_words = layout->partial_words};
	layout->track_count = record_track(own) + 1;
	for (unsigned track = 0; track < layout->track_count; track++)
		layout->tracks_used += layout->tracks[track].used;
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
	choose_group_bits(layout);
	lay_tracks(layout);
	return 0;
}

void layout_free(struct layout *layout)
{
	arena_free(&layout->arena);
}

size_t layout_groups_within(const struct layout *layout, struct interval interval, size_t count)
{
	if (layout->group.escapes || !layout->group.fits)
		return count;
	if (layout->group_bits == 0)
		return 1;

	unsigned shift = 64 - layout->group_bits;
	uint64_t others = (interval.high >> shift) - (interval.low >> shift);

	return others < count ? others + 1 : count;
}
