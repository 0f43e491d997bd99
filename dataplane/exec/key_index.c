/* Open addressing, with a slot for each distinct key, so that repeats never lengthen a search. */
#include "dataplane/exec/key_index.h"

/* A short watch list gets a sparse table, so that most rows meet an empty slot. */
#define SLOTS_MIN 2048

#define FLAG_BITS 14
#define FLAGGED_ROWS_MAX 1024
/* So many rows of a batch tell whether few of them are flagged. */
#define TRIAL_ROWS ((size_t)64)

struct key_slot {
	uint32_t row;
	uint32_t tag; /* the hash's upper half */
};

WEIR_INLINE uint64_t hash_word(uint64_t so_far, uint64_t word)
{
	unsigned __int128 product =
		(unsigned __int128)(so_far ^ word) * UINT64_C(0x9e3779b97f4a7c15);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static void hash_rows(const struct vector *keys, size_t key_count, size_t first, size_t count,
		      uint64_t *hashes)
{
	memset(hashes, 0, count * sizeof(*hashes));
	for (const struct vector *key = keys; key < keys + key_count; key++) {
		datum least_inline = type_is_boxable(key->type) ? 0 : INT64_MIN;
		const datum *values = key->values + first;

		for (size_t i = 0; i < count; i++)
			hashes[i] = hash_word(hashes[i], values[i] < least_inline
								 ? value_hash(key->type, values[i])
								 : (uint64_t)values[i]);
	}
}

bool keys_have_null(const struct vector *keys, size_t key_count, size_t row)
{
	for (size_t i = 0; i < key_count; i++)
		if (vector_is_null(&keys[i], row))
			return true;
	return false;
}

WEIR_INLINE bool keys_match(const struct key_index *index, uint32_t indexed,
			    const struct vector *keys, size_t row)
{
	for (size_t i = 0; i < index->key_count; i++) {
		datum left = index->keys[i].values[indexed];
		datum right = keys[i].values[row];

		if (left != right && !value_identical(keys[i].type, left, right))
			return false;
	}
	return true;
}

/* The slot that holds the row's keys, or else the empty one where they belong. */
WEIR_INLINE struct key_slot *find_slot(const struct key_index *index, const struct vector *keys,
				       size_t row, uint64_t hash)
{
	for (size_t at = hash;; at++) {
		struct key_slot *slot = &index->slots[at & index->slot_mask];

		if (slot->row == ROW_NONE ||
		    (slot->tag == hash >> 32 && keys_match(index, slot->row, keys, row)))
			return slot;
	}
}

static size_t slot_count_for(size_t rows)
{
	return MAX((size_t)1 << bit_width(2 * rows), SLOTS_MIN);
}

/* A boxed value is known by its blob's last bytes, where addresses differ. The blob's size comes
 * before those, so there are always four. */
WEIR_INLINE size_t flag_of(datum value, bool is_boxed)
{
	uint32_t last;

	if (is_boxed) {
		const struct blob *blob = datum_blob(value);

		memcpy(&last, (const uint8_t *)blob + blob_footprint(blob) - sizeof(last),
		       sizeof(last));
		value = last;
	}
	return (uint64_t)value * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FLAG_BITS);
}

static bool *make_flags(struct budget *budget, const struct vector *key, size_t rows)
{
	bool *flags = memory_zalloc(budget, (size_t)1 << FLAG_BITS);

	for (size_t row = 0; row < rows; row++)
		flags[flag_of(key->values[row], datum_is_boxed(key->type, key->values[row]))] =
			true;
	return flags;
}

size_t key_index_size(size_t rows)
{
	return slot_count_for(rows) * sizeof(struct key_slot) + rows * sizeof(uint32_t);
}

void key_index_build(struct key_index *index, struct budget *budget, const struct vector *keys,
		     size_t key_count, size_t rows)
{
	size_t slot_count = slot_count_for(rows);
	uint64_t hashes[BATCH_ROWS];

	*index = (struct key_index){
		.budget = budget,
		.key_count = key_count,
		.keys = keys,
		.slot_mask = slot_count - 1,
		.slots = memory_alloc(budget, slot_count * sizeof(*index->slots)),
		.next = memory_alloc(budget, rows * sizeof(*index->next)),
	};
	if (key_count == 1 && rows <= FLAGGED_ROWS_MAX)
		index->flags = make_flags(budget, keys, rows);
	memset(index->slots, 0xff, slot_count * sizeof(*index->slots));
	/* Going backwards leaves each chain in the rows' own order. */
	for (size_t end = rows; end > 0;) {
		size_t first = end - MIN(end, BATCH_ROWS);

		hash_rows(keys, key_count, first, end - first, hashes);
		while (end > first) {
			size_t row = --end;

			if (keys_have_null(keys, key_count, row))
				continue;

			struct key_slot *slot = find_slot(index, keys, row, hashes[row - first]);

			index->next[row] = slot->row;
			*slot = (struct key_slot){(uint32_t)row,
						  (uint32_t)(hashes[row - first] >> 32)};
		}
	}
}

void key_index_free(struct key_index *index)
{
	memory_free(index->budget, index->slots);
	memory_free(index->budget, index->next);
	memory_free(index->budget, index->flags);
}

WEIR_VECTORISED
static void forget_nulls(const uint8_t *nulls, size_t rows, uint32_t *restrict found)
{
	for (size_t row = 0; row < rows; row++)
		found[row] |= ROW_NONE * nulls[row];
}

/* A boxed row may be listed twice, since its datum has a flag by chance. `listed` has room for
 * that. */
WEIR_INLINE size_t list_flagged(const bool *flags, const struct vector *key, size_t rows,
				uint16_t *listed)
{
	const datum *values = key->values;
	size_t boxed_count = type_is_boxable(key->type) ? boxed_select(values, rows, listed) : 0;
	size_t count = 0;

	for (size_t i = 0; i < boxed_count; i++) {
		listed[count] = listed[i];
		count += flags[flag_of(values[listed[i]], true)];
	}
	if (boxed_count == rows)
		return count;
#pragma GCC unroll 4
	for (size_t row = 0; row < rows; row++)
		if (flags[flag_of(values[row], false)])
			listed[count++] = (uint16_t)row;
	return count;
}

/* Returns false, and finds nothing, unless the list rules most rows out at a glance. */
static bool find_by_flags(const struct key_index *index, const struct vector *key, size_t rows,
			  uint32_t *found)
{
	uint16_t listed[2 * BATCH_ROWS];

	if (list_flagged(index->flags, key, MIN(rows, TRIAL_ROWS), listed) > TRIAL_ROWS / 8)
		return false;

	size_t count = list_flagged(index->flags, key, rows, listed);

	memset(found, 0xff, rows * sizeof(*found));
	for (size_t i = 0; i < count; i++) {
		uint64_t hash;

		hash_rows(key, 1, listed[i], 1, &hash);
		found[listed[i]] = find_slot(index, key, listed[i], hash)->row;
	}
	return true;
}

/* Most rows are settled by their first slot, so that is tried without a branch: first the rows
 * whose slot is filled are listed, and then those of them whose datums differ from the slot's. */
static void find_by_slots(const struct key_index *index, const struct vector *keys, size_t rows,
			  uint32_t *found)
{
	uint64_t hashes[BATCH_ROWS];
	uint16_t listed[BATCH_ROWS];
	datum differences[BATCH_ROWS];
	size_t filled = 0;
	size_t unsettled = 0;

	hash_rows(keys, index->key_count, 0, rows, hashes);
	for (size_t row = 0; row < rows; row++) {
		found[row] = index->slots[hashes[row] & index->slot_mask].row;
		listed[filled] = (uint16_t)row;
		filled += found[row] != ROW_NONE;
	}
	memset(differences, 0, filled * sizeof(*differences));
	for (size_t key = 0; key < index->key_count; key++)
		for (size_t i = 0; i < filled; i++)
			differences[i] |= index->keys[key].values[found[listed[i]]] ^
					  keys[key].values[listed[i]];
	for (size_t i = 0; i < filled; i++) {
		listed[unsettled] = listed[i];
		unsettled += differences[i] != 0;
	}
	for (size_t i = 0; i < unsettled; i++)
		found[listed[i]] = find_slot(index, keys, listed[i], hashes[listed[i]])->row;
}

void key_index_find(const struct key_index *index, const struct vector *keys, size_t rows,
		    uint32_t *found)
{
	if (!index->flags || !find_by_flags(index, keys, rows, found))
		find_by_slots(index, keys, rows, found);
	for (const struct vector *key = keys; key < keys + index->key_count; key++)
		if (key->nulls)
			forget_nulls(key->nulls, rows, found);
}
