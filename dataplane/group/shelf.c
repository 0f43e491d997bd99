/* Writing to shelves. shelf_reader.c reads them. */
#include "dataplane/group/shelf.h"

/* How many tuples ahead a bin's end is fetched. */
#define LOOK_AHEAD 12

/* Coded tuples, a word at a time. */
struct columns {
	size_t count;
	const uint64_t *words[CODED_WORDS_MAX];
	unsigned shift; /* of heads that take 4 bytes */
};

WEIR_INLINE void file_some(struct bins *bins, size_t first_bin, const uint16_t *partitions,
			   const struct columns *columns, size_t at, size_t some, size_t size)
{
	uint8_t **ends = bins->ends;
	uint8_t *places[TOGETHER];

	UNROLLED
	for (size_t i = 0; i < some; i++)
		places[i] = bins_extend(bins, ends, first_bin + partitions[at + i], size);
	for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
		const uint64_t *words = columns->words[offset / sizeof(uint64_t)] + at;

		UNROLLED
		for (size_t i = 0; i < some; i++) {
			if (size == sizeof(uint32_t))
				*(uint32_t *)places[i] = (uint32_t)(words[i] >> columns->shift);
			else
				*(uint64_t *)(places[i] + offset) = words[i];
		}
	}
}

WEIR_INLINE void file_sized(struct bins *bins, size_t first_bin, const uint16_t *partitions,
			    const struct columns *columns, size_t size)
{
	FOR_EACH_RUN(at, some, columns->count,
		     file_some(bins, first_bin, partitions, columns, at, some, size));
}

WEIR_VECTORISED
static void file_coded(struct shelf *shelf, unsigned track, const uint16_t *partitions,
		       const struct tuples *tuples)
{
	const struct filing *filing = shelf->filing;
	size_t first_bin = filing_bin(filing, 0, track);
	size_t size = filing->tuple_sizes[track];
	struct columns columns = {
		tuples->count, {tuples->heads, tuples->rests}, filing->layout->tracks[track].shift};

	for (size_t i = 0; tuples->arguments && i < filing->layout->argument_count; i++)
		columns.words[1 + (tuples->rests != NULL) + i] =
			(const uint64_t *)tuples->arguments[i].values;
	if (size == sizeof(uint32_t))
		file_sized(&shelf->bins, first_bin, partitions, &columns, sizeof(uint32_t));
	else if (size == sizeof(uint64_t))
		file_sized(&shelf->bins, first_bin, partitions, &columns, sizeof(uint64_t));
	else
		file_sized(&shelf->bins, first_bin, partitions, &columns, size);
}

/* May write TAIL_SLACK bytes more than the record has. */
WEIR_INLINE void write_record(const struct layout *layout, uint64_t head, const uint64_t *rest,
			      const struct tail *tail, const datum *state, uint32_t size,
			      uint8_t *to)
{
	struct record_header *header = (struct record_header *)to;

	header->head = head;
	header->sizes =
		(tail->group_size << SHORT_SIZE_BITS | tail->size) << SHORT_SIZE_BITS | size;
	to += sizeof(*header);
	if (size > SHORT_SIZE_MAX) {
		header->sizes = 0;
		*(struct long_sizes *)to = (struct long_sizes){size, tail->size, tail->group_size};
		to += sizeof(struct long_sizes);
	}
	if (rest)
		to = mempcpy(to, rest, sizeof(*rest));
	for (size_t word = 0; state && word < layout->partial_words; word++)
		to = mempcpy(to, &state[word], sizeof(datum));
	tail_copy(tail, to);
	to += align_up(tail->size, 4);
	for (size_t i = 0; state && i < layout->boxed_count; i++) {
		const struct blob *blob = state_blob(layout, state, i);

		if (!blob)
			continue;
		memset(mempcpy(to, blob, blob_footprint(blob)), 0, sizeof(uint32_t));
		to += align_up(blob_footprint(blob), 4);
	}
}

WEIR_VECTORISED
static void file_records(struct shelf *shelf, size_t first_bin, const uint16_t *partitions,
			 struct tuples tuples)
{
	const struct layout *layout = shelf->filing->layout;
	size_t words = tuples.states ? layout->partial_words : 0;
	size_t fixed_size =
		sizeof(struct record_header) + ((tuples.rests != NULL) + words) * sizeof(datum);
	uint8_t **ends = shelf->bins.ends + first_bin;

	for (size_t i = 0; i < tuples.count; i++) {
		struct tail tail = tuples.tails ? tuples.tails[i] : (struct tail){0};
		const datum *state = words ? tuples.states + i * words : NULL;
		size_t size = fixed_size + align_up(tail.size, 4);
		uint8_t *end = ends[partitions[i]];

		if (i + LOOK_AHEAD < tuples.count)
			__builtin_prefetch(ends[partitions[i + LOOK_AHEAD]], 1);
		for (size_t boxed = 0; state && boxed < layout->boxed_count; boxed++) {
			const struct blob *blob = state_blob(layout, state, boxed);

			size += blob ? align_up(blob_footprint(blob), 4) : 0;
		}
		size += size > SHORT_SIZE_MAX ? sizeof(struct long_sizes) : 0;

		bool fits = size + TAIL_SLACK <= chunk_room_after(end);
		uint8_t *to = fits ? end : buffer_reserve(&shelf->record, size + TAIL_SLACK);

		write_record(layout, tuples.heads[i], tuples.rests ? &tuples.rests[i] : NULL, &tail,
			     state, (uint32_t)size, to);
		__builtin_prefetch(end + size + 64, 1, 2);
		if (fits)
			ends[partitions[i]] = end + size;
		else
			bins_append(&shelf->bins, first_bin + partitions[i], to, size);
	}
}

static int file_tuples(struct tuple_sink *sink, unsigned track, const struct tuples *tuples,
		       struct error *err)
{
	struct shelf *shelf = CONTAINER_OF(sink, struct shelf, sink);
	const struct filing *filing = shelf->filing;
	uint16_t partitions[BATCH_ROWS];

	(void)err;
	cuts_locate(&filing->cuts, tuples->heads, tuples->count, partitions);
	if (filing->tuple_sizes[track])
		file_coded(shelf, track, partitions, tuples);
	else
		file_records(shelf, filing_bin(filing, 0, track), partitions, *tuples);
	return 0;
}

void shelf_init(struct shelf *shelf, struct job *job, const struct filing *filing)
{
	*shelf = (struct shelf){.sink = {file_tuples}, .filing = filing, .record = {&job->budget}};
	bins_init(&shelf->bins, job, filing_bin(filing, 0, filing->layout->track_count));
}

void shelf_free(struct shelf *shelf)
{
	bins_free(&shelf->bins);
	buffer_free(&shelf->record);
}
