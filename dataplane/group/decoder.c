#include "dataplane/group/decoder.h"

#include "dataplane/group/field_bytes.h"

struct storage {
	datum values[BATCH_ROWS];
	uint8_t nulls[BATCH_ROWS];
};

struct decoder {
	const struct layout *layout;
	struct arena arena;
	struct storage *storage;
	struct vector *columns;
	uint64_t heads[BATCH_ROWS];
};

static const uint64_t no_rests[BATCH_ROWS];

static size_t column_count(const struct layout *layout)
{
	return layout->grouping->key_count + layout->grouping->aggregate_count;
}

struct decoder *decoder_create(const struct layout *layout, struct budget *budget)
{
	struct decoder *decoder = memory_alloc(budget, sizeof(*decoder));
	size_t keys = layout->grouping->key_count;
	size_t count = column_count(layout);

	decoder->layout = layout;
	decoder->arena = (struct arena){budget};
	decoder->storage = memory_zalloc(budget, count * sizeof(*decoder->storage));
	decoder->columns = memory_alloc(budget, count * sizeof(*decoder->columns));
	for (size_t i = 0; i < count; i++)
		decoder->columns[i] = (struct vector){i < keys ? layout->group.fields[i].type
							       : layout->folds[i - keys].result,
						      decoder->storage[i].values};
	return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
	if (!decoder)
		return;
	arena_free(&decoder->arena);
	memory_free(decoder->arena.budget, decoder->storage);
	memory_free(decoder->arena.budget, decoder->columns);
	memory_free(decoder->arena.budget, decoder);
}

/* The bytes of a tuple's group or value; none if its head holds that. */
static struct span part_bytes(const struct tail *tail, bool group)
{
	if (group || tail->size == 0)
		return (struct span){tail->bytes, tail->group_size};
	return (struct span){tail->bytes + tail->group_size, tail->size - tail->group_size};
}

/* Decodes a key part into the first columns. */
static int decode_part(struct decoder *decoder, const struct key_part *part,
		       const struct tuples *tuples, struct error *err)
{
	bool group = part == &decoder->layout->group;
	const uint64_t *heads = tuples->heads;
	struct storage *storage = decoder->storage;
	bool valid = true;

	if (tuples->tails || part->rest_mask)
		heads = memcpy(decoder->heads, heads, tuples->count * sizeof(*heads));
	for (size_t row = 0; tuples->tails && row < tuples->count; row++)
		decoder->heads[row] &=
			-(uint64_t)(part_bytes(&tuples->tails[row], group).size == 0);

	/* Records may lack rests, if all their values are in their tails. */
	const uint64_t *rests = tuples->rests ? tuples->rests : no_rests;

	if (part->rest_mask)
		fields_mix(rests, part->rest_mask, tuples->count, decoder->layout->fingerprint,
			   decoder->heads, part->head_mask);
	for (size_t i = 0; i < part->field_count && (part->fits || !tuples->tails); i++)
		valid &= field_unpack(&part->fields[i], heads, rests, tuples->count,
				      storage[i].values, storage[i].nulls);
	for (size_t row = 0; tuples->tails && row < tuples->count; row++) {
		struct span bytes = part_bytes(&tuples->tails[row], group);

		if (bytes.size == 0 && part->fits)
			continue;
		for (size_t i = 0; valid && i < part->field_count; i++)
			valid = field_read(&part->fields[i], &bytes, &decoder->arena,
					   &storage[i].values[row], &storage[i].nulls[row]);
	}
	return valid ? 0 : damaged_tuples(err);
}

int decoder_groups(struct decoder *decoder, const struct tuples *groups, struct batch *batch,
		   struct error *err)
{
	const struct layout *layout = decoder->layout;
	const struct grouping *grouping = layout->grouping;
	struct states states = {(datum *)groups->states, layout->state_words, &decoder->arena};
	struct storage *results = decoder->storage + grouping->key_count;

	arena_reset(&decoder->arena);
	if (!grouping->keys_unused)
		TRY(decode_part(decoder, &layout->group, groups, err));
	for (size_t i = 0; i < grouping->aggregate_count; i++)
		TRY(fold_finish(&layout->folds[i], &states, groups->count, results[i].values,
				results[i].nulls, err));
	for (size_t i = 0; i < column_count(layout); i++) {
		const uint8_t *nulls = decoder->storage[i].nulls;

		decoder->columns[i].nulls = memchr(nulls, 1, groups->count) ? nulls : NULL;
	}
	*batch = (struct batch){groups->count, column_count(layout), decoder->columns};
	return 0;
}

int decoder_values(struct decoder *decoder, unsigned lane, const struct tuples *tuples,
		   struct vector *values, struct error *err)
{
	const struct key_part *part = &decoder->layout->lanes[lane];

	arena_reset(&decoder->arena);
	*values = (struct vector){part->fields[0].type, decoder->storage[0].values};
	return decode_part(decoder, part, tuples, err);
}
