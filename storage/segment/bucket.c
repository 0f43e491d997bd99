#include "weir/storage/segment/bucket.h"

#include "weir/storage/base/random.h"
#include "weir/storage/types/value.h"

static uint64_t scramble(uint64_t word)
{
	return random_next(&word);
}

static uint64_t hash_blob(const struct blob *blob)
{
	uint64_t hash = scramble(blob->size);

	for (size_t at = 0; at < blob->size; at += sizeof(hash)) {
		uint64_t word = 0;

		memcpy(&word, blob->bytes + at, MIN(sizeof(word), blob->size - at));
		hash = scramble(hash ^ word);
	}
	return hash;
}

void stored_hashes(enum type type, const datum *values, size_t count, uint64_t *hashes)
{
	bool is_canonical = type_is_canonical(type);
	struct arena arena = {0};

	for (size_t i = 0; i < count; i++) {
		datum value = values[i];

		if (!is_canonical) {
			arena_reset(&arena);
			value = value_canonical(type, value, &arena);
		}
		hashes[i] = datum_is_boxed(type, value) ? hash_blob(datum_blob(value))
							: scramble((uint64_t)value);
	}
	arena_free(&arena);
}

void buckets_of(const struct vector *keys, size_t rows, uint32_t bucket_count, uint16_t *buckets)
{
	uint64_t hashes[BATCH_ROWS];

	for (size_t first = 0; first < rows; first += BATCH_ROWS) {
		size_t count = MIN(rows - first, BATCH_ROWS);

		stored_hashes(keys->type, keys->values + first, count, hashes);
		for (size_t i = 0; i < count; i++)
			buckets[first + i] = vector_is_null(keys, first + i)
						     ? 0
						     : (hashes[i] >> 32) * bucket_count >> 32;
	}
}
