#include "dataplane/group/bins.h"

#define EXTENT_CHUNKS 128
#define PREFETCHED_EXTENTS 64

struct chunk {
	struct chunk *next;
	uint8_t payload[CHUNK_PAYLOAD];
};

struct bin {
	struct chunk *first;
	uint64_t spilled_size;
	uint32_t chunk_count;
	uint32_t first_extent; /* extents are numbered from 1 */
	uint32_t last_extent;
};

struct extent {
	struct spill_extent place;
	uint32_t next;
};

void bins_init(struct bins *bins, struct job *job, size_t count)
{
	struct budget *budget = &job->budget;

	*bins = (struct bins){.job = job,
			      .count = count,
			      .ends = memory_zalloc(budget, count * sizeof(*bins->ends)),
			      .bins = memory_zalloc(budget, count * sizeof(*bins->bins)),
			      .extents = {budget}};
	pool_init(&bins->chunks, budget, CHUNK_SIZE);
}

void bins_free(struct bins *bins)
{
	pool_free(&bins->chunks);
	buffer_free(&bins->extents);
	spill_destroy(bins->spill);
	memory_free(&bins->job->budget, bins->ends);
	memory_free(&bins->job->budget, bins->bins);
}

uint8_t *bins_add_chunk(struct bins *bins, size_t index)
{
	struct bin *bin = &bins->bins[index];
	struct chunk *chunk = pool_take(&bins->chunks);
	uint8_t *end = bins->ends[index];

	/* The chunk after it is likely the next to be taken. */
	__builtin_prefetch(chunk + 1, 1);
	chunk->next = NULL;
	if (bin->chunk_count++)
		((struct chunk *)(end + chunk_room_after(end)) - 1)->next = chunk;
	else
		bin->first = chunk;
	return chunk->payload;
}

void bins_append(struct bins *bins, size_t index, const void *bytes, size_t size)
{
	while (size > 0) {
		uint8_t *end = bins->ends[index];

		if (chunk_room_after(end) == 0)
			end = bins_add_chunk(bins, index);

		size_t part = MIN(size, chunk_room_after(end));

		bins->ends[index] = mempcpy(end, bytes, part);
		__builtin_prefetch(end + part + 64, 1, 2);
		bytes = (const uint8_t *)bytes + part;
		size -= part;
	}
}

uint64_t bins_size(const struct bins *bins, size_t index)
{
	const struct bin *bin = &bins->bins[index];

	return bin->spilled_size + bin->chunk_count * CHUNK_PAYLOAD -
	       chunk_room_after(bins->ends[index]);
}

/* `end` is that of the chunk's bin. */
static struct span chunk_bytes(const struct chunk *chunk, const uint8_t *end)
{
	return (struct span){chunk->payload,
			     CHUNK_PAYLOAD - (chunk->next ? 0 : chunk_room_after(end))};
}

static struct extent *extent_at(const struct bins *bins, uint32_t number)
{
	return (struct extent *)bins->extents.data + (number - 1);
}

static void forget_chunks(struct bins *bins, size_t index)
{
	bins->bins[index].first = NULL;
	bins->bins[index].chunk_count = 0;
	bins->ends[index] = NULL;
}

static int spill_bin(struct bins *bins, size_t index, struct error *err)
{
	struct bin *bin = &bins->bins[index];

	for (const struct chunk *chunk = bin->first; chunk;) {
		struct span parts[EXTENT_CHUNKS];
		struct extent extent = {0};
		size_t count = 0;

		for (; chunk && count < EXTENT_CHUNKS; chunk = chunk->next)
			parts[count++] = chunk_bytes(chunk, bins->ends[index]);
		TRY(spill_write(bins->spill, parts, count, &extent.place, err));
		buffer_append(&bins->extents, &extent, sizeof(extent));

		uint32_t number = (uint32_t)(bins->extents.size / sizeof(extent));

		if (bin->last_extent)
			extent_at(bins, bin->last_extent)->next = number;
		else
			bin->first_extent = number;
		bin->last_extent = number;
		bin->spilled_size += extent.place.size;
	}
	forget_chunks(bins, index);
	return 0;
}

int bins_spill(struct bins *bins, bool release, struct error *err)
{
	if (!bins->spill)
		bins->spill = spill_create(bins->job);
	for (size_t index = 0; index < bins->count; index++)
		TRY(spill_bin(bins, index, err));
	pool_reset(&bins->chunks);
	if (release)
		pool_free(&bins->chunks);
	return 0;
}

static int read_chunk(const struct chunk *chunk, const uint8_t *end, bin_reader *reader,
		      void *context, struct error *err)
{
	struct span bytes = chunk_bytes(chunk, end);

	for (size_t at = 0; chunk->next && at < CHUNK_SIZE; at += 64)
		__builtin_prefetch((const uint8_t *)chunk->next + at);
	return reader(context, bytes.data, bytes.size, err);
}

int bins_drain(struct bins *bins, size_t index, bin_reader *reader, void *context,
	       struct error *err)
{
	struct chunk *chunk = bins->bins[index].first;
	const uint8_t *end = bins->ends[index];

	forget_chunks(bins, index);
	while (chunk) {
		struct chunk *next = chunk->next;

		TRY(read_chunk(chunk, end, reader, context, err));
		pool_return(&bins->chunks, chunk);
		chunk = next;
	}
	return 0;
}

void bins_prefetch(const struct bins *bins, size_t index)
{
	uint32_t number = bins->bins[index].first_extent;

	for (size_t i = 0; number && i < PREFETCHED_EXTENTS; i++) {
		spill_prefetch(bins->spill, &extent_at(bins, number)->place);
		number = extent_at(bins, number)->next;
	}
}

int bins_read(const struct bins *bins, size_t index, struct buffer *scratch, bin_reader *reader,
	      void *context, struct error *err)
{
	const struct bin *bin = &bins->bins[index];

	for (uint32_t number = bin->first_extent; number; number = extent_at(bins, number)->next) {
		const struct spill_extent *place = &extent_at(bins, number)->place;
		uint8_t *bytes = buffer_reserve(scratch, place->size);

		TRY(job_check(bins->job, err));
		TRY(spill_read(bins->spill, place, bytes, err));
		TRY(reader(context, bytes, place->size, err));
	}
	for (const struct chunk *chunk = bin->first; chunk; chunk = chunk->next)
		TRY(read_chunk(chunk, bins->ends[index], reader, context, err));
	return 0;
}
