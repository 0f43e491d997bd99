/* Reading shelves. */
#include "dataplane/group/shelf.h"

#define PARSE_AT (8 * KIB)

struct shelf_reader {
	struct budget *budget;
	struct buffer extent;
	struct buffer records;
	struct buffer states;
	size_t held; /* coded tuples that wait in `words` for more */
	uint64_t words[CODED_WORDS_MAX][BATCH_ROWS];
	struct tail tails[BATCH_ROWS];

	const struct filing *filing;
	unsigned track;
	uint64_t base;
	struct tuple_sink *sink;
};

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

static int hand_on_coded(struct shelf_reader *reader, struct error *err)
{
	const uint64_t *words[CODED_WORDS_MAX];
	struct vector arguments[CODED_ARGUMENTS_MAX];

	for (size_t word = 0; word < CODED_WORDS_MAX; word++)
		words[word] = reader->words[word];

	struct tuples tuples = tuples_of_words(reader->filing->layout, reader->track, words,
					       reader->held, arguments);

	reader->held = 0;
	return reader->sink->add(reader->sink, reader->track, &tuples, err);
}

static void take_column(const uint64_t *from, size_t stride, size_t count, uint64_t *restrict to)
{
	if (stride == 1) {
		memcpy(to, from, count * sizeof(*to));
		return;
	}
	UNROLLED
	for (size_t i = 0; i < count; i++)
		to[i] = from[i * stride];
}

static int take_coded(void *context, const uint8_t *bytes, size_t size, struct error *err)
{
	struct shelf_reader *reader = context;
	size_t each = reader->filing->tuple_sizes[reader->track];
	unsigned shift = reader->filing->layout->tracks[reader->track].shift;
	bool takes_lows = each == sizeof(uint32_t) && reader->sink->add_lows;

	for (size_t at = 0; at < size; at += CHUNK_PAYLOAD) {
		size_t count = MIN(size - at, CHUNK_PAYLOAD) / each;

		if (takes_lows &&
		    reader->sink->add_lows(reader->sink, reader->track,
					   &(struct lows){count, (const uint32_t *)(bytes + at)}))
			continue;
		if (reader->held + count > BATCH_ROWS)
			TRY(hand_on_coded(reader, err));
		if (each == sizeof(uint32_t))
			widen((const uint32_t *)(bytes + at), count, reader->base, shift,
			      reader->words[0] + reader->held);
		for (size_t word = 0; word < each / sizeof(uint64_t); word++)
			take_column((const uint64_t *)(bytes + at) + word, each / sizeof(uint64_t),
				    count, reader->words[word] + reader->held);
		reader->held += count;
	}
	return 0;
}

/* Takes a record off the front of `bytes`, unless not all of it is there. */
WEIR_INLINE bool parse_record(struct shelf_reader *reader, struct span *bytes, size_t index,
			      bool has_rest, size_t words, datum *state)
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

	if (has_rest) {
		memcpy(&reader->words[1][index], from, sizeof(uint64_t));
		from += sizeof(uint64_t);
	}
	for (size_t word = 0; word < words; word++, from += sizeof(datum))
		memcpy(&state[word], from, sizeof(datum));
	reader->words[0][index] = header->head;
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
	bool has_rests = reader->filing->layout->tracks[reader->track].has_rests;
	datum *states = buffer_reserve(&reader->states, BATCH_ROWS * words * sizeof(datum));
	struct buffer *records = &reader->records;

	buffer_reserve(records, TAIL_SLACK);

	struct span bytes = {records->data, records->size};

	for (;;) {
		struct tuples tuples = {.heads = reader->words[0],
					.rests = has_rests ? reader->words[1] : NULL,
					.states = words ? states : NULL};
		size_t count = 0;

		while (count < BATCH_ROWS && parse_record(reader, &bytes, count, has_rests, words,
							  states + count * words))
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
	reader->records.size = reader->held = 0;
	return filing->tuple_sizes[track] ? take_coded : take_records;
}

static int finish_reading(struct shelf_reader *reader, struct error *err)
{
	if (reader->held)
		return hand_on_coded(reader, err);
	return reader->records.size ? parse_records(reader, err) : 0;
}

int shelf_read(const struct shelf *shelf, size_t partition, unsigned track,
	       struct shelf_reader *reader, struct tuple_sink *sink, struct error *err)
{
	TRY(bins_read(&shelf->bins, filing_bin(shelf->filing, partition, track), &reader->extent,
		      start_reading(reader, shelf->filing, partition, track, sink), reader, err));
	return finish_reading(reader, err);
}

int shelf_drain(struct shelf *shelf, size_t partition, unsigned track, struct shelf_reader *reader,
		struct tuple_sink *sink, struct error *err)
{
	TRY(bins_drain(&shelf->bins, filing_bin(shelf->filing, partition, track),
		       start_reading(reader, shelf->filing, partition, track, sink), reader, err));
	return finish_reading(reader, err);
}
