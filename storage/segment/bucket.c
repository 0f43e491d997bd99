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

void buckets_of(const struct vector *keys, size_t rows, uint32_t bucket_count, uint16_t *buckets)
{
	enum type type = keys->type;
	bool is_canonical = type_is_canonical(type);
	struct arena arena = {0};

	for (size_t row = 0; row < rows; row++) {
		datum key = keys->values[row];

		if (!is_canonical) {
			arena_reset(&arena);
			key = value_canonical(type, key, &arena);
		}

		uint64_t hash = datum_is_boxed(type, key) ? hash_blob(datum_blob(key))
							  : scramble((uint64_t)key);

		buckets[row] = vector_is_null(keys, row) ? 0 : (hash >> 32) * bucket_count >> 32;
	}
	arena_free(&arena);
}
