/* Many growing byte strings, held as chains of small chunks in huge pages, and on disk once they
 * are spilled. One thread writes. When it has finished, any number may read. */
#pragma once

#include "weir/storage/base/pool.h"
#include "weir/storage/io/spill.h"

/* A chunk is aligned to its size, and starts with the address of the next. */
#define CHUNK_SIZE 2048
#define CHUNK_PAYLOAD (CHUNK_SIZE - sizeof(void *))

struct bins {
	struct job *job;
	size_t count;
	uint8_t **ends; /* where each bin's next byte goes; a chunk's edge if it has no room */
	struct bin *bins;
	struct pool chunks;

	struct spill *spill;
	struct buffer extents;
};

/* Takes some of a bin's bytes. In a bin that only bins_extend() fills, they are whole chunks'
 * payloads, but for the last, and are aligned. */
typedef int bin_reader(void *context, const uint8_t *bytes, size_t size, struct error *err);

void bins_init(struct bins *bins, struct job *job, size_t count);
void bins_free(struct bins *bins);

/* The bytes that can be written straight at a bin's end. */
static inline size_t chunk_room_after(const uint8_t *end)
{
	return -(uintptr_t)end % CHUNK_SIZE;
}

uint8_t *bins_add_chunk(struct bins *bins, size_t index);
void bins_append(struct bins *bins, size_t index, const void *bytes, size_t size);

/* Makes room at the end of a bin in which every value has this size. No value spans two chunks, so
 * a chunk may end in some bytes that mean nothing. `ends` is bins->ends. */
WEIR_INLINE void *bins_extend(struct bins *bins, uint8_t **ends, size_t index, size_t size)
{
	uint8_t *end = ends[index];
	bool divides = __builtin_constant_p(size) && CHUNK_PAYLOAD % size == 0;

	if (__builtin_expect(
		    divides ? (uintptr_t)end % CHUNK_SIZE == 0 : chunk_room_after(end) < size, 0))
		end = bins_add_chunk(bins, index);
	ends[index] = end + size;
	/* The processor does not follow thousands of streams by itself. */
	__builtin_prefetch(end + 4 * size, 1);
	return end;
}

static inline size_t bins_resident(const struct bins *bins)
{
	return bins->chunks.used * CHUNK_SIZE;
}

uint64_t bins_size(const struct bins *bins, size_t index);

/* Moves every bin's bytes to disk. The memory is kept for further appends, unless `release`. */
WEIR_MUST_CHECK int bins_spill(struct bins *bins, bool release, struct error *err);
/* Reads and removes what a bin holds in memory. The reader may append to the bin meanwhile. */
WEIR_MUST_CHECK int bins_drain(struct bins *bins, size_t index, bin_reader *reader, void *context,
			       struct error *err);

void bins_prefetch(const struct bins *bins, size_t index);
/* Reads all of a bin, in order. */
WEIR_MUST_CHECK int bins_read(const struct bins *bins, size_t index, struct buffer *scratch,
			      bin_reader *reader, void *context, struct error *err);
