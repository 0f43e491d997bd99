/* A record is filed as a header, its states, its tail, and the blobs of its boxed states, each
 * padded to 4 bytes. Only this process reads it back. */
#include "dataplane/group/shelf.h"

#define PARSE_AT (32 * KIB)

struct record_header {
	uint64_t head;
	uint32_t size; /* of the whole record */
	uint32_t tail_size;
	uint32_t group_size;
} __attribute__((packed));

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
	return size / (sizeof(struct record_header) + MAX(words, 1) * sizeof(datum) - 4);
}

WEIR_VECTORISED
static void file_heads(struct bins *bins, size_t first_bin, const uint16_t *partitions,
		       const uint64_t *heads, size_t count, size_t size, unsigned shift)
{
	uint8_t **ends = bins->ends;

	if (size == sizeof(uint32_t))
		for (size_t i = 0; i < count; i++)
			bins_append_value(bins, ends, first_bin + partitions[i], heads[i] >> shift,
					  4);
	else
		for (size_t i = 0; i < count; i++)
			bins_append_value(bins, ends, first_bin + partitions[i], heads[i], 8);
}

static void append_padded(struct buffer *record, const void *bytes, size_t size)
{
	uint8_t *start = buffer_extend(record, align_up(size, 4));

	if (size == 0)
		return;
	memset(start + align_up(size, 4) - 4, 0, 4);
	memcpy(start, bytes, size);
}

static void file_record(struct shelf *shelf, size_t bin, const struct tuples *tuples, size_t index)
{
	const struct layout *layout = shelf->filing->layout;
	struct tail tail = tuples->tails ? tuples->tails[index] : (struct tail){0};
	struct buffer *record = &shelf->record;

	record->size = 0;
	buffer_extend(record, sizeof(struct record_header));
	if (tuples->states)
		buffer_append(record, tuples->states + index * layout->partial_words,
			      layout->partial_words * sizeof(datum));
	append_padded(record, tail.bytes, tail.size);
	for (size_t i = 0; tuples->states && i < layout->boxed_count; i++) {
		datum value = tuples->states[index * layout->partial_words + layout->boxed[i].word];

		if (value < 0)
			append_padded(record, datum_blob(value), blob_footprint(datum_blob(value)));
	}
	*(struct record_header *)record->data = (struct record_header){
		tuples->heads[index], (uint32_t)record->size, tail.size, tail.group_size};
	bins_append(&shelf->bins, bin, record->data, record->size);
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
		for (size_t i = 0; i < tuples->count; i++)
			file_record(shelf, first_bin + partitions[i], tuples, i);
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

static void parse_record(struct shelf_reader *reader, const struct record_header *header,
			 size_t index, datum *state)
{
	const struct layout *layout = reader->filing->layout;
	size_t state_size = layout->tracks[reader->track].state_words * sizeof(datum);
	const uint8_t *tail = (const uint8_t *)(header + 1) + state_size;
	const uint8_t *blob = tail + align_up(header->tail_size, 4);

	reader->heads[index] = header->head;
	reader->tails[index] = (struct tail){tail, header->tail_size, header->group_size};
	if (state_size == 0)
		return;
	memcpy(state, header + 1, state_size);
	for (size_t i = 0; i < layout->boxed_count; i++) {
		if (state[layout->boxed[i].word] >= 0)
			continue;
		state[layout->boxed[i].word] = datum_from_blob((const struct blob *)blob);
		blob += align_up(blob_footprint((const struct blob *)blob), 4);
	}
}

/* Hands on the whole records that have been gathered, and keeps the rest. */
static int parse_records(struct shelf_reader *reader, struct error *err)
{
	size_t words = reader->filing->layout->tracks[reader->track].state_words;
	datum *states = buffer_reserve(&reader->states, BATCH_ROWS * words * sizeof(datum));
	struct buffer *records = &reader->records;
	size_t at = 0;

	for (;;) {
		struct tuples tuples = {.heads = reader->heads, .states = words ? states : NULL};

		while (tuples.count < BATCH_ROWS &&
		       records->size - at >= sizeof(struct record_header)) {
			const struct record_header *header = (const void *)(records->data + at);

			if (header->size > records->size - at)
				break;
			parse_record(reader, header, tuples.count, states + tuples.count * words);
			if (header->tail_size)
				tuples.tails = reader->tails;
			tuples.count++;
			at += header->size;
		}
		if (tuples.count == 0)
			break;
		TRY(reader->sink->add(reader->sink, reader->track, &tuples, err));
	}
	records->size -= at;
	if (at)
		memmove(records->data, records->data + at, records->size);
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
	return parse_records(reader, err);
}

int shelf_drain(struct shelf *shelf, size_t partition, unsigned track, struct shelf_reader *reader,
		struct tuple_sink *sink, struct error *err)
{
	TRY(bins_drain(&shelf->bins, filing_bin(shelf->filing, partition, track),
		       start_reading(reader, shelf->filing, partition, track, sink), reader, err));
	return parse_records(reader, err);
}
