/* Writing to shelves. shelf_reader.c reads them. */
#include "dataplane/group/shelf.h"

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
	struct columns columns = {tuples->count, .shift = filing->layout->tracks[track].shift};

	tuples_to_words(filing->layout, tuples, columns.words);
	if (size == sizeof(uint32_t))
		file_sized(&shelf->bins, first_bin, partitions, &columns, sizeof(uint32_t));
	else if (size == sizeof(uint64_t))
		file_sized(&shelf->bins, first_bin, partitions, &columns, sizeof(uint64_t));
	else
		file_sized(&shelf->bins, first_bin, partitions, &columns, size);
}

/* A batch of records on its way to a shelf. */
struct records {
	struct tuples tuples;
	const struct layout *layout;
	size_t state_words;
	size_t boxed_count;
	const uint16_t *partitions;
	size_t first_bin;
	uint32_t sizes[BATCH_ROWS];
};

WEIR_INLINE struct tail tail_at(const struct tuples *tuples, size_t index)
{
	return tuples->tails ? tuples->tails[index] : (struct tail){0};
}

WEIR_INLINE void measure_records(struct records *records)
{
	const struct tuples *tuples = &records->tuples;
	uint32_t fixed = sizeof(struct record_header) +
			 ((tuples->rests != NULL) + records->state_words) * sizeof(datum);

	for (size_t i = 0; i < tuples->count; i++) {
		uint32_t size = fixed + align_up(tail_at(tuples, i).size, 4);

		for (size_t boxed = 0; boxed < records->boxed_count; boxed++) {
			const struct blob *blob = state_blob(
				records->layout, tuples->states + i * records->state_words, boxed);

			size += blob ? align_up(blob_footprint(blob), 4) : 0;
		}
		records->sizes[i] = size + (size > SHORT_SIZE_MAX ? sizeof(struct long_sizes) : 0);
	}
}

/* May write TAIL_SLACK bytes more than the record has. `is_simple` promises that it is short, and
 * has only a head and a tail. */
WEIR_INLINE void write_record(const struct records *records, size_t index, bool is_simple,
			      uint8_t *to)
{
	const struct tuples *tuples = &records->tuples;
	struct tail tail = is_simple ? tuples->tails[index] : tail_at(tuples, index);
	struct record_header *header = (struct record_header *)to;
	uint32_t size = records->sizes[index];

	header->head = tuples->heads[index];
	header->sizes = (tail.group_size << SHORT_SIZE_BITS | tail.size) << SHORT_SIZE_BITS | size;
	to += sizeof(*header);
	if (is_simple) {
		tail_copy(&tail, to);
		return;
	}
	if (size > SHORT_SIZE_MAX) {
		header->sizes = 0;
		*(struct long_sizes *)to = (struct long_sizes){size, tail.size, tail.group_size};
		to += sizeof(struct long_sizes);
	}
	if (tuples->rests)
		to = mempcpy(to, &tuples->rests[index], sizeof(*tuples->rests));

	const datum *state = tuples->states ? tuples->states + index * records->state_words : NULL;

	for (size_t word = 0; state && word < records->state_words; word++) {
		to = mempcpy(to, &state[word], sizeof(datum));
		PIN(to);
	}
	tail_copy(&tail, to);
	to += align_up(tail.size, 4);
	for (size_t i = 0; state && i < records->boxed_count; i++) {
		const struct blob *blob = state_blob(records->layout, state, i);

		if (!blob)
			continue;
		memset(mempcpy(to, blob, blob_footprint(blob)), 0, sizeof(uint32_t));
		to += align_up(blob_footprint(blob), 4);
	}
}

/* For a record that is long, or may not fit its chunk. */
static void append_record(struct shelf *shelf, const struct records *records, size_t index)
{
	uint8_t *bytes = buffer_reserve(&shelf->record, records->sizes[index] + TAIL_SLACK);

	write_record(records, index, false, bytes);
	bins_append(&shelf->bins, records->first_bin + records->partitions[index], bytes,
		    records->sizes[index]);
}

WEIR_INLINE void file_some_records(struct shelf *shelf, const struct records *records, size_t at,
				   size_t some, bool is_simple)
{
	uint8_t **ends = shelf->bins.ends + records->first_bin;
	uint8_t *places[TOGETHER];
	unsigned waiting = 0;

	UNROLLED
	for (size_t i = 0; i < some; i++) {
		uint8_t **end = &ends[records->partitions[at + i]];
		size_t size = records->sizes[at + i];

		places[i] = *end;
		if (__builtin_expect(
			    size > SHORT_SIZE_MAX || size + TAIL_SLACK > chunk_room_after(*end), 0))
			waiting |= 1U << i;
		else
			*end += size;
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the place may be NULL */
		__builtin_prefetch((void *)((uintptr_t)places[i] + size + 64), 1, 2);
	}
	UNROLLED
	for (size_t i = 0; i < some; i++)
		if (__builtin_expect(!(waiting >> i & 1), 1))
			write_record(records, at + i, is_simple, places[i]);
	/* These come last, so that no record's slack is written over them. */
	for (; waiting; waiting &= waiting - 1)
		append_record(shelf, records, at + (size_t)__builtin_ctz(waiting));
}

WEIR_VECTORISED
static void file_records(struct shelf *shelf, unsigned track, const uint16_t *partitions,
			 const struct tuples *tuples)
{
	const struct layout *layout = shelf->filing->layout;
	struct records records;

	records.tuples = *tuples;
	records.layout = layout;
	records.state_words = tuples->states ? layout->partial_words : 0;
	records.boxed_count = tuples->states ? layout->boxed_count : 0;
	records.partitions = partitions;
	records.first_bin = filing_bin(shelf->filing, 0, track);
	measure_records(&records);
	if (tuples->tails && !tuples->rests && !tuples->states)
		FOR_EACH_RUN(at, some, tuples->count,
			     file_some_records(shelf, &records, at, some, true));
	else
		FOR_EACH_RUN(at, some, tuples->count,
			     file_some_records(shelf, &records, at, some, false));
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
		file_records(shelf, track, partitions, tuples);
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
