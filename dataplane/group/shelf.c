/* A record is filed as a header, its states, its tail, and the blobs of its boxed states, each
 * padded to 4 bytes. Only this process reads it back. */
#include "dataplane/group/shelf.h"

#define PARSE_AT (8 * KIB)

#define FILED_TOGETHER 8
#define SHORT_SIZE_BITS 10
#define SHORT_SIZE_MAX ((1U << SHORT_SIZE_BITS) - 1)
/* How many tuples ahead a bin's end is fetched. */
#define LOOK_AHEAD 12

struct record_header {
	uint64_t head;
	/* The sizes of the record, its tail and its group, in SHORT_SIZE_BITS each; or 0 if the
	 * record is too long for that, and they follow. */
	uint32_t sizes;
} __attribute__((packed));

struct long_sizes {
	uint32_t whole;
	uint32_t tail;
	uint32_t group;
};

struct shelf_reader {
	struct budget *budget;
	struct buffer extent;
	struct buffer records;
	struct buffer states;
	uint64_t heads[BATCH_ROWS];
	struct tail tails[BATCH_ROWS];

	const struct filing *filing;
	unsigned track;
	uint64_t base;
	struct tuple_sink *sink;
};

static bool fits_32_bits(const struct cuts *cuts, unsigned shift)
{
	for (size_t partition = 0; partition < cuts->count; partition++) {
		struct interval interval = cuts_interval(cuts, partition);

		if ((interval.high >> shift) - (interval.low >> shift) > UINT32_MAX)
			return false;
	}
	return true;
}

void filing_init(struct filing *filing, const struct layout *layout,
		 const struct cuts_request *request)
{
	filing->layout = layout;
	cuts_choose(&filing->cuts, request);
	for (unsigned track = 0; track < layout->track_count; track++) {
		filing->head_sizes[track] = 0;
		if (layout->tracks[track].bare)
			filing->head_sizes[track] =
				fits_32_bits(&filing->cuts, layout->tracks[track].shift) ? 4 : 8;
	}
}

uint64_t filing_tuples(const struct filing *filing, unsigned track, uint64_t size)
{
	size_t words = filing->layout->tracks[track].state_words;

	if (filing->head_sizes[track])
		return size / filing->head_sizes[track];
	return size / (sizeof(struct record_header) + MAX(words * sizeof(datum), 4));
}

/* As in the sort, places are found for several heads before any is stored. */
WEIR_INLINE void file_some(struct bins *bins, size_t first_bin, const uint16_t *partitions,
			   const uint64_t *heads, size_t count, size_t size, unsigned shift)
{
	uint8_t **ends = bins->ends;
	void *places[FILED_TOGETHER];

#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		places[i] = bins_extend(bins, ends, first_bin + partitions[i], size);
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		memcpy(places[i], &(uint64_t){heads[i] >> shift}, size);
}

WEIR_INLINE void file_sized(struct bins *bins, size_t first_bin, const uint16_t *partitions,
			    const uint64_t *heads, size_t count, size_t size, unsigned shift)
{
	size_t i = 0;

	for (; i + FILED_TOGETHER <= count; i += FILED_TOGETHER)
		file_some(bins, first_bin, partitions + i, heads + i, FILED_TOGETHER, size, shift);
	for (; i < count; i++)
		file_some(bins, first_bin, partitions + i, heads + i, 1, size, shift);
}

WEIR_VECTORISED
static void file_heads(struct bins *bins, size_t first_bin, const uint16_t *partitions,
		       const uint64_t *heads, size_t count, size_t size, unsigned shift)
{
	if (size == sizeof(uint32_t))
		file_sized(bins, first_bin, partitions, heads, count, sizeof(uint32_t), shift);
	else
		file_sized(bins, first_bin, partitions, heads, count, sizeof(uint64_t), 0);
}

/* The blob of the `index`th boxed word of a state, if it has one. */
static const struct blob *state_blob(const struct layout *layout, const datum *state, size_t index)
{
	datum value = state[layout->boxed[index].word];

	return value < 0 ? datum_blob(value) : NULL;
}

/* May write TAIL_SLACK bytes more than the record has. */
WEIR_INLINE void write_record(const struct layout *layout, uint64_t head, const struct tail *tail,
			      const datum *state, uint32_t size, uint8_t *to)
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
	uint8_t **ends = shelf->bins.ends + first_bin;

	for (size_t i = 0; i < tuples.count; i++) {
		struct tail tail = tuples.tails ? tuples.tails[i] : (struct tail){0};
		const datum *state = words ? tuples.states + i * words : NULL;
		size_t size = sizeof(struct record_header) + words * sizeof(datum) +
			      align_up(tail.size, 4);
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

		write_record(layout, tuples.heads[i], &tail, state, (uint32_t)size, to);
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
	size_t first_bin = filing_bin(filing, 0, track);
	uint16_t partitions[BATCH_ROWS];

	(void)err;
	cuts_locate(&filing->cuts, tuples->heads, tuples->count, partitions);
	if (filing->head_sizes[track])
		file_heads(&shelf->bins, first_bin, partitions, tuples->heads, tuples->count,
			   filing->head_sizes[track], filing->layout->tracks[track].shift);
	else
		file_records(shelf, first_bin, partitions, *tuples);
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

struct shelf_reader *shelf_reader_create(struct budget *budget)
{
	struct shelf_reader *reader = memory_alloc(budget, sizeof(*reader));

	reader->budget = budget;
	reader->extent = reader->records = reader->states = (struct buffer){budget};
	return reader;
}

void shelf_reader_destroy(struct shelf_reader *reader)
{
	if (!reader)
		return;
	buffer_free(&reader->extent);
	buffer_free(&reader->records);
	buffer_free(&reader->states);
	memory_free(reader->budget, reader);
}

WEIR_VECTORISED
static void widen(const uint32_t *restrict lows, size_t count, uint64_t base, unsigned shift,
		  uint64_t *restrict heads)
{
	for (size_t i = 0; i < count; i++)
		heads[i] = (base + (uint32_t)(lows[i] - (uint32_t)base)) << shift;
}

static int take_heads(void *context, const uint8_t *bytes, size_t size, struct error *err)
{
	struct shelf_reader *reader = context;
	size_t head_size = reader->filing->head_sizes[reader->track];
	unsigned shift = reader->filing->layout->tracks[reader->track].shift;

	for (size_t at = 0; at < size; at += BATCH_ROWS * head_size) {
		struct tuples tuples = {MIN((size - at) / head_size, BATCH_ROWS), reader->heads};

		if (head_size == sizeof(uint32_t))
			widen((const uint32_t *)(bytes + at), tuples.count, reader->base, shift,
			      reader->heads);
		else
			tuples.heads = (const uint64_t *)(bytes + at);
		TRY(reader->sink->add(reader->sink, reader->track, &tuples, err));
	}
	return 0;
}

/* Takes a record off the front of `bytes`, unless not all of it is there. */
WEIR_INLINE bool parse_record(struct shelf_reader *reader, struct span *bytes, size_t index,
			      size_t words, datum *state)
{
	const struct layout *layout = reader->filing->layout;
	struct span rest = *bytes;
	const struct record_header *header = span_take(&rest, sizeof(*header));

	if (!header)
		return false;

	uint32_t packed = header->sizes;
	const struct long_sizes *sizes = packed ? NULL : span_take(&rest, sizeof(*sizes));
	uint32_t whole = sizes ? sizes->whole : packed & SHORT_SIZE_MAX;
	uint32_t tail_size = sizes ? sizes->tail : packed >> SHORT_SIZE_BITS & SHORT_SIZE_MAX;
	uint32_t group_size = sizes ? sizes->group : packed >> 2 * SHORT_SIZE_BITS;

	if (whole == 0 || !span_take(bytes, whole))
		return false;

	const uint8_t *from = rest.data;

	for (size_t word = 0; word < words; word++, from += sizeof(datum))
		memcpy(&state[word], from, sizeof(datum));
	reader->heads[index] = header->head;
	reader->tails[index] = (struct tail){from, tail_size, group_size};
	from += align_up(tail_size, 4);
	for (size_t i = 0; words && i < layout->boxed_count; i++) {
		if (!state_blob(layout, state, i))
			continue;
		state[layout->boxed[i].word] = datum_from_blob((const struct blob *)from);
		from += align_up(blob_footprint((const struct blob *)from), 4);
	}
	return true;
}

/* Hands on the whole records that have been gathered, and keeps the rest. */
static int parse_records(struct shelf_reader *reader, struct error *err)
{
	size_t words = reader->filing->layout->tracks[reader->track].state_words;
	datum *states = buffer_reserve(&reader->states, BATCH_ROWS * words * sizeof(datum));
	struct buffer *records = &reader->records;

	buffer_reserve(records, TAIL_SLACK);

	struct span bytes = {records->data, records->size};

	for (;;) {
		struct tuples tuples = {.heads = reader->heads, .states = words ? states : NULL};
		size_t count = 0;

		while (count < BATCH_ROWS &&
		       parse_record(reader, &bytes, count, words, states + count * words))
			if (reader->tails[count++].size)
				tuples.tails = reader->tails;
		if (count == 0)
			break;
		tuples.count = count;
		TRY(reader->sink->add(reader->sink, reader->track, &tuples, err));
	}
	memmove(records->data, bytes.data, bytes.size);
	records->size = bytes.size;
	return 0;
}

static int take_records(void *context, const uint8_t *bytes, size_t size, struct error *err)
{
	struct shelf_reader *reader = context;

	buffer_append(&reader->records, bytes, size);
	return reader->records.size >= PARSE_AT ? parse_records(reader, err) : 0;
}

static bin_reader *start_reading(struct shelf_reader *reader, const struct filing *filing,
				 size_t partition, unsigned track, struct tuple_sink *sink)
{
	reader->filing = filing;
	reader->track = track;
	reader->base = filing->cuts.lows[partition] >> filing->layout->tracks[track].shift;
	reader->sink = sink;
	reader->records.size = 0;
	return filing->head_sizes[track] ? take_heads : take_records;
}

int shelf_read(const struct shelf *shelf, size_t partition, unsigned track,
	       struct shelf_reader *reader, struct tuple_sink *sink, struct error *err)
{
	TRY(bins_read(&shelf->bins, filing_bin(shelf->filing, partition, track), &reader->extent,
		      start_reading(reader, shelf->filing, partition, track, sink), reader, err));
	return reader->records.size ? parse_records(reader, err) : 0;
}

int shelf_drain(struct shelf *shelf, size_t partition, unsigned track, struct shelf_reader *reader,
		struct tuple_sink *sink, struct error *err)
{
	TRY(bins_drain(&shelf->bins, filing_bin(shelf->filing, partition, track),
		       start_reading(reader, shelf->filing, partition, track, sink), reader, err));
	return reader->records.size ? parse_records(reader, err) : 0;
}
